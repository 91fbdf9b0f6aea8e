"""Blocks that must be revisited: in memory up to a budget, and beyond it in an unlinked temporary file."""

import tempfile
import weakref
from collections.abc import Callable, Sequence
from copy import copy
from itertools import pairwise

import numpy as np
import pyarrow as pa

from pca_cli.pipeline.run.allocator import release_freed_memory
from pca_cli.tables.block import Block
from pca_cli.tables.scratch import Scratch, held
from pca_cli.tables.table import Task


class Kept:
    """One block in a store. Dropping it frees its part of the budget."""

    def __init__(self, block: Block) -> None:
        self.size, self.count, self.cells, self.source = block.size, block.count, block.values.size, block.source
        self.get = held(block)

    def narrowed(self, columns: np.ndarray) -> "Kept":
        """Its marked columns, taken when they are read."""
        view = copy(self)
        view.get, view.cells = lambda: self.get().columns(columns), int(self.cells * columns.mean())
        return view

    @property
    def task(self) -> Task:
        return Task(self.cells, lambda: self.get(), self.source)


class Store:
    def __init__(self, budget: int, note: Callable[[str], None]) -> None:
        self.budget, self.held, self._note = budget, 0, note
        self._resident: weakref.WeakKeyDictionary[Kept, weakref.finalize[[int], Kept]] = weakref.WeakKeyDictionary()
        self._scratch: Scratch | None = None
        self._asked = budget

    def has_room(self, size: int) -> bool:
        return self.held + size <= self.budget

    def keep(self, block: Block) -> Kept:
        kept = Kept(block)
        if self.has_room(kept.size):
            self.held += kept.size
            self._resident[kept] = weakref.finalize(kept, self._release, kept.size)
        else:
            self._spill(kept)
        return kept

    def shrink(self, budget: int) -> None:
        """Once the rows take much of the budget, what the readers have freed is handed back too."""
        again, self._asked, self.budget = budget == self._asked, budget, max(0, min(self.budget, budget))
        if self._scratch is None and (again or self.held <= self.budget / 2):
            return
        for kept in reversed(list(self._resident)):
            if self.held > self.budget:
                self._spill(kept)
                self._resident.pop(kept)()
        release_freed_memory()
        pa.default_memory_pool().release_unused()

    def _release(self, size: int) -> None:
        self.held -= size

    def _spill(self, kept: Kept) -> None:
        self._note(f"the rows do not fit in --memory, so some go to a temporary file in {tempfile.gettempdir()}")
        self._scratch = self._scratch or Scratch()
        kept.get = self._scratch.put(kept.get())


def slab(kept: Sequence[Kept], columns: slice) -> np.ndarray:
    """Some columns of all the usable rows."""
    ends = np.cumsum([0, *(each.count for each in kept)])
    whole = np.empty((ends[-1], len(range(kept[0].get().values.shape[1])[columns])))
    for each, (start, stop) in zip(kept, pairwise(ends), strict=True):
        block = each.get()
        whole[start:stop] = block.slab(columns)
    return whole
