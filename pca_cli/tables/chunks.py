"""Cutting a stream of text into chunks of whole records."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from pca_cli.core.errors import PcaError
from pca_cli.tables import records
from pca_cli.tables.records import Dialect
from pca_cli.tables.source import ENCODING_HINT, Stream

LONGEST_ROW = 64 << 20


@dataclass(frozen=True)
class Chunk:
    data: bytes
    line: int  # the number of its first line


def cut(stream: Stream, name: str, dialect: Dialect, line: int, size: int) -> Iterator[Chunk]:
    """Chunks of about `size` bytes. The last holds whatever is left, which may be an unclosed quote."""
    reach = size
    while data := stream.peek(reach):
        if len(data) < reach:
            stream.skip(len(data))
            yield Chunk(data if data.endswith(b"\n") else data + b"\n", line)
        elif length := records.whole_length(data, dialect):
            stream.skip(length)
            chunk, reach = Chunk(data[:length], line), size
            line += records.count_lines(chunk.data)
            yield chunk
        elif reach > LONGEST_ROW:
            raise too_long(f"{name}, line {line}")
        else:
            reach = min(2 * reach, LONGEST_ROW + 2)


def first_rows(chunks: Iterable[Chunk], dialect: Dialect, rows: int) -> Iterator[Chunk]:
    """The chunks up to and with the given number of rows."""
    for chunk in chunks:
        found = records.scan(chunk.data, dialect)
        stops = found.stops[~found.blank]
        if len(stops) >= rows:
            yield Chunk(chunk.data[: stops[rows - 1]], chunk.line)
            return
        rows -= len(stops)
        yield chunk


def check_text(data: bytes, name: str, line: int) -> None:
    if data[1:8:2] == bytes(4) or data[:8:2] == bytes(4):
        raise PcaError(f"{name}, line {line} is not UTF-8 text.", ENCODING_HINT)
    if np.frombuffer(data, np.uint8).max(initial=0) > 127:
        try:
            data.decode()
        except UnicodeDecodeError as error:
            line += records.count_lines(data[: error.start])
            raise PcaError(f"{name}, line {line} is not UTF-8 text.", ENCODING_HINT) from None


def too_long(place: str) -> PcaError:
    return PcaError(
        f"{place}: the row is over {LONGEST_ROW >> 20} MB, which is the limit.", "Is a quote left unclosed?"
    )
