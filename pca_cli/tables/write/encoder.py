"""What every format's writer offers. Encoding runs on any thread; writing is done in order."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa

from pca_cli.tables import arrays


@dataclass(frozen=True, eq=False)
class Result:
    """Rows to write: columns `before`, a matrix that is null in the rows not `valid`, and columns `after`."""

    before: Sequence[pa.Array]
    matrix: np.ndarray
    valid: np.ndarray | None = None
    after: Sequence[pa.Array] = ()
    holed: bool = False  # the matrix has cells of the input, which may be gaps or whole numbers

    def batch(self, schema: pa.Schema) -> pa.RecordBatch:
        """The matrix is one column of lists if the schema has one in its place."""
        matrix, valid, kind = self.matrix, self.valid, schema.field(len(self.before)).type
        if pa.types.is_list(kind):
            items = arrays.from_numpy(matrix.reshape(-1)).cast(kind.value_type)
            offsets = arrays.from_numpy(np.arange(0, matrix.size + 1, matrix.shape[1], dtype=np.int32))
            mask = None if valid is None else arrays.from_numpy(~valid)
            middle = [pa.ListArray.from_arrays(offsets, items, mask=mask)]
        else:
            columns = np.ascontiguousarray(matrix.T)
            middle = [arrays.from_numpy(column, ~np.isnan(column) if self.holed else valid) for column in columns]
        return pa.RecordBatch.from_arrays([*self.before, *middle, *self.after], schema=schema)


@dataclass(frozen=True, eq=False)
class BaseEncoder:
    """The first `carried` columns of the schema came from the input."""

    schema: pa.Schema
    carried: int
    format: str
    precision: int | None = None
    compression: str = ""
    matrix_only = False  # the format has room for nothing else

    def encode(self, result: Result) -> Any:
        return result.batch(self.schema)

    def writer(self, file: IO[bytes]) -> AbstractContextManager[Callable[[Any], None]]:
        """Gives what writes each encoded piece, and finishes the file."""
        raise NotImplementedError
