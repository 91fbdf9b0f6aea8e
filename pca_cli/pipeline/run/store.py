"""Blocks that must be revisited: in memory up to a budget, and beyond it in an unlinked temporary file."""

import pickle
import tempfile
import weakref
from collections.abc import Callable, Sequence
from copy import copy
from itertools import pairwise
from typing import IO

import numpy as np

from pca_cli.core.errors import failing_as
from pca_cli.pipeline.run.allocator import release_freed_memory
from pca_cli.tables.block import Block
from pca_cli.tables.table import Task

FILE_BYTES = 1 << 30  # then another is begun, so that one whose blocks have all been dropped is freed


class Kept:
    """One block in a store. Dropping it frees its part of the budget."""

    def __init__(self, block: Block) -> None:
        self.size, self.count, self.cells, self.source = block.size, block.count, block.values.size, block.source
        self.get: Callable[[], Block] = lambda: block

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
        self._file: IO[bytes] | None = None
        self._files: weakref.WeakSet[IO[bytes]] = weakref.WeakSet()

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
        self.budget = max(0, min(self.budget, budget))
        if self.held <= self.budget and self._file is None:
            return
        for kept in reversed(list(self._resident)):
            if self.held > self.budget:
                self._spill(kept)
                self._resident.pop(kept)()
        release_freed_memory()

    def close(self) -> None:
        for file in list(self._files):
            file.close()

    def _release(self, size: int) -> None:
        self.held -= size

    def _spill(self, kept: Kept) -> None:
        buffers: list[pickle.PickleBuffer] = []
        shell = pickle.dumps(kept.get(), 5, buffer_callback=buffers.append)
        pieces = [*(buffer.raw() for buffer in buffers), memoryview(shell)]
        with failing_as(f"cannot write a temporary file in {tempfile.gettempdir()}"):
            if self._file is None:
                self._note(
                    f"the rows do not fit in --memory, so some go to a temporary file in {tempfile.gettempdir()}"
                )
            if self._file is None or self._file.tell() > FILE_BYTES:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                self._files.add(self._file)
            file, offset, sizes = self._file, self._file.tell(), [piece.nbytes for piece in pieces]
            file.writelines(each for piece in pieces for each in (piece, bytes(-piece.nbytes % 64)))
            file.flush()
        starts = np.cumsum([0, *(size + -size % 64 for size in sizes)]).tolist()

        def get() -> Block:
            """Each visit maps the block anew, so its pages count as resident only while it is in use."""
            mapped = np.memmap(file, np.uint8, "r", offset, starts[-1]).data
            *parts, shell = (mapped[start : start + size] for start, size in zip(starts, sizes, strict=False))
            return pickle.loads(shell, buffers=parts)

        kept.get = get


def slab(kept: Sequence[Kept], columns: slice) -> np.ndarray:
    """Some columns of all the usable rows."""
    ends = np.cumsum([0, *(each.count for each in kept)])
    whole = np.empty((ends[-1], len(range(kept[0].get().values.shape[1])[columns])))
    for each, (start, stop) in zip(kept, pairwise(ends), strict=True):
        block = each.get()
        whole[start:stop] = block.slab(columns)
    return whole
