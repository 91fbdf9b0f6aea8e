"""Splitting a plain text file into byte ranges that can be read apart.

A line end may lie inside quotes, so each range is first surveyed for both states in which it could
begin. Following the states from the top of the file then proves which cuts are safe.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from pca_cli.tables.source import Source
from pca_cli.tables.table import Mapper
from pca_cli.tables.text.chunks import LONGEST_ROW
from pca_cli.tables.text.records import count_lines
from pca_cli.tables.text.top.layout import Layout


@dataclass(frozen=True, eq=False)
class Survey:
    stop: int
    lines: int
    ends_quoted: tuple[bool, bool] | None  # if it begins outside quotes, and inside; None if no line ends it


def ranges(source: Source, layout: Layout, size: int, mapper: Mapper) -> Iterator[tuple[Layout, int | None]]:
    """The layout of each range of about `size` bytes, and where it stops."""
    starts, line, quoted = range(layout.start, source.size - size, size), layout.line, False
    for survey in mapper([partial(_survey, source, layout, start, start + size) for start in starts]):
        if survey.ends_quoted is None:
            break
        line, quoted = line + survey.lines, survey.ends_quoted[quoted]
        if not quoted:
            yield layout, survey.stop
            layout = replace(layout, start=survey.stop, line=line)
    yield layout, None


def _survey(source: Source, layout: Layout, start: int, stop: int) -> Survey:
    def next_line(position: int) -> int:
        with source.open(position) as stream:
            return position + (stream.peek(1 << 16).find(b"\n") + 1 or stream.peek(LONGEST_ROW).find(b"\n") + 1)

    start, stop = start if start == layout.start else next_line(start), next_line(stop)
    with source.open(start) as stream:
        data = stream.peek(max(stop - start, 0))
    if not data:  # one line spans the range
        return Survey(stop, 0, (False, True))
    if not data.endswith(b"\n"):
        return Survey(stop, 0, None)
    if not layout.dialect.has_quotes(data):
        return Survey(stop, count_lines(data), (False, True))
    outside, inside = (layout.dialect.whole_length(text) < len(text) for text in (data, layout.dialect.quote + data))
    return Survey(stop, count_lines(data), (outside, inside))
