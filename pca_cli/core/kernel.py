"""Kernel PCA with the RBF kernel, through Nyström landmarks (Williams and Seeger, 2001).

A row's features are its similarities to the landmarks, whitened by the landmarks' own kernel
matrix. Whitening is linear, so it is applied once, to the covariance of the similarities.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pca_cli.core.errors import PcaError
from pca_cli.core.geometry import squared_distances

PIECE_CELLS = 1 << 21  # of similarities held at once, however many rows there are


@dataclass(frozen=True)
class Kernel:
    """Standardised `landmarks` (l, m), and the training rows' mean similarity `centre` (l,) to each."""

    landmarks: np.ndarray
    gamma: float
    centre: np.ndarray

    def similarities(self, rows: np.ndarray) -> np.ndarray:
        """(n, l) values of exp(-γ‖x - y‖²)."""
        padded = np.column_stack([rows, np.einsum("ij,ij->i", rows, rows), np.ones(len(rows))])
        exponents = padded @ self._expanded
        return np.exp(exponents, out=exponents)

    def pieces(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        step = max(1, PIECE_CELLS // len(self.landmarks))
        return (rows[start : start + step] for start in range(0, max(len(rows), 1), step))

    def project(self, rows: np.ndarray, components: np.ndarray) -> np.ndarray:
        products = np.concatenate([self.similarities(piece) @ components.T for piece in self.pieces(rows)])
        return products - components @ self.centre

    def whitener(self) -> np.ndarray:
        """(l, r) map from similarities to features, less the directions that are only rounding."""
        values, vectors = np.linalg.eigh(self.similarities(self.landmarks))
        real = values > 1e-11 * values[-1]
        return vectors[:, real] / np.sqrt(values[real])

    @cached_property
    def _expanded(self) -> np.ndarray:
        """-γ‖x - y‖² is (x, ‖x‖², 1) times this, so one product gives every exponent."""
        squares = np.einsum("ij,ij->i", self.landmarks, self.landmarks)
        return self.gamma * np.vstack([2 * self.landmarks.T, -np.ones(len(squares)), -squares])


def median_gamma(landmarks: np.ndarray) -> float:
    """1 / d², for the median distance d between distinct landmarks."""
    squares = squared_distances(np.unique(landmarks, axis=0))
    squares = squares[np.triu_indices(len(squares), 1)]
    if not (squares > 0).any():
        raise PcaError("the landmarks are all the same row.", "Raise --landmarks.")
    return 1 / float(np.median(squares[squares > 0]))
