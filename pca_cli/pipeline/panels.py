"""Products with the standardised rows, a panel at a time."""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from operator import iadd

import numpy as np

from pca_cli.core.prepare import standardise
from pca_cli.core.solve import Problem
from pca_cli.pipeline.rows import Rows, batches
from pca_cli.tables.table import Block


class Panels:
    """The standardised, varying columns as a matrix A with no more columns than rows, in horizontal panels.

    For a wide table A is the transpose, so the same sums give the Gram matrix and never an m × m one.
    """

    def __init__(self, rows: Rows, problem: Problem, turn: bool = True) -> None:
        self.rows, self.problem, self.mean = rows, problem, problem.margins.mean
        count, width = problem.shape
        self.turned = turn and count < width
        self.side = count if self.turned else width
        self.gaps = problem.recipe.missing == "mean"

    def cross(self, basis: np.ndarray | None = None) -> np.ndarray:
        """(AB)ᵀAB / (n - 1), for a square B or the identity."""

        def square(panel: np.ndarray) -> np.ndarray:
            panel = panel if basis is None else panel @ basis
            return panel.T @ panel

        return self._sum(square, min(2 * self.side**2, 2_500_000), 8 * self.side**2)

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        """AᵀA·V / (n - 1)."""
        return self._sum(lambda panel: ((panel @ vectors).T @ panel).T, 1 << 19, vectors.nbytes)

    def axes(self, values: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """(k, m) unit axes from eigenvectors (k, side) of AᵀA."""
        if self.turned:
            size = 8 * len(vectors) * len(self.mean)
            self.rows.runtime.reserve(5 * size, f"a model of {len(vectors):,} components")
            vectors = np.hstack(list(self._map(lambda panel: vectors @ panel.T, 1 << 19, 0)))
            if values[-1] < 1e-6 * values[0]:  # the strong axes leak into the weak ones
                vectors = np.linalg.qr(vectors.T)[0].T
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return self.problem.widened(vectors)

    def _sum(self, term: Callable[[np.ndarray], np.ndarray], cells: int, size: int) -> np.ndarray:
        return reduce(iadd, self._map(term, cells, size)) / (self.problem.margins.count - 1)

    def _map(self, function: Callable[[np.ndarray], np.ndarray], cells: int, size: int) -> Iterator[np.ndarray]:
        loaders: Iterator[Callable[[], np.ndarray]]
        if self.turned:
            step = max(1, cells // self.side)
            loaders = (partial(self._slab, slice(start, start + step)) for start in range(0, len(self.mean), step))
        else:
            loaders = (partial(self._stack, run) for run in batches(self.rows, cells))
        return self.rows.runtime.map(lambda load: function(load()), loaders, 16 * cells + size)

    def _slab(self, columns: slice) -> np.ndarray:
        return self._standardised([self.rows.slab(columns)], columns).T

    def _stack(self, run: list[Block]) -> np.ndarray:
        return self._standardised([block.fitted for block in run], slice(None))

    def _standardised(self, parts: list[np.ndarray], columns: slice) -> np.ndarray:
        panel = standardise(parts, self.mean[columns], self.problem.scale[columns], self.gaps)
        varying = self.problem.varying[columns]
        return panel if varying.all() else panel.compress(varying, axis=1)
