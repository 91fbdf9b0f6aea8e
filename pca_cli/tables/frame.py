"""A pandas DataFrame as a table."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from pca_cli.tables import numbers, typed
from pca_cli.tables.numbers import Notation
from pca_cli.tables.reading import Reading
from pca_cli.tables.table import HEAD_ROWS, Block, Kind, Profile, Roles, distinct, late_number


class FrameTable:
    name = "the data frame"
    repeatable = True

    def __init__(self, frame: pd.DataFrame, reading: Reading) -> None:
        self.frame, self.reading = frame, reading
        self.notation = Notation(reading.decimal, reading.na)
        self.columns, self.remarks = distinct([str(name) for name in frame.columns])
        self.native = np.array([isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in frame.dtypes], bool)

    def type_of(self, column: int) -> pa.DataType:
        return self._arrow(slice(HEAD_ROWS), column).type

    def place(self, number: int) -> str:
        return f"{self.name}, row {self.frame.index[number]}"

    def profile(self) -> Profile:
        kinds: list[Kind] = ["integers" if dtype.kind in "iu" else "numbers" for dtype in self.frame.dtypes]
        lengths = {}
        # A column that begins with a number is not empty.
        begun = self.frame.iloc[:1].notna().to_numpy().all(axis=0)
        for column in np.flatnonzero(~(self.native & begun)).tolist():
            head = self._arrow(slice(HEAD_ROWS), column)
            kinds[column] = "empty" if head.null_count == len(head) else typed.kind_of(head.type)
            if kinds[column] == "vector":
                if length := typed.vector_length(head):
                    lengths[column] = length
                else:
                    kinds[column] = "uneven lists"
            elif self.frame.dtypes.iloc[column].name in ("str", "object") and kinds[column] == "text":
                # pandas leaves a column of numbers as text if one cell is not a number.
                values = numbers.read_strings(head, self.notation)
                if 2 * (values == numbers.TEXT).sum() + np.isnan(values).sum() <= len(values):
                    kinds[column] = self._numeric_text(head, values)
        return Profile(kinds if len(self.frame) else [], lengths)

    @staticmethod
    def _numeric_text(head: pa.Array, values: np.ndarray) -> Kind:
        if np.isnan(values).all():
            return "empty"
        if np.isfinite(values).all() and all(map(str.isdecimal, head.to_pylist())):
            return "codes"  # all digits, and yet someone made it text
        return "numbers" if (np.floor(values) < values).any() else "integers"

    def tasks(self, roles: Roles) -> Iterator[Callable[[], Block]]:
        width = len(roles.measured) + sum(roles.lengths.values())
        step = max(1, self.reading.block_cells // width)
        for start in range(0, len(self.frame), step):
            yield partial(self._convert, slice(start, min(start + step, len(self.frame))), roles)

    def _arrow(self, rows: slice, column: int) -> pa.Array:
        series = self.frame.iloc[rows, column]
        try:
            array = pa.array(series)
        except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):  # objects of mixed types
            array = pa.array(series.astype("str"))
        return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array

    def _convert(self, rows: slice, roles: Roles) -> Block:
        converter = typed.Converter(self.notation, lambda row: self.place(rows.start + row))
        if self.native[roles.measured].all():
            part = self.frame.iloc[rows]
            values = converter.blanked(
                (part if len(roles.measured) == part.shape[1] else part.iloc[:, roles.measured]).to_numpy()
            )
        else:
            columns = roles.measured.tolist()
            batch = pa.record_batch([self._arrow(rows, i) for i in columns], [self.columns[i] for i in columns])
            values = converter.matrix(batch, [roles.lengths.get(i) for i in columns], uniform=False)
        for column in roles.watched:
            if self.native[column] and (late := self.frame.iloc[rows, column].notna().to_numpy()).any():
                raise late_number(converter.place(int(late.argmax())), self.columns[column])
        carried = [self._arrow(rows, column) for column in roles.carried]
        return Block(values, carried, np.arange(rows.start, rows.stop))
