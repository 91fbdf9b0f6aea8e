"""Results as CSV or TSV."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pca_cli.tables import arrays
from pca_cli.tables.arrays import as_text
from pca_cli.tables.compression import compressed
from pca_cli.tables.write.encoder import BaseEncoder, Result


class Encoder(BaseEncoder):
    @property
    def delimiter(self) -> str:
        return "\t" if self.format == "tsv" else ","

    def encode(self, result: Result) -> bytes | memoryview:
        rows, width = result.matrix.shape
        valid = None if result.valid is None else np.repeat(result.valid, width)
        numbers = self._numbers(result.matrix.reshape(-1), valid)
        middle = pc.binary_join(arrays.lists(numbers, width), arrays.string(self.delimiter))
        after = [self._computed(column) for column in result.after]
        return self._lines([*map(self._cells, result.before), middle, *after]) if rows else b""

    @contextmanager
    def writer(self, file: IO[bytes]) -> Iterator[Callable[[bytes | memoryview], None]]:
        names = arrays.lists(self._cells(arrays.strings(self.schema.names)), len(self.schema))
        waiting = [self._lines([pc.binary_join(names, arrays.string(self.delimiter))])]

        def write(piece: bytes | memoryview) -> None:
            file.writelines([*waiting, piece])  # the header waits for the first rows, so an early error writes nothing
            file.flush()
            waiting.clear()

        yield write
        write(b"")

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
        if len(self.schema) == 1:  # a blank line would not count as a row
            lines = pc.if_else(pc.equal(lines, arrays.string("")), arrays.string('""'), lines)
        data = arrays.as_lines(lines)
        return compressed(data, self.compression) if self.compression else data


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
