"""Results as CSV or TSV."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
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
        if pa.types.is_list(self.schema.types[len(result.before)]):
            return self._lines(list(map(self._cells, self.columns(result))))
        result, width = self._rounded(result), result.matrix.shape[1]
        valid = None if result.valid is None else np.repeat(result.valid, width)
        numbers = as_text(arrays.from_numpy(result.matrix.reshape(-1), valid))
        middle = pc.binary_join(arrays.lists(numbers, width), arrays.string(self.delimiter))
        return self._lines([*map(self._cells, result.before), middle, *map(self._cells, result.after)])

    def columns(self, result: Result) -> list[pa.Array]:
        return self._rounded(result).batch(self.schema).columns

    def header(self) -> bytes | memoryview:
        names = arrays.lists(self._cells(arrays.strings(self.schema.names)), len(self.schema))
        return self._lines([pc.binary_join(names, arrays.string(self.delimiter))])

    def packed(self, lines: pa.Array) -> bytes | memoryview:
        data = arrays.as_lines(lines)
        return compressed(data, self.compression) if self.compression else data

    @contextmanager
    def writer(self, file: IO[bytes]) -> Iterator[Callable[[bytes | memoryview], None]]:
        waiting = [self.header()]

        def write(piece: bytes | memoryview) -> None:
            file.writelines([*waiting, piece])  # the header waits for the first rows, so an early error writes nothing
            file.flush()
            waiting.clear()

        yield write
        write(b"")

    def _rounded(self, result: Result) -> Result:
        if (digits := self.precision) is None or result.matrix.dtype.kind != "f":
            return result
        after = [
            arrays.from_numpy(significant(arrays.floats(c, np.float64), digits), result.valid)
            if c.type == pa.float64()
            else c
            for c in result.after
        ]
        return replace(
            result, matrix=significant(result.matrix.ravel(), digits).reshape(result.matrix.shape), after=after
        )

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
        return self.packed(lines)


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
