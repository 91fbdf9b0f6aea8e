"""The rows of a data set, for as many passes as a fit takes."""

import pickle
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from pca_cli.pipeline.dataset import Dataset
from pca_cli.pipeline.store import Kept, Store, slab
from pca_cli.tables.table import Block


@dataclass(frozen=True)
class _Stored:
    shell: Block  # without its values and carried cells
    values: Kept
    carried: Kept

    @classmethod
    def of(cls, block: Block, store: Store) -> "_Stored":
        carried = np.frombuffer(pickle.dumps(block.carried), np.uint8) if block.carried else np.empty(0, np.uint8)
        return cls(replace(block, values=np.empty(0), carried=[]), store.keep(block.values), store.keep(carried))

    def block(self) -> Block:
        carried = pickle.loads(self.carried.get().data) if self.carried.size else []
        return replace(self.shell, values=self.values.get(), carried=carried)


class Rows:
    """Keeps the blocks of the first pass, until it is told that they can be had another way or are not needed.

    `revisit` says that the caller will be back after the fit, and wants the carried cells too.
    """

    def __init__(self, data: Dataset, revisit: bool = False) -> None:
        self.data, self.runtime, self.revisit = data, data.runtime, revisit
        self.count = self.cells = 0  # usable rows, and all cells, read so far
        self._unread: Iterator[Block] = data.read()
        self._ahead: deque[_Stored] = deque()  # read before any pass began
        self._stored: list[_Stored] | None = []
        self._reread = False

    @property
    def available(self) -> bool:
        """Whether there can be another pass."""
        return self._stored is not None or self.data.repeatable

    def release(self) -> None:
        """Keep no more. Blocks that were only read ahead are still given to the first pass."""
        self._stored = None

    def prefer_rereading(self) -> None:
        """For a few passes in row order, a file that outgrows the memory is better read again than copied."""
        self._reread = self.data.repeatable

    def exceed(self, count: int) -> bool:
        """Read ahead just far enough to tell whether there are more than `count` usable rows."""
        while self.count <= count and self._next() is not None:
            self._ahead.extend((self._stored or [])[-1:])
        return self.count > count

    def __iter__(self) -> Iterator[Block]:
        if self._ahead or not self.data.settled:
            while self._ahead:
                yield self._ahead.popleft().block()
            yield from iter(self._next, None)
        elif self._stored is None:
            yield from self.data.read()
        else:
            yield from (stored.block() for stored in self._stored)

    def slab(self, columns: slice) -> np.ndarray:
        """Some columns of all usable rows."""
        assert self._stored is not None
        return slab(((stored.values, stored.shell.usable) for stored in self._stored), columns)

    def _next(self) -> Block | None:
        if (block := next(self._unread, None)) is None:
            return None
        self.count, self.cells = self.count + block.count, self.cells + block.values.size
        if self._stored is not None:
            kept = block if self.revisit else replace(block, carried=[])
            size = kept.values.nbytes + sum(column.get_total_buffer_size() for column in kept.carried)
            if self._reread and not self.runtime.store.has_room(size):
                self.runtime.note("the rows do not fit in --memory, so they are read again")
                self.release()
            else:
                self._stored.append(_Stored.of(kept, self.runtime.store))
        return block


def batches(blocks: Iterable[Block], cells: int) -> Iterator[list[Block]]:
    """The blocks that have usable rows, cut or gathered into runs of about so many cells."""
    run, held = [], 0
    for block in (piece for whole in blocks for piece in whole.pieces(max(cells, 1 << 19))):
        if block.count:
            run.append(block)
            held += block.values.size
            if held >= 0.7 * cells:
                yield run
                run, held = [], 0
    if run:
        yield run
