"""Cutting a stream of text into chunks of whole records."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pca_cli.core.errors import PcaError
from pca_cli.tables.reading import Reading
from pca_cli.tables.stream import Stream
from pca_cli.tables.text.records import Dialect, count_lines, line_ends

LONGEST_ROW = 64 << 20


@dataclass(frozen=True, eq=False)
class Chunk:
    data: bytes
    line: int  # the number of its first line

    @cached_property
    def ends(self) -> np.ndarray:
        return line_ends(self.data)

    @property
    def lines(self) -> int:
        return len(self.ends)


def cut(stream: Stream, name: str, dialect: Dialect, line: int, size: int, live: bool) -> Iterator[Chunk | None]:
    """Chunks of about `size` bytes. If `live`, of whatever has come, and then None."""
    reach = stream.to_line_end(size)
    while (data := stream.peek(reach, live)) or not stream.ended:
        short = len(data) < reach
        if short and stream.ended and not data.endswith(b"\n"):
            data += b"\n"
        if length := dialect.whole_length(data):
            stream.skip(length)
            data, reach = data[:length], stream.to_line_end(size)
            yield (chunk := Chunk(data, line))
            line += chunk.lines
        elif short and stream.ended:
            raise unclosed(f"{name}, line {line}")
        elif len(data) > LONGEST_ROW:
            raise too_long(f"{name}, line {line}")
        elif not short:
            reach = min(2 * reach, LONGEST_ROW + 2)
        if short and not stream.ended:
            yield None


def first_rows(chunks: Iterable[Chunk | None], dialect: Dialect, rows: int) -> Iterator[Chunk | None]:
    """The chunks up to and with the given number of rows."""
    for chunk in chunks:
        if chunk is not None:
            records = dialect.masked(chunk.data).splitlines(keepends=True)
            filled = [i for i, record in enumerate(records) if dialect.trimmed(record)]
            if len(filled) >= rows:
                data = chunk.data[: sum(map(len, records[: filled[rows - 1] + 1]))]
                yield Chunk(data, chunk.line)
                return
            rows -= len(filled)
        yield chunk


def rows_above(stream: Stream, dialect: Dialect, lines: int) -> int:
    """How many rows there are in so many lines."""
    rows = 0
    for chunk in filter(None, cut(stream, "", dialect, 0, 1 << 20, live=False)):
        end = np.append(-1, chunk.ends)[min(lines - chunk.line, chunk.lines)]
        data = chunk.data[: end + 1]
        rows += sum(map(bool, map(dialect.trimmed, dialect.masked(data).splitlines())))
        if chunk.line + chunk.lines >= lines:
            break
    return rows


def check_text(data: bytes, name: str, line: int, reading: Reading) -> None:
    if data[1:8:2] != bytes(4) != data[:8:2]:  # or it is UTF-16
        try:
            if not data.isascii():
                data.decode()
            return
        except UnicodeDecodeError as error:
            line += count_lines(data[: error.start])
    raise PcaError(f"{name}, line {line} is not {reading.encoding.upper()} text.", reading.encoding_hint)


def unclosed(place: str) -> PcaError:
    return PcaError(f"{place}: a quote is never closed.", "Close it, or if quotes are only text here, use --quote none")


def too_long(place: str) -> PcaError:
    return PcaError(
        f"{place}: the row is over {LONGEST_ROW >> 20} MB, which is the limit.", "Is a quote left unclosed?"
    )
