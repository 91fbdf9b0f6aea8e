"""The leading eigenpairs of a large covariance matrix that is known only through its products."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pca_cli.core.solvers.lanczos import Product, RoughSearch, Search
from pca_cli.core.solvers.spectrum import NEGLIGIBLE, zero_below

Wanted = Callable[[np.ndarray], int | None]

REACH = 1e-6  # rounding keeps eigenvalues below this share of the largest from meeting the tolerance
MOST_STEPS = 400


@dataclass(frozen=True, eq=False)
class Operator:
    size: int
    product: Product
    rough: Callable[[np.ndarray], np.ndarray | None] | None = None  # the matrix in float32, less some eigenvectors
    thrifty: bool = False


@dataclass(frozen=True, eq=False)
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


def leading(operator: Operator, wanted: Wanted, least: float, noise: float) -> Leading | None:
    """Iterate until the first `wanted(estimates)` pairs have converged and add up to `least`.

    Fewer come back if the rest is rounding `noise`, and None if `wanted` gives up or the iteration stalls.
    Pairs that dwarf the rest are found first and projected out, so that columns of very different size
    cost no accuracy. Where the rest is so flat that it would take many passes, the rough matrix stands in.
    """
    size, product, roughly = operator.size, operator.product, operator.rough
    values, search = np.empty(0), Search(product, np.empty((0, size)), operator.thrifty)
    if (left := wanted(values)) is None:
        return None
    for _ in range(MOST_STEPS):
        estimates = search.step(left)
        if len(values) and estimates[0] < zero_below(values[0], 1e-22, noise):
            return Leading(values, search.locked, np.empty(0), 0.0)
        if (k := wanted(np.concatenate([values, estimates]))) is None:
            return None
        steady, left = k - len(values) == left, max(k - len(values), 1)
        near = min(left, int((estimates > REACH * estimates[0]).sum()))
        settled, estimates = search.settled(left, near), search.estimates
        if settled < near or len(estimates) < min(left, size - len(values)):
            price = 8 + size / (8 * len(search.residuals) + 80)  # of the rough matrix and a search in it, in passes
            if roughly and steady and search.steps_left() > price:
                matrix, roughly = roughly(locked := search.leaders(settled)), None
                if matrix is not None:
                    values, search = np.append(values, estimates[:settled]), RoughSearch(product, locked, matrix)
                    left -= settled
        elif search.may_miss_copies(left, near):
            return leading(replace(operator, rough=None, thrifty=False), wanted, least, noise)
        elif near < left:
            values, left = np.append(values, estimates[:near]), left - near
            search = Search(product, search.leaders(near), operator.thrifty)
        elif values.sum() + estimates[:near].sum() >= least:
            return _found(search, values, near)
    return None


def _found(search: Search, locked_values: np.ndarray, count: int) -> Leading:
    following = search.estimates[count : search.followed]
    following = following[following > NEGLIGIBLE * search.estimates[0]]
    vectors = np.vstack([search.locked, search.mix[:count] @ search.basis])
    values = np.append(locked_values, search.estimates[:count])
    return Leading(values, vectors, following, search.squares_beyond(count) if len(following) else 0.0)
