"""Rows that can be gone through any number of times."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from pca_cli.core.errors import PcaError
from pca_cli.core.merging import merged
from pca_cli.core.moments import Weights
from pca_cli.pipeline.data import blocks
from pca_cli.pipeline.data.audit import Audit
from pca_cli.pipeline.data.dataset import Dataset
from pca_cli.pipeline.data.sampling import Reservoir
from pca_cli.pipeline.passes.work import Work, sweep, unchanged
from pca_cli.pipeline.run.runtime import Runtime
from pca_cli.pipeline.run.store import Kept, slab
from pca_cli.tables.block import Block

T = TypeVar("T")

LANDMARK_SALT = 1 << 32


@dataclass(frozen=True, eq=False)
class Rows:
    """The blocks that were `stored`, or else the data set read anew, which had so many rows `read` the first time."""

    data: Dataset
    runtime: Runtime
    stored: Sequence[Kept] | None = None
    read: int = 0
    view: Callable[[np.ndarray], np.ndarray] = unchanged  # what a solver sees of the rows

    def __reduce__(self) -> tuple[Any, ...]:
        """A function that is sent to a worker may hold a problem, but the rows stay where they are."""
        return type(None), ()

    def each(self, work: Work, take: Callable[[Any], None], apart: bool = True) -> None:
        """Hand on the results in order. Unless they are to stay `apart`, a worker merges its own first."""
        tasks = blocks.tasks(self.data) if self.stored is None else (kept.task for kept in self.stored)
        sweep(tasks, work, take, self._check, self.runtime)

    def reduce(self, work: Work) -> Any:
        sums = [None]
        self.each(work, lambda result: sums.append(merged(sums.pop(), result)))
        return sums[0]

    def made(self, work: Work) -> "Rows":
        """The blocks that `work` gives."""
        stored: list[Kept] = []
        self.each(work, lambda block: stored.append(self.runtime.store.keep(block)))
        return replace(self, stored=stored)

    def sample(self, reservoir: Reservoir, stratify: str | None = None, only_usable: bool = False) -> "Rows":
        strata = (lambda _: None) if stratify is None else self.data.column(stratify, "--stratify")
        self.each(Work(unchanged, sparse=True), lambda block: reservoir.add(block, strata(block), only_usable))
        return Rows(self.data, self.runtime, reservoir.result(), self.read)

    # What follows is the `Matrix` that the solvers see.

    def total(
        self, function: Callable[[np.ndarray, Weights], T], cells: int = 0, size: int = 0, sparse: bool = False
    ) -> T:
        cells, view = max(cells, self.runtime.context.block_cells // 2), self.view

        def on_block(block: Block) -> T | None:
            return function(view(block.fitted), block.fitted_weights) if block.count else None

        return self.reduce(Work(on_block, cells, size, sparse))

    @property
    def sparse(self) -> bool:
        return self.data.shape.sparse

    @property
    def by_rows(self) -> bool:
        return self.sparse or self.stored is None

    def slabs(
        self, function: Callable[[np.ndarray, slice], T], step: int, size: int = 0, width: int = 0
    ) -> Iterator[T]:
        """`width` is that of rows that have been `kept`."""
        columns = [slice(start, start + step) for start in range(0, width or len(self.data.names), step)]
        return self._slabs(function, columns, size)

    def kept(self, function: Callable[[np.ndarray], np.ndarray]) -> "Rows":
        view = self.view

        def made(block: Block) -> Block:
            return Block(function(view(block.fitted)), (), np.empty(0, int), weights=block.fitted_weights)

        return replace(self.made(Work(made)), view=unchanged)

    def mapped(self, function: Callable[[np.ndarray], np.ndarray]) -> "Rows":
        return replace(self, view=function)

    @cached_property
    def weights(self) -> Weights:
        if self.data.recipe.weights is None:
            return None
        return np.concatenate(self.reduce(Work(lambda block: [block.fitted_weights], sparse=True)))

    def drawn(self, count: int, seed: int) -> np.ndarray:
        bare = replace(self, data=replace(self.data, carry=False))
        stored = bare.sample(Reservoir(count, seed, self.runtime.store, LANDMARK_SALT), only_usable=True).stored
        return slab(stored or [], slice(None))

    def reserve(self, size: float, purpose: str) -> None:
        self.runtime.reserve(size, purpose)

    def _slabs(self, function: Callable[[np.ndarray, slice], T], columns: list[slice], size: int) -> Iterator[T]:
        assert self.stored is not None  # the plan keeps everything for a table that may be wide
        take, cost = partial(slab, self.stored), 16 * columns[0].stop * sum(kept.count for kept in self.stored) + size
        return self.runtime.map(lambda chosen: function(take(chosen), chosen), columns, cost)

    def _check(self, audit: Audit) -> None:
        if self.stored is None and audit.read != self.read:
            raise PcaError(f"{self.data.name} changed while it was being read.")
