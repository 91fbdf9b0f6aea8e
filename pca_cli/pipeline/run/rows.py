"""Rows that can be gone through any number of times, and the one loop that goes through them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from pca_cli.core.errors import PcaError
from pca_cli.core.merging import merged, total
from pca_cli.core.moments import Weights
from pca_cli.pipeline.data.audit import Audit
from pca_cli.pipeline.data.dataset import Dataset
from pca_cli.pipeline.data.sampling import Reservoir
from pca_cli.pipeline.run.runtime import TASK_BYTES, Runtime
from pca_cli.pipeline.run.store import Kept, slab
from pca_cli.tables.table import Block, Task

T = TypeVar("T")

LANDMARK_SALT = 1 << 32


@dataclass(frozen=True)
class Work:
    """`function` is for runs of blocks of at least about so many `cells`, and takes `size` bytes besides them."""

    function: Callable[[Block], Any]
    cells: int = 0
    size: int = 0

    @property
    def cost(self) -> int:
        return max(TASK_BYTES, 24 * self.cells) + self.size

    def runs(self, tasks: Iterable[Task | None]) -> Iterator[list[Task]]:
        """Each is of one table. An empty one stands for a pause in a live pipe."""
        run: list[Task] = []
        for task in tasks:
            if run and (task is None or task.source != run[0].source):
                yield run
                run = []
            run += [task] if task else []
            if task is None or sum(each.cells for each in run) >= 0.7 * self.cells:
                yield run
                run = []
        yield from filter(None, [run])

    def on_run(self, run: Sequence[Task]) -> tuple[Audit | None, Any]:
        blocks = [task.read() for task in run]
        filled = [block for block in blocks if len(block.values)]
        return total(map(Audit.of, blocks)), self.function(Block.joined(filled)) if filled else None

    def on_part(self, data: Dataset) -> tuple[Audit | None, Any]:
        """All of it on this thread, merged: what a worker does."""
        return merged((None, None), total(map(self.on_run, self.runs(data.tasks()))))


def sweep(
    tasks: Iterable[Task | None],
    work: Work,
    take: Callable[[Any], None],
    check: Callable[[Audit], None],
    runtime: Runtime,
) -> Audit:
    """`take` gets each result in order. The last waits for the `check`, so a short input that fails writes nothing."""
    audit, held = Audit(), None
    for more, result in runtime.map(work.on_run, work.runs(tasks), work.cost):
        audit = merged(audit, more)
        if held is not None:
            take(held)
        held = result
    check(audit)
    if held is not None:
        take(held)
    return audit


@dataclass(frozen=True)
class Rows:
    """The blocks that were `stored`, or else the data set read anew, which had so many rows `read` the first time."""

    data: Dataset
    runtime: Runtime
    stored: Sequence[Kept] | None = None
    read: int = 0
    view: Callable[[np.ndarray], np.ndarray] = np.asarray  # what a solver sees of the rows

    def each(self, work: Work, take: Callable[[Any], None]) -> None:
        tasks = self.data.tasks() if self.stored is None else (kept.task for kept in self.stored)
        sweep(tasks, work, take, self._check, self.runtime)

    def reduce(self, work: Work) -> Any:
        sums = [None]
        self.each(work, lambda result: sums.append(merged(sums.pop(), result)))
        return sums[0]

    def sample(self, reservoir: Reservoir, stratify: str | None = None, only_usable: bool = False) -> "Rows":
        strata = (lambda _: None) if stratify is None else self.data.column(stratify, "--stratify")
        self.each(Work(lambda block: block), lambda block: reservoir.add(block, strata(block), only_usable))
        return replace(self, stored=reservoir.result())

    # What follows is the `Matrix` that the solvers see.

    def total(self, function: Callable[[np.ndarray, Weights], T], cells: int = 0, size: int = 0) -> T:
        cells = max(cells, self.runtime.context.block_cells // 2)
        return self.reduce(
            Work(
                lambda block: function(self.view(block.fitted), block.fitted_weights) if block.count else None,
                cells,
                size,
            )
        )

    def slabs(self, function: Callable[[np.ndarray, slice], T], step: int, size: int = 0) -> Iterator[T]:
        assert self.stored is not None  # the plan keeps everything for a table that may be wide
        columns = (slice(start, start + step) for start in range(0, len(self.data.names), step))
        take, cost = partial(slab, self.stored), 16 * step * sum(kept.count for kept in self.stored) + size
        return self.runtime.map(lambda chosen: function(take(chosen), chosen), columns, cost)

    def kept(self, function: Callable[[np.ndarray], np.ndarray]) -> "Rows":
        def made(block: Block) -> Block:
            return Block(function(self.view(block.fitted)), (), np.empty(0, int), weights=block.fitted_weights)

        stored: list[Kept] = []
        self.each(Work(made), lambda block: stored.append(self.runtime.store.keep(block)))
        return replace(self, stored=stored, view=np.asarray)

    def mapped(self, function: Callable[[np.ndarray], np.ndarray]) -> "Rows":
        return replace(self, view=function)

    @property
    def weights(self) -> Weights:
        if self.data.recipe.weights is None:
            return None
        return np.concatenate([kept.get().fitted_weights for kept in self.stored or ()])

    def drawn(self, count: int, seed: int) -> np.ndarray:
        bare = replace(self, data=replace(self.data, carry=False))
        stored = bare.sample(Reservoir(count, seed, self.runtime.store, LANDMARK_SALT), only_usable=True).stored
        return slab(stored or [], slice(None))

    def reserve(self, size: float, purpose: str) -> None:
        self.runtime.reserve(size, purpose)

    def _check(self, audit: Audit) -> None:
        if self.stored is None and audit.read != self.read:
            raise PcaError(f"{self.data.name} changed while it was being read.")
