"""Entries that come in any order, sorted into rows through a temporary file."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array

from pca_cli.tables.scratch import Scratch

PIECE = 1 << 21  # entries that are sorted at once


class _Run(NamedTuple):
    """A sorted piece: the rows that it touches, and what gives its pointers, indices and values."""

    rows: range
    get: Callable[[], tuple[np.ndarray, ...]]


class Spooled:
    def __init__(self, shape: tuple[int, int], dtype: np.dtype, pieces: Iterable[tuple[np.ndarray, ...]]) -> None:
        """Each piece has the rows, columns and values of some entries."""
        self.shape, self.starts, self._runs = shape, np.zeros(shape[0] + 1, np.int64), list[_Run]()
        self.dtype, scratch = np.dtype(np.float32 if dtype == np.float32 else np.float64), Scratch()
        for rows, columns, values in (piece for piece in pieces if len(piece[0])):
            span = range(int(rows.min()), int(rows.max()) + 1)
            if span.start < 0 or span.stop > shape[0] or columns.min() < 0 or columns.max() >= shape[1]:
                raise ValueError("an entry lies outside the matrix")
            places = ((rows - span.start).astype(np.int32), columns.astype(np.int32))
            piece = coo_array((values.astype(self.dtype), places), (len(span), shape[1])).tocsr()
            self.starts[span.start + 1 : span.stop + 1] += np.diff(piece.indptr)
            self._runs.append(_Run(span, scratch.put((piece.indptr, piece.indices, piece.data))))
        np.cumsum(self.starts, out=self.starts)

    def rows(self, start: int, stop: int) -> Any:
        runs = (run for run in self._runs if run.rows.start < stop and start < run.rows.stop)
        parts = [self._part(run, start, stop) for run in runs] or [csr_array((stop - start, self.shape[1]))]
        while len(parts) > 1:
            parts = [sum(parts[i + 1 : i + 2], parts[i]) for i in range(0, len(parts), 2)]
        return parts[0]

    def _part(self, run: _Run, start: int, stop: int) -> Any:
        pointers, indices, data = run.get()
        pointers = pointers[np.clip(np.arange(start, stop + 1) - run.rows.start, 0, len(run.rows))]
        some = slice(pointers[0], pointers[-1])
        return csr_array((data[some], indices[some], pointers - pointers[0]), (stop - start, self.shape[1]), copy=True)
