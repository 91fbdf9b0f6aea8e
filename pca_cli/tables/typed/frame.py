"""A pandas DataFrame as a table."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from pca_cli.tables.block import Block
from pca_cli.tables.reading import Reading
from pca_cli.tables.table import Context, Roles, Task
from pca_cli.tables.typed import columns
from pca_cli.tables.typed.table import TypedTable


class FrameTable(TypedTable):
    loose = True

    def __init__(self, frame: pd.DataFrame, reading: Reading, context: Context, name: str = "the data frame") -> None:
        self.frame, dtypes = frame.iloc[: reading.rows], list(frame.dtypes)
        self.native = np.array([isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in dtypes], bool)
        self.others = {j: _arrow(self.frame.iloc[:, j]) for j in np.flatnonzero(~self.native).tolist()}
        types = [self.others[j].type if j in self.others else pa.from_numpy_dtype(t) for j, t in enumerate(dtypes)]
        schema = pa.schema(zip(map(str, frame.columns), types, strict=True))
        super().__init__(name, schema, len(frame), reading, context)

    def place(self, number: int) -> str:
        return f"{self.name}, row {self.frame.index[number]}"

    def declared(self) -> dict[int, str]:
        """A column that begins with a number is not empty."""
        begun = self.native & self.frame.iloc[:1].notna().to_numpy().all(axis=0) & (not len(self.notation.sentinels))
        return {j: columns.kind_of(self.types[j]) for j in np.flatnonzero(begun).tolist()}

    def batches(self, chosen: Sequence[int], rows: int) -> Iterator[pa.RecordBatch]:
        for start in range(0, len(self.frame), rows):
            yield pa.record_batch([self._column(j, slice(start, start + rows)) for j in chosen], list(map(str, chosen)))

    def tasks(self, roles: Roles) -> Iterator[Task | None]:
        if not (len(roles.measured) and self.native[roles.measured].all()):
            return super().tasks(roles)
        step = max(1, self.context.block_cells // len(roles.measured))
        starts = range(0, len(self.frame), step)
        return (Task(step * len(roles.measured), partial(self._direct, slice(i, i + step), roles)) for i in starts)

    def _column(self, column: int, rows: slice) -> pa.Array:
        return pa.array(self.frame.iloc[rows, column]) if self.native[column] else self.others[column][rows]

    def _direct(self, rows: slice, roles: Roles) -> Block:
        """Plain numbers need not pass through Arrow."""
        part = self.frame.iloc[rows]
        values = (part if len(roles.measured) == part.shape[1] else part.iloc[:, roles.measured]).to_numpy()
        values = self.notation.blanked(values if values.dtype == np.float32 else values.astype(float, copy=False))
        return Block(values, [self._column(j, rows) for j in roles.carried], rows.start + np.arange(len(part)))


def _arrow(series: pd.Series) -> pa.Array:
    try:
        array = pa.array(series)
    except (pa.ArrowException, OverflowError):  # objects of mixed types
        array = pa.array(series.astype("str").mask(series.isna()))
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
