"""Kernel PCA with the RBF kernel, through Nyström landmarks (Williams and Seeger, 2001).

A row's features are its similarities to the landmarks, whitened by the landmarks' own kernel
matrix. Whitening is linear, so it is applied once, to the covariance of the similarities.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pca_cli.core.errors import PcaError
from pca_cli.core.merging import total
from pca_cli.core.methods import Method
from pca_cli.core.model import Model
from pca_cli.core.moments import Moments, Weights
from pca_cli.core.problem import Problem, matrix_bytes
from pca_cli.core.solvers import choose, spectrum
from pca_cli.core.verdicts.geometry import distinct_rows, squared_distances

PIECE_CELLS = 1 << 21  # of similarities held at once, however many rows there are


def fit(problem: Problem) -> Model:
    recipe, rows, standardise = problem.recipe, problem.matrix, problem.preparation.standardise
    landmarks = standardise(rows.drawn(recipe.landmarks, recipe.seed))
    size = matrix_bytes(len(landmarks)) + 8 * landmarks.nbytes
    rows.reserve(size, f"a kernel with {len(landmarks):,} landmarks on {landmarks.shape[1]:,} columns")
    kernel = Kernel(landmarks, recipe.gamma or median_gamma(landmarks), np.zeros(len(landmarks)))
    moments, products = rows.total(lambda run, weights: kernel.summarise(standardise(run), weights), size=size // 3)
    whitener, freedom = kernel.whitener(), moments.mass.freedom
    found = spectrum.plain(whitener.T @ moments.scatter @ whitener / freedom)
    if (spanned := float(found.values.sum())) < 1e-9:
        raise PcaError("the kernel finds all the rows alike.", "Raise --gamma.")
    # Whitening magnifies the rounding in the moments, so fewer components can be trusted.
    found = replace(found, resolved=int((found.values > 1e-6 * found.values[0]).sum()), final=True)
    wanted = choose.wanted(found.values, spanned, (problem.free_shape[0], len(found.values)), recipe)
    model = problem.model(found.values, found.vectors[: choose.granted(found, wanted, recipe)] @ whitener.T)
    return replace(
        model,
        total_variance=spanned,
        covariances=model.components @ products / freedom,
        kernel=replace(kernel, centre=moments.mean),
    )


@dataclass(frozen=True, eq=False)
class Kernel:
    """Standardised `landmarks` (l, m), and the training rows' mean similarity `centre` (l,) to each."""

    landmarks: np.ndarray
    gamma: float
    centre: np.ndarray

    def similarities(self, rows: np.ndarray) -> np.ndarray:
        """(n, l) values of exp(-γ‖x - y‖²)."""
        middle, expanded = self._expansion
        moved = rows - middle
        squares = np.einsum("ij,ij->i", moved, moved)
        exponents = np.column_stack([moved, squares, np.ones(len(rows))]) @ expanded
        if (far := self.gamma * squares > 1e5).any():  # the expansion would cancel
            from scipy.spatial.distance import cdist

            exponents[far] = -self.gamma * cdist(rows[far], self.landmarks, "sqeuclidean")
        return np.exp(exponents, out=exponents)

    def pieces(self, rows: np.ndarray) -> list[np.ndarray]:
        step = max(1, PIECE_CELLS // len(self.landmarks))
        return [rows[start : start + step] for start in range(0, max(len(rows), 1), step)]

    def summarise(self, rows: np.ndarray, weights: Weights) -> Any:
        """The moments of the similarities, and the sums of their products (l, m) with the rows."""

        def summary(piece: np.ndarray, its: Weights = None) -> tuple[Moments, np.ndarray]:
            similarities = self.similarities(piece)
            return Moments.of(similarities, its), similarities.T @ (piece if its is None else piece * its[:, None])

        return total(map(summary, *(self.pieces(each) for each in (rows, weights) if each is not None)))

    def project(self, rows: np.ndarray, components: np.ndarray) -> np.ndarray:
        products = np.concatenate([self.similarities(piece) @ components.T for piece in self.pieces(rows)])
        return products - components @ self.centre

    def whitener(self) -> np.ndarray:
        """(l, r) map from similarities to features, less the directions that are only rounding."""
        values, vectors = np.linalg.eigh(self.similarities(self.landmarks))
        real = values > 1e-11 * values[-1]
        return vectors[:, real] / np.sqrt(values[real])

    @cached_property
    def _expansion(self) -> tuple[np.ndarray, np.ndarray]:
        """The landmarks' median, and a matrix that gives -γ‖x - y‖² from (x, ‖x‖², 1), measured from there."""
        middle = np.median(self.landmarks, axis=0)
        moved = self.landmarks - middle
        squares = np.einsum("ij,ij->i", moved, moved)
        return middle, self.gamma * np.vstack([2 * moved.T, -np.ones(len(squares)), -squares])


def median_gamma(landmarks: np.ndarray) -> float:
    """1 / d², for the median distance d between distinct landmarks."""
    squares = squared_distances(distinct_rows(landmarks - np.median(landmarks, axis=0)))
    squares = squares[np.triu_indices(len(squares), 1)]
    if not (squares > 0).any():
        raise PcaError("the landmarks are all the same row.", "Raise --landmarks.")
    return 1 / float(np.median(squares[squares > 0]))


METHOD = Method("Kernel PCA", "KPC", fit, start="margins", revisits=True, loadings=None)
