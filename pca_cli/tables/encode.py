"""Blocks of results as CSV or Parquet. Encoding runs on any thread; writing is done in order."""

import base64
import bz2
import json
import lzma
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pca_cli.tables import arrays

ROW_GROUP_BYTES = 32 << 20

# Each of these formats allows one stream after another, so blocks are compressed side by side.
_COMPRESSORS: dict[str, Callable[[memoryview], bytes]] = {
    "gzip": partial(zlib.compress, level=1, wbits=31),
    "bz2": bz2.compress,
    "xz": partial(lzma.compress, preset=1),
    "zstd": partial(pa.compress, codec="zstd", asbytes=True),
}


@dataclass(frozen=True)
class Result:
    """Rows to write: columns `before`, a matrix that is null in the rows not `valid`, and columns `after`."""

    before: Sequence[pa.Array]
    matrix: np.ndarray
    valid: np.ndarray | None = None
    after: Sequence[pa.Array] = ()


@dataclass(frozen=True)
class TextEncoder:
    names: Sequence[str]
    delimiter: str
    precision: int | None
    compression: str | None

    def encode(self, result: Result) -> bytes | memoryview:
        rows, width = result.matrix.shape
        valid = None if result.valid is None else np.repeat(result.valid, width)
        numbers = self._numbers(result.matrix.reshape(-1), valid)
        middle = pc.binary_join(arrays.lists(numbers, width), arrays.string(self.delimiter))
        after = [self._computed(column) for column in result.after]
        return self._lines([*map(self._cells, result.before), middle, *after]) if rows else b""

    def write(self, file: IO[bytes], pieces: Iterable[bytes | memoryview]) -> None:
        names = arrays.lists(self._cells(arrays.strings(self.names)), len(self.names))
        header = self._lines([pc.binary_join(names, arrays.string(self.delimiter))])
        for piece in pieces:  # the header waits for the first rows, so that an early error writes nothing
            file.write(header)
            file.write(piece)
            file.flush()
            header = b""
        file.write(header)

    def _numbers(self, values: np.ndarray, valid: np.ndarray | None) -> pa.Array:
        if self.precision is not None and values.dtype.kind == "f":
            values = significant(values, self.precision)
        return as_text(arrays.from_numpy(values, valid))

    def _computed(self, column: pa.Array) -> pa.Array:
        if column.type != pa.float64():
            return self._cells(column)
        return self._numbers(arrays.to_numpy(column, np.float64), arrays.to_numpy(column.is_valid(), bool))

    def _cells(self, column: pa.Array) -> pa.Array:
        """As text, with quotes only where they are needed."""
        texts, special = as_text(column), f'"\r\n{self.delimiter}'
        data = bytes(arrays.joined(texts))
        if not any(ord(mark) in data for mark in special):
            return texts
        quote = arrays.string('"')
        inner = pc.replace_substring(texts, '"', '""') if ord('"') in data else texts
        wrapped = pc.binary_join_element_wise(quote, inner, quote, arrays.string(""))
        return pc.if_else(pc.match_substring_regex(texts, f"[{special}]"), wrapped, texts)

    def _lines(self, parts: Sequence[pa.Array]) -> bytes | memoryview:
        lines = parts[0] if len(parts) == 1 else pc.binary_join_element_wise(*parts, arrays.string(self.delimiter))
        if len(self.names) == 1:  # a blank line would not count as a row
            lines = pc.if_else(pc.equal(lines, arrays.string("")), arrays.string('""'), lines)
        data = arrays.as_lines(lines)
        return data if self.compression is None else _COMPRESSORS[self.compression](data)


@dataclass(frozen=True)
class ParquetEncoder:
    """If `vector`, the matrix is one column of lists. The first `carried` columns are worth compressing."""

    schema: pa.Schema
    carried: int
    vector: bool

    def encode(self, result: Result) -> pa.RecordBatch:
        matrix, valid = result.matrix, result.valid
        if self.vector:
            kind = self.schema.types[self.carried]
            items = arrays.from_numpy(matrix.reshape(-1)).cast(kind.value_type)
            offsets = np.concatenate([[0], np.cumsum(np.full(len(matrix), matrix.shape[1]))]).astype(np.int32)
            nulls = None if valid is None else arrays.from_numpy(~valid)
            middle = [pa.ListArray.from_arrays(arrays.from_numpy(offsets), items, mask=nulls)]
        else:
            middle = [arrays.from_numpy(column, valid) for column in np.ascontiguousarray(matrix.T)]
        return pa.RecordBatch.from_arrays([*result.before, *middle, *result.after], schema=self.schema)

    def write(self, file: IO[bytes], pieces: Iterable[pa.RecordBatch]) -> None:
        import pyarrow.parquet as pq

        carried = self.schema.names[: self.carried]
        compression = dict.fromkeys(carried, "snappy")
        with pq.ParquetWriter(file, self.schema, use_dictionary=carried, compression=compression) as writer:
            held, size = [], 0
            for batch in pieces:
                held.append(batch)
                size += batch.get_total_buffer_size()
                if size >= ROW_GROUP_BYTES:
                    writer.write_table(pa.Table.from_batches(held))
                    held, size = [], 0
            if held:
                writer.write_table(pa.Table.from_batches(held))


def significant(values: np.ndarray, digits: int) -> np.ndarray:
    """The floats nearest to `values` rounded to so many decimal digits."""
    with np.errstate(all="ignore"):
        shift = digits - 1 - np.floor(np.log10(np.abs(values)))
        power = 10.0 ** np.abs(shift)
        rounded = np.where(shift < 0, np.rint(values / power) * power, np.rint(values * power) / power)
    # Past 1e22 a power of ten is not exact, and past 12 digits neither is the product.
    inexact = np.flatnonzero(~(np.abs(shift) <= 22) | (digits > 12))
    rounded[inexact] = [float(f"{value:.{digits}g}") for value in values[inexact].tolist()]
    return rounded


def as_text(column: pa.Array) -> pa.Array:
    """Any column as strings, empty for null. Lists and structs are JSON; bytes that are not text, Base64."""
    texts = None
    if not pa.types.is_nested(column.type):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            texts = column.cast(pa.string())
    if texts is None:
        texts = arrays.strings([_spelled(value) for value in column.to_pylist()])
    return texts.fill_null(arrays.string("")) if texts.null_count else texts


def _spelled(value: object) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, default=_spelled, ensure_ascii=False)
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return base64.b64encode(value).decode()
    return "" if value is None else str(value)
