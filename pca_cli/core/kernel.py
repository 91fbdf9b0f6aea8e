"""Kernel PCA with the RBF kernel, through Nyström landmarks (Williams and Seeger, 2001).

A row's features are its similarities to the landmarks, whitened by the landmarks' own kernel
matrix. Whitening is linear, so it is applied once, to the covariance of the similarities.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pca_cli.core.errors import PcaError
from pca_cli.core.geometry import distinct_rows, squared_distances
from pca_cli.core.moments import Moments

PIECE_CELLS = 1 << 21  # of similarities held at once, however many rows there are


@dataclass(frozen=True)
class Similarities:
    """The moments of some rows' similarities, and the sums of their products (l, m) with the centred rows."""

    moments: Moments
    products: np.ndarray

    def merge(self, other: Self) -> Self:
        return type(self)(self.moments.merge(other.moments), self.products + other.products)


@dataclass(frozen=True)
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

    def pieces(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        step = max(1, PIECE_CELLS // len(self.landmarks))
        return (rows[start : start + step] for start in range(0, max(len(rows), 1), step))

    def summarise(self, rows: np.ndarray) -> Similarities:
        similarities = self.similarities(rows)
        return Similarities(Moments.of([similarities]), similarities.T @ rows)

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
