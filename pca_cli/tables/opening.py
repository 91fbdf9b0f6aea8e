"""Opening an input as the kind of table that it is."""

import io
import tempfile
from dataclasses import replace
from typing import IO, Any, cast

import pyarrow as pa

from pca_cli.core.errors import UsageError
from pca_cli.tables.formats import shown
from pca_cli.tables.reading import Reading
from pca_cli.tables.source import Source
from pca_cli.tables.stream import Stream
from pca_cli.tables.table import Context, Matrix, Table


def open_table(data: Any, reading: Reading, context: Context) -> Table:
    """`data` is a path, or a table or matrix in memory."""
    if not isinstance(data, str):
        return _in_memory(data, reading, context)
    if shown(data).endswith("/"):
        from pca_cli.tables.sparse.market import open_folder

        return _at(data, open_folder(data, reading, context))
    source = Source.of(data, reading)
    if reading.layer is not None and source.format.name != "hdf5":
        raise UsageError(f"--layer is for AnnData files, and {source.name} is none.")
    if context.repeatable and source.pipe is not None and not source.format.binary:
        copy = cast(IO[bytes], _Replay(source.pipe))
        source = replace(source, reading=replace(reading, encoding="utf-8"), pipe=None, copy=copy)
    return _at(data, source.format.load(source.format.reader).open_table(source, context))


def _at(path: str, table: Table) -> Table:
    table.path = shown(path)
    return table


def _in_memory(data: Any, reading: Reading, context: Context) -> Table:
    if isinstance(data, pa.Table):
        from pca_cli.tables.typed.memory import ArrowFrame

        return ArrowFrame(data, reading, context)
    if isinstance(data, Matrix):
        from pca_cli.tables.typed.memory import open_matrix

        return open_matrix(data, reading, context)
    from pca_cli.tables.typed.frame import FrameTable

    return FrameTable(data, reading, context)


class _Replay(io.RawIOBase):
    """A pipe that can be read again. It is copied to an unlinked file, as far as it has been read."""

    def __init__(self, pipe: Stream) -> None:
        self._pipe, self._file, self._size, self._at = pipe, tempfile.TemporaryFile(), 0, 0  # noqa: SIM115

    def seek(self, offset: int, whence: int = 0) -> int:
        self._at = offset
        return offset

    def read(self, size: int = -1) -> bytes:
        self._file.seek(self._size)
        while self._size < self._at + size and (piece := self._pipe.read(1 << 20)) != b"":
            self._size += self._file.write(piece or b"")
        self._file.seek(self._at)
        return self._file.read(size)
