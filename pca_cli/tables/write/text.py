"""Results as CSV or TSV."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import IO

import numpy as np
import orjson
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

    @property
    def _mark(self) -> pa.Scalar:
        return arrays.string(self.delimiter)

    def encode(self, result: Result) -> bytes | memoryview:
        if result.holed or not result.matrix.shape[1] or pa.types.is_list(self.schema.types[len(result.before)]):
            return self._lines(list(map(self._cells, self.columns(result))))
        result = self._rounded(result)
        before, after = ([self._cells(column) for column in columns] for columns in (result.before, result.after))
        if after or (len(self.schema) == 1 and result.valid is not None):
            return self._lines([*before, pc.utf8_rtrim(self._rows(result), "\n"), *after])
        lines = self._rows(result)
        return self.packed(arrays.joined(pc.binary_join_element_wise(*before, lines, self._mark) if before else lines))

    def columns(self, result: Result) -> list[pa.Array]:
        return self._rounded(result).batch(self.schema).columns

    def header(self) -> bytes | memoryview:
        names = arrays.lists(self._cells(arrays.strings(self.schema.names)), len(self.schema))
        return self._lines([pc.binary_join(names, self._mark)])

    def packed(self, data: memoryview) -> bytes | memoryview:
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

    def _rows(self, result: Result) -> pa.Array:
        """Each row of the matrix as a line. orjson spells a float in a quarter of the time that Arrow takes."""
        matrix, valid = result.matrix, result.valid
        flat = np.ravel(matrix if valid is None else np.where(valid[:, None], matrix, 0))
        if np.isfinite(flat).all():
            text = orjson.dumps(flat, option=orjson.OPT_SERIALIZE_NUMPY)
        else:
            text = str(flat.tolist()).replace(" ", "").encode()
        codes = np.frombuffer(text, np.uint8)[1:].copy()
        ends = np.append(np.flatnonzero(codes == ord(",")), len(codes) - 1)
        codes[ends] = ord(self.delimiter)
        codes[ends := ends[matrix.shape[1] - 1 :: matrix.shape[1]]] = ord("\n")
        lines = arrays.from_layout(np.append(0, ends + 1), codes)
        empty = arrays.string(self.delimiter * (matrix.shape[1] - 1) + "\n")
        return lines if valid is None else pc.if_else(arrays.from_numpy(valid), lines, empty)

    def _rounded(self, result: Result) -> Result:
        if (digits := self.precision) is None or result.matrix.dtype.kind != "f":
            return result

        def rounded(column: pa.Array) -> pa.Array:
            return arrays.from_numpy(significant(arrays.floats(column, np.float64), digits), result.valid)

        matrix = significant(result.matrix.ravel(), digits).reshape(result.matrix.shape)
        return replace(result, matrix=matrix, after=[rounded(c) if c.type == pa.float64() else c for c in result.after])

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
        lines = parts[0] if len(parts) == 1 else pc.binary_join_element_wise(*parts, self._mark)
        if len(self.schema) == 1:  # a blank line would not count as a row
            lines = pc.if_else(pc.equal(lines, arrays.string("")), arrays.string('""'), lines)
        return self.packed(arrays.as_lines(lines))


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
