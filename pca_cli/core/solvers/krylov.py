"""The leading eigenpairs of a large covariance matrix that is known only through its products.

Block Lanczos with full reorthogonalisation and thick restarts.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pca_cli.core.solvers.spectrum import NEGLIGIBLE, zero_below

Operator = Callable[[np.ndarray], np.ndarray]
Wanted = Callable[[np.ndarray], int | None]

TOLERANCE = 1e-8  # of each residual, relative to its eigenvalue
REACH = 1e-6  # rounding keeps eigenvalues below this share of the largest from meeting the tolerance
MOST_STEPS, SMALLEST_BASIS = 400, 320


@dataclass(frozen=True)
class Leading:
    """Falling `values` (k,) and unit `vectors` (k, p); estimates of the next values; all others' sum of squares."""

    values: np.ndarray
    vectors: np.ndarray
    following: np.ndarray
    other_squares: float

    def rest(self, trace: float) -> np.ndarray:
        """A stand-in for the other eigenvalues: the estimates, then a level run with the right sum and squares."""
        total = trace - self.values.sum() - self.following.sum()
        squares = self.other_squares - self.following @ self.following
        if min(total, squares) <= 0:
            return self.following
        count = int(np.clip(total**2 / squares, 1, self.vectors.shape[1]))
        return np.concatenate([self.following, np.full(count, total / count)])


def basis_limit(k: int) -> int:
    """The most vectors that the search for k eigenpairs holds."""
    return max(SMALLEST_BASIS, 6 * _block_width(k))


def leading(apply: Operator, size: int, wanted: Wanted, least: float, noise: float) -> Leading | None:
    """Iterate until the first `wanted(estimates)` pairs have converged and add up to `least`.

    Fewer come back if the rest is rounding `noise`, and None if `wanted` gives up or the iteration stalls.
    Pairs that dwarf the rest are found first and projected out, so that columns of very different size
    cost no accuracy.
    """
    values, search = np.empty(0), _Search(apply, np.empty((size, 0)))
    if (left := wanted(values)) is None:
        return None
    for _ in range(MOST_STEPS):
        estimates = search.step(_block_width(left))
        if len(values) and estimates[0] < zero_below(values[0], 1e-22, noise):
            return Leading(values, search.locked.T, np.empty(0), 0.0)
        if (k := wanted(np.concatenate([values, estimates]))) is None:
            return None
        left = max(k - len(values), 1)
        near = min(left, int((estimates > REACH * estimates[0]).sum()))
        if search.settled(_block_width(left)) < near:
            continue
        if near < left:
            values, search = np.concatenate([values, estimates[:near]]), search.deflated(near)
            left -= near
        elif values.sum() + estimates[:near].sum() >= least:
            return search.result(values, near)
    return None


class _Search:
    """A growing basis at right angles to the `locked` eigenvectors, and the estimates that it gives."""

    def __init__(self, apply: Operator, locked: np.ndarray) -> None:
        self.apply, self.locked, self.rng = apply, locked, np.random.default_rng(locked.shape[1])
        self.basis = self.images = self.residuals = np.empty((len(locked), 0))
        self.estimates, self.mix, self.followed = np.empty(0), np.empty((0, 0)), 0

    def step(self, width: int) -> np.ndarray:
        """Add the residuals that are not yet small, and random directions if the block is to widen."""
        short = width - self.followed if self.residuals.size else width
        fresh = np.hstack([self.residuals, self.rng.standard_normal((len(self.basis), max(short, 0)))])
        if self.basis.shape[1] + fresh.shape[1] > (limit := max(SMALLEST_BASIS, 6 * width)):
            best = self.mix[:, : limit // 2]
            self.basis, self.images = self.basis @ best, self.images @ best
        fresh = _orthonormal(fresh, self.locked, self.basis)
        self.basis = np.hstack([self.basis, fresh])
        self.images = np.hstack([self.images, _without(self.apply(fresh), self.locked)])
        estimates, mix = np.linalg.eigh(self.basis.T @ self.images)
        self.estimates, self.mix = estimates[::-1], mix[:, ::-1]
        return self.estimates

    def settled(self, width: int) -> int:
        """Follow the first `width` pairs from now on, and count how many in a row have converged."""
        mix, estimates = self.mix[:, :width], self.estimates[:width]
        residuals = self.images @ mix - self.basis @ (mix * estimates)
        small = np.linalg.norm(residuals, axis=0) <= TOLERANCE * estimates
        self.residuals, self.followed = residuals[:, ~small], len(estimates)
        return int(np.cumprod(small).sum())

    def deflated(self, count: int) -> "_Search":
        """A new search beyond the first pairs. Their images are one power step nearer than they are."""
        vectors = _orthonormal(self.images @ self.mix[:, :count], self.locked)
        return _Search(self.apply, np.hstack([self.locked, vectors]))

    def result(self, locked_values: np.ndarray, count: int) -> Leading:
        following = self.estimates[count : self.followed]
        following = following[following > NEGLIGIBLE * self.estimates[0]]
        # Hutchinson's estimate of what the basis misses is steady, as the basis holds the strong directions.
        probes = _without(self.rng.standard_normal((len(self.basis), 8)), np.hstack([self.locked, self.basis]))
        squares = np.square(self.apply(probes)).sum() / 8 + np.square(self.images @ self.mix[:, count:]).sum()
        vectors = np.hstack([self.locked, self.basis @ self.mix[:, :count]]).T
        values = np.concatenate([locked_values, self.estimates[:count]])
        return Leading(values, vectors, following, float(squares) if len(following) else 0.0)


def _block_width(k: int) -> int:
    return k + max(6, k // 4)


def _without(vectors: np.ndarray, basis: np.ndarray) -> np.ndarray:
    return vectors - basis @ (basis.T @ vectors)


def _orthonormal(vectors: np.ndarray, *bases: np.ndarray) -> np.ndarray:
    for _ in range(2):  # once is not enough for vectors that nearly lie in a basis
        for basis in bases:
            vectors = _without(vectors, basis)
        vectors = np.linalg.qr(vectors)[0]
    return vectors
