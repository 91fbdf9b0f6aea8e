"""A matrix with a few columns of labels before it, as a table."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from functools import partial
from typing import Any, Protocol, Self

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from pca_cli.core.coding import unnamed
from pca_cli.core.errors import PcaError, failing_as, listed
from pca_cli.core.sparse import Sparse
from pca_cli.tables import arrays
from pca_cli.tables.block import Block
from pca_cli.tables.reading import Reading
from pca_cli.tables.table import Context, Mapper, Profile, Roles, Table, Task, check_width, distinct
from pca_cli.tables.text.values.numbers import Notation
from pca_cli.tables.typed import columns

GENES = "Gene Expression"
ENTRIES = 4  # in a block, for each cell that a dense one has

Labels = Callable[[int, int], pa.Array]  # a column's cells from one row up to another


class Rows(Protocol):
    shape: tuple[int, int]
    dtype: np.dtype
    starts: np.ndarray  # (n + 1,) how many entries lie above each row

    def rows(self, start: int, stop: int) -> Any:
        """As a CSR array, or a dense one. On any thread."""


class SparseTable(Table):
    quick = sparse = turned = True

    def __init__(
        self,
        name: str,
        matrix: Rows,
        names: Sequence[str] | None,
        labels: Mapping[str, Labels],
        reading: Reading,
        context: Context,
        features: Sequence[str] = (),
    ) -> None:
        """10x says what kind of `features` the columns are. Beside genes, the others are on other scales."""
        self.name, self.matrix, self.context, self.headerless = name, matrix, context, names is None
        self.labels, self._labels = len(labels), list(labels.values())
        genes, self.remarks = distinct(unnamed(matrix.shape[1]) if names is None else names)
        if len(genes) != matrix.shape[1]:
            raise PcaError(f"{name} has {len(genes):,} names for its {matrix.shape[1]:,} columns.")
        every = distinct([*genes, *labels])[0]  # where the two clash, the label is numbered
        self.columns = [*every[len(genes) :], *genes]
        self._kinds = ["numbers" if kind == GENES else kind for kind in features] if GENES in features else []
        if others := sorted(set(self._kinds) - {"numbers"}):
            self.remarks = [*self.remarks, f"only genes are measured, not {listed(others)}"]
        self.at_least = min(matrix.shape[0], reading.rows or matrix.shape[0])
        self._span, self._notation = range(self.at_least), Notation(reading.decimal, reading.na)
        with self._failing():
            self._types = [read(0, 0).type for read in self._labels]
        self._dtype = np.float32 if matrix.dtype in (np.float32, np.float16) else np.float64

    def profile(self) -> Profile:
        kinds = ["annotation" if columns.is_number(kind) else columns.kind_of(kind) for kind in self._types]
        return Profile([*kinds, *(self._kinds or ["numbers"] * self.matrix.shape[1])] if self.at_least else [])

    def head(self, chosen: Sequence[int]) -> list[pa.Array]:
        return list(self._block(0, min(self.at_least, 500), Roles(np.empty(0, int), chosen)).carried)

    def numbers(self, cells: pa.Array) -> np.ndarray:
        values = columns.floats(cells, self._notation)
        return np.full(len(cells), np.inf) if values is None else values

    def type_of(self, column: int) -> pa.DataType:
        return self._types[column] if column < self.labels else pa.from_numpy_dtype(self._dtype)

    def tasks(self, roles: Roles) -> Iterator[Task | None]:
        cells, width = self.context.block_cells, self.matrix.shape[1]
        sparse = self._is_sparse(roles) and len(roles.carried) < self.labels + 100
        for start, stop in self._cuts(ENTRIES * cells, cells // 4 if sparse else 3 * cells // width):
            yield Task((stop - start) * width, partial(self._block, start, stop, roles))

    def split(self, size: int, mapper: Mapper) -> list[Self]:
        parts = []
        for start, stop in self._cuts(size // 8, self.at_least):
            parts.append(copy(self))
            parts[-1]._span = range(start, stop)
        return parts or [self]

    def _cuts(self, entries: int, rows: int) -> Iterator[tuple[int, int]]:
        start, starts = self._span.start, self.matrix.starts
        while start < self._span.stop:
            reach = int(np.searchsorted(starts, starts[start] + entries, side="right")) - 1
            yield start, (start := min(max(min(reach, start + rows), start + 1), self._span.stop))

    def _is_sparse(self, roles: Roles) -> bool:
        return roles.sparse and not len(self._notation.sentinels) and not (roles.measured < self.labels).any()

    def _block(self, start: int, stop: int, roles: Roles) -> Block:
        own = roles.measured[roles.measured < self.labels].tolist()
        genes = roles.measured[roles.measured >= self.labels]
        shown = [j - self.labels for j in roles.carried if j >= self.labels]
        with self._failing():
            labels = {j: self._labels[j](start, stop) for j in {*own, *roles.carried} if j < self.labels}
            rows = self.matrix.rows(start, stop) if len(genes) or shown else np.empty((stop - start, 0))
            if not isinstance(rows, np.ndarray):
                rows.check_format()  # SciPy would follow an index that is out of range
                rows = Sparse(rows).astype(self._dtype)
                rows.matrix.sum_duplicates()
        carried = [labels[j] for j in roles.carried if j < self.labels]
        carried += [arrays.from_numpy(column) for column in np.asarray(rows[:, shown], self._dtype).T] if shown else []
        values: Any = rows if len(genes) == rows.shape[1] else rows[:, genes - self.labels]
        if not (isinstance(values, Sparse) and self._is_sparse(roles)):
            values = self._notation.blanked(np.asarray(values, self._dtype))
            place = lambda row: self.place(start + row)  # noqa: E731
            first = [columns.measurements(labels[j], self.columns[j], None, self._notation, place) for j in own]
            values = np.hstack([*first, values]) if own else values
        return Block(values, carried, np.arange(start, stop))

    def _failing(self) -> Any:
        return failing_as(f"{self.name} is damaged", ValueError, IndexError, KeyError, TypeError, pa.ArrowException)


class InMemory:
    """Any SciPy matrix."""

    def __init__(self, matrix: Any) -> None:
        self._matrix = csr_array(matrix)
        self.shape, self.dtype, self.starts = self._matrix.shape, self._matrix.dtype, self._matrix.indptr

    def rows(self, start: int, stop: int) -> Any:
        return self._matrix[start:stop]


def of_scipy(matrix: Any, names: Sequence[str] | None, reading: Reading, context: Context) -> SparseTable:
    check_shape("the matrix", matrix.shape, matrix.nnz, matrix.dtype)
    table = SparseTable("the matrix", InMemory(matrix.T if reading.transpose else matrix), names, {}, reading, context)
    table.transposed = reading.transpose
    return table


def check_shape(name: str, shape: Sequence[int], entries: int, dtype: np.dtype) -> None:
    """Before anything of that size is made."""
    if len(shape) != 2 or min(shape) < 0 or not shape[1] or dtype.kind not in "biuf":
        raise PcaError(f"{name} holds {dtype} in the shape {tuple(map(int, shape))}, not a matrix of numbers.")
    check_width(name, shape[1])
    if shape[0] > min(max(100 * entries, 10_000_000), 2**31 - 1):
        raise PcaError(f"{name} claims {shape[0]:,} rows for its {entries:,} entries.", "Is it damaged?")
