"""The leading eigenpairs of a large covariance matrix that is known only through its products.

Block Lanczos with full reorthogonalisation and thick restarts (Saad, 2011, chapters 6 and 8).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Operator = Callable[[np.ndarray], np.ndarray]

TOLERANCE = 1e-8  # of each residual, relative to its eigenvalue
REACH = 1e-6  # rounding keeps eigenvalues below this share of the largest from meeting the tolerance
MOST_STEPS = 400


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
    return max(320, 6 * _block_width(k))


def leading(apply: Operator, size: int, wanted: Callable[[np.ndarray], int | None], least: float) -> Leading | None:
    """Iterate until the first `wanted(estimates)` pairs have converged and add up to `least`.

    Fewer come back if the rank is less, and None if `wanted` gives up or the iteration stalls. Pairs that
    dwarf the rest are found first and projected out, so that columns of very different size cost no accuracy.
    """
    rng = np.random.default_rng(0)
    values, found = np.empty(0), np.empty((size, 0))
    basis = images = np.empty((size, 0))
    k = wanted(values)
    fresh = np.empty((size, 0))
    for _ in range(MOST_STEPS):
        if k is None:
            return None
        if not fresh.size:
            fresh = rng.standard_normal((size, _block_width(k - len(values))))
        fresh = _orthonormal(fresh, found, basis)
        basis, images = np.hstack([basis, fresh]), np.hstack([images, _without(apply(fresh), found)])
        estimates, mix = np.linalg.eigh(basis.T @ images)
        estimates, mix = estimates[::-1], mix[:, ::-1]
        if len(values) and estimates[0] < 1e-22 * values[0]:
            return Leading(values, found.T, np.empty(0), 0.0)
        if (k := wanted(np.concatenate([values, estimates]))) is None:
            return None
        left = max(k - len(values), 1)
        width = min(_block_width(left), len(estimates))
        vectors, moved = basis @ mix[:, :width], images @ mix[:, :width]
        fresh = moved - vectors * estimates[:width]
        settled = np.linalg.norm(fresh, axis=0) <= TOLERANCE * estimates[:width]
        near = min(left, int((estimates > REACH * estimates[0]).sum()))
        converged = near <= width and settled[:near].all()
        if converged and near == left and values.sum() + estimates[:near].sum() >= least:
            values = np.concatenate([values, estimates[:near]])
            rest = _squares_beyond(apply, np.hstack([found, basis]), rng)
            rest += float(np.square(images @ mix[:, near:]).sum() + np.square(values[k:]).sum())
            following = np.concatenate([values[k:], estimates[near:width]])
            following = following[following > 1e-13 * estimates[0]]
            return Leading(
                values[:k], np.hstack([found, vectors[:, :near]]).T[:k], following, rest * bool(len(following))
            )
        if converged and near < left:
            # The images are one power step nearer, which matters once they are projected out.
            values = np.concatenate([values, estimates[:near]])
            found = np.hstack([found, _orthonormal(moved[:, :near], found)])
            basis = images = fresh = np.empty((size, 0))
            continue
        fresh = fresh[:, ~settled]
        if (short := _block_width(left) - width) > 0:
            fresh = np.hstack([fresh, rng.standard_normal((size, short))])
        if basis.shape[1] + fresh.shape[1] > basis_limit(k):
            kept = mix[:, : basis_limit(k) // 2]
            basis, images = basis @ kept, images @ kept
    return None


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


def _squares_beyond(apply: Operator, basis: np.ndarray, rng: np.random.Generator) -> float:
    """Hutchinson's estimate of ‖A(I - BBᵀ)‖², which is steady because B holds A's strong directions."""
    probes = _without(rng.standard_normal((len(basis), 8)), basis)
    return float(np.square(apply(probes)).sum() / probes.shape[1])
