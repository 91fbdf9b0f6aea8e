"""Arrow's and polars' tables, and matrices, that are already in memory."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from pca_cli.core.coding import unnamed
from pca_cli.core.errors import PcaError
from pca_cli.tables import arrays
from pca_cli.tables.block import Block
from pca_cli.tables.reading import Reading
from pca_cli.tables.table import Context, Matrix, Roles, Table, Task, check_width
from pca_cli.tables.typed import pandas_metadata
from pca_cli.tables.typed.table import TypedTable


class ArrowFrame(TypedTable):
    def __init__(self, table: pa.Table, reading: Reading, context: Context) -> None:
        if pa.string_view() in table.schema.types:  # polars has them, and older Arrow cannot size them
            fields = (f.with_type(pa.large_string()) if f.type == pa.string_view() else f for f in table.schema)
            table = table.cast(pa.schema(fields, table.schema.metadata))
        self.table, self.index = table, pandas_metadata.index_of(table.schema, 0)[0] or []
        super().__init__("the table", table.schema, len(table), reading, context)

    def declared(self) -> dict[int, str]:
        return {j: "index" for j, name in enumerate(self.columns) if name in self.index}

    def batches(self, chosen: Sequence[int], rows: int) -> Iterator[pa.RecordBatch]:
        return iter(self.table.select(chosen).to_batches(rows))


class MatrixTable(TypedTable):
    """Numbers that need not pass through Arrow. `rows` gives them in the type that they are `kept` in."""

    def __init__(
        self,
        name: str,
        shape: Sequence[int],
        dtype: np.dtype,
        names: Sequence[str] | None,
        reading: Reading,
        context: Context,
    ) -> None:
        if len(shape) not in (1, 2) or dtype.kind not in "biuf" or min(shape) < 0:
            raise PcaError(f"{name} holds {dtype} in the shape {shape}, not a matrix of numbers.")
        self.shape, self.kept = (*shape, 1)[:2], np.float32 if dtype.str[1:] in ("f2", "f4") else np.float64
        check_width(name, self.shape[1])
        self.headerless, kind = names is None, pa.from_numpy_dtype(self.kept)
        schema = pa.schema((name, kind) for name in names or unnamed(self.shape[1]))
        super().__init__(name, schema, self.shape[0], reading, context)

    def rows(self, start: int, count: int) -> np.ndarray:
        raise NotImplementedError

    def declared(self) -> dict[int, str]:
        return dict.fromkeys(np.flatnonzero(~np.isnan(self.rows(0, 1)).all(axis=0)).tolist(), "numbers")

    def batches(self, chosen: Sequence[int], rows: int) -> Iterator[pa.RecordBatch]:
        for start in range(0, self.at_least, rows):
            yield pa.record_batch(self._cells(self.rows(start, rows), chosen), list(map(str, chosen)))

    def tasks(self, roles: Roles) -> Iterator[Task | None]:
        width = max(self.shape[1], 1)
        step = max(1, self.context.block_cells * (1 if width < 500 else self.batching) // width)
        for start in range(0, self.at_least, step):
            yield Task(step * width, partial(self._direct, start, step, roles))

    def _cells(self, rows: np.ndarray, chosen: Sequence[int]) -> list[pa.Array]:
        return [arrays.from_numpy(rows[:, j], ~np.isnan(rows[:, j])) for j in chosen]

    def _direct(self, start: int, count: int, roles: Roles) -> Block:
        rows = self.rows(start, count)
        values = rows if len(roles.measured) == rows.shape[1] else rows[:, roles.measured]
        return Block(self.notation.blanked(values), self._cells(rows, roles.carried), start + np.arange(len(rows)))


class ArrayTable(MatrixTable):
    def __init__(self, matrix: Matrix, reading: Reading, context: Context) -> None:
        self.values = matrix.values
        super().__init__("the array", self.values.shape, self.values.dtype, matrix.names, reading, context)

    def rows(self, start: int, count: int) -> np.ndarray:
        return np.asarray(self.values[start : min(start + count, self.at_least)], self.kept)


def open_matrix(matrix: Matrix, reading: Reading, context: Context) -> Table:
    if isinstance(matrix.values, np.ndarray):
        return ArrayTable(matrix, reading, context)
    from pca_cli.tables.sparse.table import of_scipy

    return of_scipy(matrix.values, matrix.names, reading, context)
