"""Entries that come in any order, sorted into rows through an unlinked file."""

import tempfile
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array

from pca_cli.core.errors import failing_as

PIECE = 1 << 21  # entries that are sorted at once


@dataclass(frozen=True)
class _Run:
    """A sorted piece: the rows that it touches, and where its pointers, indices and values begin in the file."""

    rows: range
    offsets: tuple[int, ...]


class Spooled:
    def __init__(self, shape: tuple[int, int], dtype: np.dtype, pieces: Iterable[tuple[np.ndarray, ...]]) -> None:
        """Each piece has the rows, columns and values of some entries."""
        self.shape, self.starts, self._runs = shape, np.zeros(shape[0] + 1, np.int64), list[_Run]()
        self.dtype = np.dtype(np.float32 if dtype == np.float32 else np.float64)
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        for rows, columns, values in (piece for piece in pieces if len(piece[0])):
            span = range(int(rows.min()), int(rows.max()) + 1)
            if span.start < 0 or span.stop > shape[0] or columns.min() < 0 or columns.max() >= shape[1]:
                raise ValueError("an entry lies outside the matrix")
            places = ((rows - span.start).astype(np.int32), columns.astype(np.int32))
            piece = coo_array((values.astype(self.dtype), places), (len(span), shape[1])).tocsr()
            self.starts[span.start + 1 : span.stop + 1] += np.diff(piece.indptr)
            self._runs.append(_Run(span, tuple(map(self._put, (piece.indptr, piece.indices, piece.data)))))
        np.cumsum(self.starts, out=self.starts)

    def rows(self, start: int, stop: int) -> Any:
        runs = (run for run in self._runs if run.rows.start < stop and start < run.rows.stop)
        parts = [self._part(run, start, stop) for run in runs] or [csr_array((stop - start, self.shape[1]))]
        while len(parts) > 1:
            parts = [sum(parts[i + 1 : i + 2], parts[i]) for i in range(0, len(parts), 2)]
        return parts[0]

    def _part(self, run: _Run, start: int, stop: int) -> Any:
        wanted = np.clip(np.arange(start, stop + 1) - run.rows.start, 0, len(run.rows))
        pointers = self._get(run.offsets[0], np.int32, wanted[0], wanted[-1] + 1)[wanted - wanted[0]]
        indices, data = (
            self._get(at, kind, pointers[0], pointers[-1])
            for at, kind in zip(run.offsets[1:], (np.int32, self.dtype), strict=True)
        )
        return csr_array((data, indices, pointers - pointers[0]), (stop - start, self.shape[1]))

    def _put(self, array: np.ndarray) -> int:
        with failing_as(f"cannot write a temporary file in {tempfile.gettempdir()}"):
            offset = self._file.tell()
            self._file.write(array.data)
            self._file.flush()
        return offset

    def _get(self, offset: int, dtype: Any, start: int, stop: int) -> np.ndarray:
        array = np.empty(stop - start, dtype)
        with self._lock:
            self._file.seek(offset + int(start) * array.itemsize)
            self._file.readinto(array.data)
        return array
