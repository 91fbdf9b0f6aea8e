"""NumPy's .npy, read a block of rows at a time."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from pca_cli.core.errors import PcaError, failing_as
from pca_cli.tables import arrays
from pca_cli.tables.source import Source
from pca_cli.tables.table import Block, Context, Roles, Task, check_width
from pca_cli.tables.typed.table import TypedTable


class NpyTable(TypedTable):
    headerless = True

    def __init__(self, source: Source, context: Context) -> None:
        self.size, self.file = source.size, source.seekable()
        self.location, self.remote = source.location if source.is_plain_file else None, source.remote
        with failing_as(f"cannot read {source.name} as NumPy", Exception):  # its header parser can raise anything
            file = open(self.file, "rb") if isinstance(self.file, str) else self.file  # noqa: SIM115
            major, _ = np.lib.format.read_magic(file)
            read = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
            (shape, self.by_column, self.dtype), self.start, size = read(file), file.tell(), file.seek(0, 2)
        if self.location:
            file.close()
        if len(shape) not in (1, 2) or self.dtype.kind not in "biuf" or min(shape) < 0:
            raise PcaError(f"{source.name} holds {self.dtype} in the shape {shape}, not a matrix of numbers.")
        if size != self.start + math.prod(shape) * self.dtype.itemsize:
            raise PcaError(f"{source.name} is not as long as its header says.", "Is it cut short, or several arrays?")
        self.shape, self.kept = (*shape, 1)[:2], np.float32 if self.dtype.str[1:] in ("f2", "f4") else np.float64
        check_width(source.name, self.shape[1])
        if self.by_column and self.remote and self.location:  # each block would take a request for each column
            self.file, self.location = source.copied(), None
        schema = pa.schema((f"V{j + 1}", pa.from_numpy_dtype(self.kept)) for j in range(self.shape[1]))
        super().__init__(source.name, schema, self.shape[0], source.reading, context)

    def declared(self) -> dict[int, str]:
        return dict.fromkeys(np.flatnonzero(~np.isnan(self._rows(0, 1)).all(axis=0)).tolist(), "numbers")

    def batches(self, chosen: Sequence[int], rows: int) -> Iterator[pa.RecordBatch]:
        for start in range(0, self.at_least, rows):
            yield pa.record_batch(self._cells(self._rows(start, rows), chosen), list(map(str, chosen)))

    def tasks(self, roles: Roles) -> Iterator[Task | None]:
        width = max(self.shape[1], 1)
        step = max(1, self.context.block_cells * (1 if width < 500 else self.batching) // width)
        return (
            Task(step * width, partial(self._direct, start, step, roles)) for start in range(0, self.at_least, step)
        )

    def _rows(self, start: int, count: int) -> np.ndarray:
        """The file is mapped anew each time, so that its pages do not stay resident."""
        if not math.prod(self.shape):
            return np.empty((0, self.shape[1]))
        if self.remote and self.location:
            row, stop = self.shape[1] * self.dtype.itemsize, min(start + count, self.at_least)
            data = self.remote.read(self.start + start * row, self.start + stop * row)
            return np.frombuffer(data, self.dtype).reshape(-1, self.shape[1]).astype(self.kept)
        whole = np.memmap(self.file, self.dtype, "r", self.start, self.shape, "F" if self.by_column else "C")
        return np.array(whole[start : min(start + count, self.at_least)], self.kept)

    def _cells(self, rows: np.ndarray, chosen: Sequence[int]) -> list[pa.Array]:
        return [arrays.from_numpy(rows[:, j], ~np.isnan(rows[:, j])) for j in chosen]

    def _direct(self, start: int, count: int, roles: Roles) -> Block:
        rows = self._rows(start, count)
        values = rows if len(roles.measured) == rows.shape[1] else rows[:, roles.measured]
        return Block(self.notation.blanked(values), self._cells(rows, roles.carried), start + np.arange(len(rows)))


open_table = NpyTable
