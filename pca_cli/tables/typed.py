"""Arrow's typed columns as measurements, for Parquet files and data frames."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pca_cli.core.errors import PcaError, quoted
from pca_cli.tables import arrays, numbers
from pca_cli.tables.numbers import Notation
from pca_cli.tables.table import Kind, bad_cell


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)


def is_vector(kind: pa.DataType) -> bool:
    is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)
    return is_list and is_number(kind.value_type)


def kind_of(kind: pa.DataType) -> Kind:
    return next((name for name, test in _TESTS.items() if test(kind)), "text")


_TESTS: dict[Kind, Callable[[pa.DataType], bool]] = {
    "integers": pa.types.is_integer,
    "numbers": is_number,
    "vector": is_vector,
    "booleans": pa.types.is_boolean,
    "dates": pa.types.is_temporal,
    "empty": pa.types.is_null,
    "nested": pa.types.is_nested,
}


def vector_length(column: pa.Array) -> int | None:
    """The length of the lists, if they have one. A few of another length are faults, to be named when read."""
    lengths = Counter(pc.list_value_length(column).drop_null().to_pylist())
    for length, count in lengths.most_common(1):
        if count == lengths.total() or (length > 1 and count >= 0.75 * lengths.total()):
            return length or None
    return None


@dataclass(frozen=True)
class Converter:
    """Turns the columns of one batch into floats. `place(row)` names a row of it."""

    notation: Notation
    place: Callable[[int], str]

    def matrix(self, batch: pa.RecordBatch, lengths: Sequence[int | None], uniform: bool) -> np.ndarray:
        """All columns side by side. `uniform` says that they have one primitive type."""
        if uniform and len(batch):
            return self.blanked(batch.to_tensor(null_to_nan=True, row_major=False).to_numpy())
        parts = [
            self.column(column, name)[:, None] if length is None else self._vectors(column, name, length)
            for column, name, length in zip(batch.columns, batch.schema.names, lengths, strict=True)
        ]
        if len(parts) == 1:
            return parts[0]
        return np.concatenate([np.empty((0, len(batch))), *(part.T for part in parts)]).T

    def column(self, column: pa.Array, name: str) -> np.ndarray:
        if pa.types.is_dictionary(column.type):
            column = column.dictionary_decode()
        kind = kind_of(column.type)
        if kind in ("integers", "numbers", "booleans", "empty"):
            single = column.type == pa.float32()
            floats = column if single else column.cast(pa.float64(), safe=False)
            values = arrays.to_numpy(floats, np.float32 if single else np.float64)
            if floats.null_count:
                values = np.where(arrays.to_numpy(floats.is_valid(), bool), values, np.nan)
            return self.blanked(values)
        if kind == "vector":
            raise PcaError(f"{self.place(0)}, column {quoted(name)}: from here on, its lists differ in length.")
        if column.type not in (pa.string(), pa.large_string(), pa.string_view()):
            raise PcaError(f"{self.place(0)}, column {quoted(name)}: its type, {column.type}, is not a number.")
        values = numbers.read_strings(column, self.notation)
        if (bad := np.isinf(values)).any():
            raise bad_cell(self.place(int(bad.argmax())), name, column[int(bad.argmax())].as_py())
        return values

    def _vectors(self, column: pa.Array, name: str, length: int) -> np.ndarray:
        present = arrays.to_numpy(column.is_valid(), bool)
        found = arrays.to_numpy(pc.list_value_length(column).cast(pa.int64()), np.int64)
        if (odd := present & (found != length)).any():
            row = int(odd.argmax())
            raise PcaError(f"{self.place(row)}, column {quoted(name)}: a list of {found[row]} numbers, not {length}.")
        vectors = self.column(column.flatten(), name).reshape(-1, length)
        if present.all():
            return vectors
        rows = np.full((len(column), length), np.nan)
        rows[present] = vectors
        return rows

    def blanked(self, values: np.ndarray) -> np.ndarray:
        """As float64, with gaps for the --na numbers, which are compared at the column's own precision."""
        if len(sentinels := self.notation.sentinels):
            values = np.where(np.isin(values, sentinels.astype(np.result_type(values, np.float32))), np.nan, values)
        return values.astype(np.float64, copy=False)
