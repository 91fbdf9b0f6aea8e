"""Arrays that must be revisited: in memory up to a budget, and beyond it in an unlinked temporary file."""

import ctypes
import tempfile
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import IO

import numpy as np

from pca_cli.core.errors import failing_as


class Kept:
    """One array in a store. Dropping it frees its part of the budget."""

    def __init__(self, array: np.ndarray) -> None:
        self.shape, self.size = array.shape, array.nbytes
        self.get: Callable[[], np.ndarray] = lambda: array


class Store:
    def __init__(self, budget: int, note: Callable[[str], None]) -> None:
        self.budget, self.held, self._note = budget, 0, note
        self._resident: weakref.WeakKeyDictionary[Kept, weakref.finalize[[int], Kept]] = weakref.WeakKeyDictionary()
        self._file: IO[bytes] | None = None

    def has_room(self, size: int) -> bool:
        return self.held + size <= self.budget

    def keep(self, array: np.ndarray) -> Kept:
        kept = Kept(array)
        if self.has_room(kept.size) or not kept.size:
            self.held += kept.size
            self._resident[kept] = weakref.finalize(kept, self._release, kept.size)
        else:
            self._spill(kept)
        return kept

    def shrink(self, budget: int) -> None:
        self.budget = max(0, min(self.budget, budget))
        if self.held <= self.budget:
            return
        for kept in reversed(list(self._resident)):
            if self.held > self.budget and kept.size:
                self._spill(kept)
                self._resident.pop(kept)()
        with suppress(OSError, AttributeError, TypeError):  # glibc keeps freed blocks resident unless asked
            ctypes.CDLL(None).malloc_trim(0)

    def close(self) -> None:
        if self._file is not None:
            self._file.close()

    def _release(self, size: int) -> None:
        self.held -= size

    def _spill(self, kept: Kept) -> None:
        array = kept.get()
        by_column = not array.flags.c_contiguous
        with failing_as(f"cannot write a temporary file in {tempfile.gettempdir()}"):
            if self._file is None:
                self._note(
                    f"the rows do not fit in --memory, so some go to a temporary file in {tempfile.gettempdir()}"
                )
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
            file, offset, shape, dtype = self._file, self._file.tell(), array.shape, array.dtype
            file.write(np.ascontiguousarray(array.T if by_column else array).data)
            file.flush()
        # Each visit maps the array anew, so its pages count as resident only while it is in use.
        kept.get = lambda: np.asarray(np.memmap(file, dtype, "r", offset, shape, "F" if by_column else "C"))


def slab(pieces: Iterable[tuple[Kept, np.ndarray | None]], columns: slice) -> np.ndarray:
    """Some columns of a matrix that is kept as blocks of rows, each with a mask of the rows to take."""
    parts = [(kept, slice(None) if rows is None else rows) for kept, rows in pieces]
    counts = [kept.shape[0] if isinstance(rows, slice) else int(rows.sum()) for kept, rows in parts]
    whole = np.empty((sum(counts), len(range(parts[0][0].shape[1])[columns])))
    for (kept, rows), count, end in zip(parts, counts, np.cumsum(counts), strict=True):
        whole[end - count : end] = kept.get()[rows, columns]
    return whole
