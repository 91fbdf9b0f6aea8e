"""Splitting a plain text file into byte ranges that can be read apart.

A line end may lie inside quotes, so each range is first surveyed for both states in which it could
begin. Following the states from the top of the file then proves which cuts are safe.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from pca_cli.tables import records
from pca_cli.tables.chunks import LONGEST_ROW
from pca_cli.tables.delimited import DelimitedTable

LARGEST = 64 << 20


@dataclass(frozen=True)
class Survey:
    stop: int
    lines: int
    ends_quoted: tuple[bool, bool] | None  # if it begins outside quotes, and inside; None if no line ends it


def surveys(table: DelimitedTable, size: int) -> list[Callable[[], Survey]]:
    """One for each range of about `size` bytes but the last; none if the file cannot be split."""
    source = table.source
    if not source.is_plain_file or source.reading.rows is not None:
        return []
    starts = range(table.layout.start, (source.size or 0) - size, size)
    return [partial(_survey, table, start, start + size) for start in starts]


def parts(table: DelimitedTable, found: Sequence[Survey]) -> Iterator[DelimitedTable]:
    layout, line, quoted = table.layout, table.layout.line, False
    for survey in found:
        if survey.ends_quoted is None:
            break
        line, quoted = line + survey.lines, survey.ends_quoted[quoted]
        if not quoted:
            yield replace(table, layout=layout, stop=survey.stop)
            layout = replace(layout, start=survey.stop, line=line)
    yield replace(table, layout=layout)


def _survey(table: DelimitedTable, start: int, stop: int) -> Survey:
    with open(table.source.location, "rb") as file:

        def next_line(position: int) -> int:
            file.seek(position)
            return position + len(file.readline(LONGEST_ROW))

        stop = next_line(stop)
        start = file.seek(start if start == table.layout.start else next_line(start))
        data = file.read(max(stop - start, 0))
    if not data:  # one line spans the range
        return Survey(stop, 0, (False, True))
    if not data.endswith(b"\n"):
        return Survey(stop, 0, None)
    outside, inside = (records.whole_length(text, table.layout.dialect) < len(text) for text in (data, b'"' + data))
    return Survey(stop, records.count_lines(data), (outside, inside))
