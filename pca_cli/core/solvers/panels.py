"""Products with the standardised rows, a panel at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from operator import iadd
from typing import Any

import numpy as np

from pca_cli.core.errors import PcaError
from pca_cli.core.moments import Weights, rooted
from pca_cli.core.problem import Problem
from pca_cli.core.sparse import Sparse

PANEL_CELLS = 1 << 19


@dataclass(frozen=True, eq=False)
class Panels:
    """The standardised, varying columns as a matrix A, in horizontal panels.

    If `turned`, A is their transpose, so the same sums give the Gram matrix and never an m × m one.
    """

    problem: Problem
    turned: bool

    @property
    def side(self) -> int:
        return self.problem.shape[0 if self.turned else 1]

    def cross(self, basis: np.ndarray | None = None) -> np.ndarray:
        """(AB)ᵀAB / (n - 1), for a basis B or the identity."""

        def square(panel: np.ndarray) -> np.ndarray:
            panel = panel if basis is None else panel @ basis
            return panel.T @ panel

        side = self.side if basis is None else basis.shape[1]
        return self._sum(square, int(np.clip(2 * side * self.side, PANEL_CELLS, self.problem.run_cells)), 8 * side**2)

    def rough(self, known: np.ndarray) -> np.ndarray | None:
        """AᵀA in float32, as shares of its trace, less the `known` unit vectors (j, side). None if there is no room."""
        (rows, columns), size = self.problem.shape, np.sqrt(self.problem.total * self.problem.margins.mass.freedom)
        try:
            self.problem.matrix.reserve(4 * (rows * columns + self.side**2), "the rows in float32")
        except PcaError:
            return None
        whole, start = np.empty((columns, rows), np.float32), 0
        for slab in self._slabs(lambda panel: (panel.T / size).astype(np.float32), max(1, PANEL_CELLS // rows)):
            whole[start : start + len(slab)] = slab
            start += len(slab)
        whole, known = whole if self.turned else whole.T, known.astype(np.float32)
        for panel in np.array_split(whole, whole.size // PANEL_CELLS + 1) if len(known) else ():
            panel -= (panel @ known.T) @ known  # or the rounding of their products would drown the weak directions
        return whole.T @ whole

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        """AᵀA·V / (n - 1)."""
        if self.turned:
            return self._sum(lambda panel: ((panel @ vectors).T @ panel).T, PANEL_CELLS, vectors.nbytes)
        problem, mean, scale = self.problem, self.problem.preparation.mean, self.problem.preparation.scale[:, None]
        raw = np.ascontiguousarray(problem.widened(vectors.T).T / scale)
        offset, near = mean @ raw, np.square(mean) <= 10 * problem.margins.variance
        near_zero = not problem.recipe.fills and (near | ~problem.varying).all()  # so centring can come last

        def term(run: Any, weights: Weights) -> np.ndarray:
            if not ((sparse := isinstance(run, Sparse)) or (near_zero and run.dtype == np.float64)):
                panel = self._panel(run, weights)
                return ((panel @ vectors).T @ panel).T
            scores = run @ raw - offset
            scores = scores if weights is None else scores * weights[:, None]
            products = run.matrix.T @ scores if sparse else (scores.T @ run).T
            products -= np.outer(mean, scores.sum(axis=0))
            products /= scale
            return products if problem.varying.all() else products[problem.varying]

        return problem.matrix.total(term, PANEL_CELLS, 2 * vectors.nbytes, sparse=True) / problem.margins.mass.freedom

    def axes(self, values: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """(k, m) unit axes from eigenvectors (k, side) of AᵀA."""
        if not self.turned:
            return self.problem.widened(vectors)
        rows, step = self.problem.matrix, max(1, PANEL_CELLS // self.side)
        rows.reserve(5 * 8 * len(vectors) * len(self.problem.varying), f"a model of {len(vectors):,} components")
        axes = np.hstack(list(self._slabs(lambda panel: vectors @ panel, step)))
        if values[-1] < 1e-6 * values[0]:  # the strong axes leak into the weak ones
            axes = np.linalg.qr(axes.T)[0].T
        axes /= np.sqrt(np.einsum("ij,ij->i", axes, axes))[:, None]
        return self.problem.widened(axes)

    def _sum(self, term: Callable[[np.ndarray], np.ndarray], cells: int, size: int) -> np.ndarray:
        step = max(1, cells // self.side)
        if self.turned:
            whole = reduce(iadd, self._slabs(lambda panel: term(panel.T), step, size))
        else:
            whole = self.problem.matrix.total(lambda run, weights: term(self._panel(run, weights)), cells, size)
        whole /= self.problem.margins.mass.freedom
        return whole

    def _slabs(self, term: Callable[[np.ndarray], np.ndarray], step: int, size: int = 0) -> Iterator[np.ndarray]:
        rows = self.problem.matrix
        weights = rows.weights
        return rows.slabs(lambda slab, columns: term(self._panel(slab, weights, columns)), step, size)

    def _panel(self, rows: np.ndarray, weights: Weights, columns: slice = slice(None)) -> np.ndarray:
        panel = rooted(self.problem.preparation.standardise(rows, columns), weights)
        varying = self.problem.varying[columns]
        return panel if varying.all() else panel.compress(varying, axis=1)
