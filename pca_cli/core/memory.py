"""Rows that lie in one array, as what the solvers see."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from pca_cli.core.merging import total
from pca_cli.core.moments import Weights

T = TypeVar("T")

RUN_CELLS = 1 << 20


@dataclass(frozen=True, eq=False)
class InMemory:
    """`spread` is `map`, or the like of it on threads."""

    values: np.ndarray
    spread: Callable[..., Iterator[Any]] = map
    weights = None
    sparse = by_rows = False

    def total(
        self, function: Callable[[np.ndarray, Weights], T], cells: int = 0, size: int = 0, sparse: bool = False
    ) -> T:
        step = max(max(cells, RUN_CELLS) // self.values.shape[1], 1)
        if step >= len(self.values):
            return function(self.values, None)

        def stretch(start: int) -> Any:
            runs = (self.values[at : at + step] for at in range(start, min(start + reach, len(self.values)), step))
            return total(function(run, None) for run in runs)

        reach = step * -(-len(self.values) // step // 16)
        found = total(self.spread(stretch, range(0, len(self.values), reach)))
        assert found is not None
        return found

    def slabs(self, function: Callable[[np.ndarray, slice], T], step: int, size: int = 0) -> Iterator[T]:
        columns = [slice(start, start + step) for start in range(0, self.values.shape[1], step)]
        return (self.spread if len(columns) > 1 else map)(lambda some: function(self.values[:, some], some), columns)

    def kept(self, function: Callable[[np.ndarray], np.ndarray]) -> "InMemory":
        return replace(self, values=function(self.values))

    mapped = kept

    def drawn(self, count: int, seed: int) -> np.ndarray:
        return self.values[np.random.default_rng(seed).permutation(len(self.values))[:count]]

    def reserve(self, size: float, purpose: str) -> None:
        pass
