"""The cells of a chunk of text."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pca_cli.tables import arrays
from pca_cli.tables.text.values import numbers


@dataclass(frozen=True, eq=False)
class Cells:
    """A matrix of strings in one Arrow array, row after row if `by_row`, else column after column."""

    flat: pa.Array
    shape: tuple[int, int]
    by_row: bool = False

    def __len__(self) -> int:
        return self.shape[0]

    def shaped(self, values: np.ndarray) -> np.ndarray:
        """The matrix of one value for each string of `flat`."""
        return values.reshape(self.shape, order="C" if self.by_row else "F")

    def rows(self, chosen: np.ndarray) -> "Cells":
        return self._pick(chosen, np.arange(self.shape[1]))

    def columns(self, chosen: Sequence[int] | np.ndarray) -> "Cells":
        """These rising columns."""
        rows, count = len(self), len(chosen)
        if count == self.shape[1]:
            return self
        if count and not self.by_row and chosen[-1] - chosen[0] == count - 1:
            return Cells(self.flat[chosen[0] * rows : (chosen[-1] + 1) * rows], (rows, count))
        return self._pick(np.arange(rows), np.asarray(chosen, int))

    def column(self, column: int) -> pa.Array:
        """A copy, which does not keep the others alive."""
        return pa.concat_arrays([self.columns([column]).flat])

    def glimpse(self, rows: Sequence[int] | np.ndarray, columns: Sequence[int] | np.ndarray) -> list[str]:
        """A few cells as stripped Python strings, column after column."""
        return [text.strip() for text in self._pick(np.asarray(rows, int), np.asarray(columns, int)).flat.to_pylist()]

    def numbers(self, notation: numbers.Notation, chosen: Sequence[int] | None = None) -> np.ndarray:
        """Of all, or of some rising columns. If these are most of a row, passing over the rest is quickest."""
        chosen = range(self.shape[1]) if chosen is None else chosen
        if not self.by_row or 2 * len(chosen) < self.shape[1] or len(chosen) == self.shape[1]:
            return (picked := self.columns(chosen)).shaped(numbers.read(picked.flat, notation))
        wanted = np.tile(np.bincount(chosen, minlength=self.shape[1]) > 0, len(self))
        return self.shaped(numbers.read(self.flat, notation, wanted)).take(chosen, axis=1)

    def _pick(self, rows: np.ndarray, columns: np.ndarray) -> "Cells":
        places = np.add.outer(columns, rows * self.shape[1]) if self.by_row else np.add.outer(columns * len(self), rows)
        return Cells(arrays.take(self.flat, places.ravel()), (len(rows), len(columns)))
