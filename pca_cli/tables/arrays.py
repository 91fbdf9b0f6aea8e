"""Between NumPy and Arrow through their buffers.

`pa.array`, `pa.scalar` and `to_numpy` import pandas, which takes longer than a whole run on a small file.
"""

import base64
import json
import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def bitmap(mask: np.ndarray | None) -> pa.Buffer | None:
    return None if mask is None else pa.py_buffer(np.packbits(mask, bitorder="little"))


def from_numpy(values: np.ndarray, valid: np.ndarray | None = None) -> pa.Array:
    """A 1-D array of numbers or booleans, null where not `valid`."""
    data = bitmap(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [bitmap(valid), data])


def to_numpy(array: pa.Array, dtype: type) -> np.ndarray:
    """A read-only view of an array of this `dtype`. Where it is null, the values mean nothing."""
    data, end = array.buffers()[1] or b"", array.offset + len(array)
    if dtype is bool:
        return np.unpackbits(np.frombuffer(data, np.uint8), count=end, bitorder="little")[array.offset :].view(bool)
    return np.frombuffer(data, dtype, count=end)[array.offset :]


def floats(array: pa.Array, dtype: type) -> np.ndarray:
    """With NaN where it is null."""
    values = to_numpy(array, dtype)
    return np.where(to_numpy(array.is_valid(), bool), values, np.nan) if array.null_count else values


def strings(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode(errors="replace") for text in texts]
    return from_layout(np.cumsum([0, *map(len, encoded)]), b"".join(encoded))


def from_layout(offsets: np.ndarray, data: Any, valid: np.ndarray | None = None) -> pa.Array:
    """The strings between these offsets into `data`."""
    buffers = [bitmap(valid), pa.py_buffer(offsets.astype(np.int32, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def string(text: str) -> pa.Scalar:
    return strings([text])[0]


def take(array: pa.Array, rows: np.ndarray) -> pa.Array:
    try:
        return array.take(from_numpy(rows))
    except pa.ArrowNotImplementedError:  # string views
        return pa.concat_arrays([array[:0], *(array[row : row + 1] for row in rows.tolist())])


def layout(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Views of a string array's n + 1 offsets, and of the bytes that they point into."""
    _, offsets, data = texts.buffers()
    ends = np.frombuffer(offsets, np.int32, texts.offset + len(texts) + 1) if len(texts) else np.zeros(1, np.int32)
    return ends[-len(texts) - 1 :], np.frombuffer(data or b"\0", np.uint8)


def joined(texts: pa.Array) -> memoryview:
    """A view of all the strings of an array, end to end."""
    offsets, codes = layout(texts)
    return codes[offsets[0] : offsets[-1]].data


def swapped(texts: pa.Array, one: str, other: str) -> pa.Array:
    """With each of two ASCII characters in place of the other."""
    offsets, codes = layout(texts)
    codes = codes[offsets[0] : offsets[-1]]
    codes = codes ^ ((codes == ord(one)) | (codes == ord(other))).view(np.uint8) * np.uint8(ord(one) ^ ord(other))
    return from_layout(offsets - offsets[0], codes)


def as_lines(texts: pa.Array) -> memoryview:
    return joined(pc.binary_join_element_wise(texts, string(""), string("\n")))


def lists(items: pa.Array, length: int) -> pa.Array:
    """Consecutive runs of `length` items."""
    return pa.ListArray.from_arrays(from_numpy(np.arange(0, len(items) + 1, length, dtype=np.int32)), items)


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return to_numpy(pc.match_substring_regex(texts, pattern), bool)


def as_text(column: pa.Array) -> pa.Array:
    """Any column as strings, empty for null. Lists and structs are JSON; bytes that are not text, Base64."""
    if pa.types.is_dictionary(column.type) and isinstance(column.type.value_type, pa.BaseExtensionType):
        column = column.dictionary.take(column.indices)
    kind, texts = column.type, None
    if getattr(kind, "extension_name", "").startswith("pandas."):
        texts = strings(column.to_pandas().astype(object).fillna("").map(str))
    elif pa.types.is_duration(kind):
        texts = pc.binary_join_element_wise(column.cast(pa.int64()).cast(pa.string()), string(kind.unit), string(""))
    elif (
        pa.types.is_list(kind)
        and pa.types.is_floating(kind.value_type)
        and np.isfinite(floats(column.values.cast(pa.float64()), np.float64)).all()
    ):
        inner = pc.binary_join(column.cast(pa.list_(pa.string())), string(", "))
        texts = pc.binary_join_element_wise(string("["), inner, string("]"), string(""))
    elif not pa.types.is_nested(kind):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            texts = column.cast(pa.string())
    if texts is None:
        texts = strings(list(map(spelled, column.to_pylist())))
    return texts.fill_null(string("")) if texts.null_count else texts


def spelled(value: object) -> str:
    value = plain(value)
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def plain(value: object) -> object:
    """As JSON can hold it."""
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return base64.b64encode(value).decode()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else str(value)
