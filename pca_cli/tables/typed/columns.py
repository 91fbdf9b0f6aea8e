"""Arrow's typed columns as measurements."""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pca_cli.core.errors import PcaError, quoted, to_paste
from pca_cli.tables import arrays
from pca_cli.tables.table import Profile
from pca_cli.tables.text.values import numbers
from pca_cli.tables.text.values.kinds import BOOLEAN
from pca_cli.tables.text.values.numbers import Notation
from pca_cli.tables.text.values.vectors import as_lists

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


def with_lengths(kinds: list[str], heads: dict[int, pa.Array], notation: Notation) -> Profile:
    """Given the `heads` of the columns of lists. A few of another length are faults, to be named when read."""
    lengths = {}
    for j, head in heads.items():
        counts = Counter(pc.list_value_length(_lists(head, notation)).drop_null().to_pylist())
        for length, count in counts.most_common(1):
            if length and (count == counts.total() or (length > 1 and count >= 0.75 * counts.total())):
                lengths[j] = length
        kinds[j] = "vector" if j in lengths else "uneven lists"
    return Profile(kinds, lengths)


def truth_values(texts: pa.Array, values: np.ndarray) -> np.ndarray:
    """1 and 0 for a column of true and false; else the `values` that it has been read as."""
    if not (arrays.matches(texts, BOOLEAN) | np.isnan(values)).all():
        return values
    return np.where(np.isnan(values), np.nan, arrays.matches(texts, "(?i)true"))


def not_a_number(place: str, name: str, text: str, share: float, notation: Notation, hint: str = "") -> PcaError:
    """`share` of the column's cells are not."""
    if len(numbers.marks_of(arrays.strings([text]), notation)[0]) and not notation.marks:
        hint = "It has a mark or a unit. To read the number alone, use --parse-numbers"
    elif share > 0.5 and not hint:
        remedy = "--include" if re.match(BOOLEAN, text) else "-x"
        hint = f"This column is text. {'To carry' if remedy == '-x' else 'To measure'} it, use {to_paste(remedy, name)}"
    hint = hint or f"Correct the cell, or count it as missing with {to_paste('--na', text[:200])}"
    return PcaError(f"{place}, column {quoted(name)}: {quoted(text)} is not a number.", hint)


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
        return _vectors(_lists(column, notation), name, length, notation, place)
    if (values := floats(column, notation)) is None:
        kind = column.type
        problem = "its lists differ in length" if is_vector(kind) else f"its type, {kind}, is not a number"
        raise PcaError(f"{place(0)}, column {quoted(name)}: {problem}.")
    if np.isinf(values).any() and not is_number(column.type):
        values = truth_values(arrays.as_text(column), values)
    if (bad := np.isinf(values)).any():
        raise not_a_number(place(row := int(bad.argmax())), name, str(column[row].as_py()), bad.mean(), notation)
    return values[:, None]


def _lists(column: pa.Array, notation: Notation) -> pa.Array:
    return as_lists(arrays.as_text(column), notation.missing) if is_string(column.type) else column


def _vectors(column: pa.Array, name: str, length: int, notation: Notation, place: Place) -> np.ndarray:
    present = arrays.to_numpy(column.is_valid(), bool)
    found = arrays.to_numpy(pc.list_value_length(column).cast(pa.int64()), np.int64)
    if (odd := present & (found != length)).any():
        row = int(odd.argmax())
        raise PcaError(f"{place(row)}, column {quoted(name)}: a list of {found[row]} numbers, not {length}.")
    items = floats(cells := column.flatten(), Notation(".", notation.na))
    assert items is not None  # by the column's type
    if is_string(cells.type) and (bad := np.isinf(items)).any():
        text, row = cells[int(bad.argmax())].as_py(), np.flatnonzero(present)[bad.argmax() // length]
        cut = "NumPy left out the middle when it printed this vector. Save it again."
        raise not_a_number(place(row), name, text, 0, notation, cut if text == "..." else "Correct it.")
    if present.all():
        return items.reshape(-1, length)
    rows = np.full((len(column), length), np.nan, items.dtype)
    rows[present] = items.reshape(-1, length)
    return rows
