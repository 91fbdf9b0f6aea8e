"""Arrow's typed columns as measurements."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pca_cli.core.errors import PcaError, quoted
from pca_cli.tables import arrays
from pca_cli.tables.table import bad_cell
from pca_cli.tables.text import numbers
from pca_cli.tables.text.numbers import Notation

Place = Callable[[int], str]  # names a row of a batch


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)


def is_string(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)


def is_vector(kind: pa.DataType) -> bool:
    is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)
    return is_list and is_number(kind.value_type)


def is_single(kind: pa.DataType) -> bool:
    """Whether its numbers, or those of its lists, are float32 or narrower."""
    kind = getattr(kind, "value_type", kind)
    return pa.types.is_float32(kind) or pa.types.is_float16(kind)


def kind_of(kind: pa.DataType) -> str:
    return next((name for name, test in _TESTS.items() if test(kind)), "text")


_TESTS: dict[str, Callable[[pa.DataType], bool]] = {
    "integers": pa.types.is_integer,
    "numbers": is_number,
    "vector": is_vector,
    "booleans": pa.types.is_boolean,
    "dates": lambda kind: pa.types.is_temporal(kind) or getattr(kind, "extension_name", "") == "pandas.period",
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


def floats(column: pa.Array, notation: Notation) -> np.ndarray | None:
    """With NaN for a gap and an infinity for text, or None if its type holds no numbers."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if is_string(column.type) or pa.types.is_decimal(column.type):  # only its text gives a decimal's nearest float
        return numbers.read(arrays.as_text(column), notation if is_string(column.type) else Notation(".", notation.na))
    if kind_of(column.type) not in ("integers", "numbers", "booleans", "empty"):
        return None
    dtype = np.float32 if column.type == pa.float32() else np.float64
    return notation.blanked(arrays.floats(column.cast(pa.from_numpy_dtype(dtype), safe=False), dtype))


def measurements(column: pa.Array, name: str, length: int | None, notation: Notation, place: Place) -> np.ndarray:
    """(n, 1), or (n, length) for a column of vectors."""
    if length is not None:
        return _vectors(column, name, length, notation, place)
    if (values := floats(column, notation)) is None:
        problem = (
            "its lists differ in length" if is_vector(column.type) else f"its type, {column.type}, is not a number"
        )
        raise PcaError(f"{place(0)}, column {quoted(name)}: {problem}.")
    if (bad := np.isinf(values)).any():
        raise bad_cell(place(int(bad.argmax())), name, str(column[int(bad.argmax())].as_py()))
    return values[:, None]


def _vectors(column: pa.Array, name: str, length: int, notation: Notation, place: Place) -> np.ndarray:
    present = arrays.to_numpy(column.is_valid(), bool)
    found = arrays.to_numpy(pc.list_value_length(column).cast(pa.int64()), np.int64)
    if (odd := present & (found != length)).any():
        row = int(odd.argmax())
        raise PcaError(f"{place(row)}, column {quoted(name)}: a list of {found[row]} numbers, not {length}.")
    items = floats(column.flatten(), notation)
    assert items is not None  # by the column's type
    if present.all():
        return items.reshape(-1, length)
    rows = np.full((len(column), length), np.nan, items.dtype)
    rows[present] = items.reshape(-1, length)
    return rows
