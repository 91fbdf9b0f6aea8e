"""Between NumPy and Arrow through their buffers.

`pa.array`, `pa.scalar` and `to_numpy` import pandas, which takes longer than a whole run on a small file.
"""

from collections.abc import Sequence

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


def strings(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.Array.from_buffers(
        pa.string(), len(texts), [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    )


def string(text: str) -> pa.Scalar:
    return strings([text])[0]


def take(array: pa.Array, rows: np.ndarray) -> pa.Array:
    return array.take(from_numpy(rows))


def joined(texts: pa.Array) -> memoryview:
    """A view of all the strings of an array, end to end."""
    if not len(texts):
        return memoryview(b"")
    _, offsets, data = texts.buffers()
    first, last = np.frombuffer(offsets, np.int32, texts.offset + len(texts) + 1)[[texts.offset, -1]]
    return memoryview(data or b"")[first:last]


def as_lines(texts: pa.Array) -> memoryview:
    return joined(pc.binary_join_element_wise(texts, string(""), string("\n")))


def lists(items: pa.Array, length: int) -> pa.Array:
    """Consecutive runs of `length` items."""
    return pa.ListArray.from_arrays(from_numpy(np.arange(0, len(items) + 1, length, dtype=np.int32)), items)
