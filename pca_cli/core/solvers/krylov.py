"""The leading eigenpairs of a large covariance matrix that is known only through its products.

Block Lanczos with full reorthogonalisation and thick restarts. Where the spectrum is so flat that it would take many
passes, the search goes on in a float32 copy of the matrix, and true products correct it until they confirm it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pca_cli.core.solvers.spectrum import NEGLIGIBLE, correlation_axes, zero_below

Wanted = Callable[[np.ndarray], int | None]

TOLERANCE = 1e-8  # of each residual, relative to its eigenvalue
REACH = 1e-6  # rounding keeps eigenvalues below this share of the largest from meeting the tolerance
MOST_STEPS, SMALLEST_BASIS, NARROW = 400, 320, 12
MOST_CORRECTIONS = 6


@dataclass(frozen=True)
class Operator:
    size: int
    apply: Callable[[np.ndarray], np.ndarray]  # to (size, j) vectors
    rough: Callable[[np.ndarray], np.ndarray | None] | None = None  # the matrix in float32, less some eigenvectors
    thrifty: bool = False  # each vector costs more than a pass does, so blocks are narrow, and there are more of them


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


def leading(operator: Operator, wanted: Wanted, least: float, noise: float) -> Leading | None:
    """Iterate until the first `wanted(estimates)` pairs have converged and add up to `least`.

    Fewer come back if the rest is rounding `noise`, and None if `wanted` gives up or the iteration stalls.
    Pairs that dwarf the rest are found first and projected out, so that columns of very different size
    cost no accuracy.
    """
    size = operator.size
    values, search = np.empty(0), _Search(operator.apply, np.empty((0, size)))
    if (left := wanted(values)) is None:
        return None
    for _ in range(MOST_STEPS):
        estimates = search.step(_block_width(left), most := max(NARROW, left // 4) if operator.thrifty else size)
        if len(values) and estimates[0] < zero_below(values[0], 1e-22, noise):
            return Leading(values, search.locked, np.empty(0), 0.0)
        if (k := wanted(np.concatenate([values, estimates]))) is None:
            return None
        steady, left = k - len(values) == left, max(k - len(values), 1)
        near = min(left, int((estimates > REACH * estimates[0]).sum()))
        settled = search.settled(_block_width(left), near)
        if settled < near or len(estimates) < min(left, size - len(values)):
            if operator.rough and steady and search.steps_left() > 8 + size / (8 * len(search.residuals) + 80):
                rough, operator = operator.rough(search.leaders(settled)), replace(operator, rough=None)
                if rough is not None:
                    values, search = np.concatenate([values, estimates[:settled]]), search.deflated(settled, rough)
                    left -= settled
            continue
        if near >= most and (estimates[most - 1 : near] > (1 - 1e-4) * estimates[: near - most + 1]).any():
            # A block finds no more copies of a value than its width.
            return leading(replace(operator, thrifty=False), wanted, least, noise)
        if near < left:
            values, search = np.concatenate([values, search.estimates[:near]]), search.deflated(near)
            left -= near
        elif values.sum() + search.estimates[:near].sum() >= least:
            return search.result(values, near)
    return None


class _Search:
    """A growing basis of rows at right angles to the `locked` eigenvectors, and the estimates that it gives."""

    def __init__(self, apply: Callable[[np.ndarray], np.ndarray], locked: np.ndarray, rough: np.ndarray | None = None):
        self.apply, self.locked, self.rough, self.rng = apply, locked, rough, np.random.default_rng(len(locked))
        self.room = np.empty((2, 0, locked.shape[1]))  # for the basis and its images
        self.residuals, self.projected = self.room[0], np.empty((0, 0))
        self.estimates, self.mix, self.followed, self.width = np.empty(0), np.empty((0, 0)), 0, 0
        self.trail, self.corrections = list[float](), 0  # the worst residual after each step

    @property
    def basis(self) -> np.ndarray:
        return self.room[0, : len(self.projected)]

    @property
    def images(self) -> np.ndarray:
        return self.room[1, : len(self.projected)]

    def step(self, width: int, most: int) -> np.ndarray:
        """Add at `most` so many residuals that are not yet small, and random directions if the block is to widen."""
        short = min(width, most) - self.width if len(self.residuals) else min(width, most)
        residuals = self.residuals if len(self.residuals) <= most else _main_directions(self.residuals, most)
        fresh = np.vstack([residuals, self.rng.standard_normal((max(short, 0), self.room.shape[2]))])
        self.width, limit = min(width, most), max(SMALLEST_BASIS, 6 * width, self.room.shape[1])
        if len(self.basis) + len(fresh) > limit:
            self._restart(limit // 2)
        if limit > self.room.shape[1]:
            held, self.room = self.room[:, : len(self.basis)], np.empty((2, limit, self.room.shape[2]))
            self.room[:, : held.shape[1]] = held
        fresh = _orthonormal(fresh, self.locked, self.basis)
        new = slice(len(self.basis), len(self.basis) + len(fresh))
        images = self.apply(fresh.T).T if self.rough is None else fresh.astype(np.float32) @ self.rough
        self.room[0, new], self.room[1, new] = fresh, _without(images, self.locked)
        self.projected = np.pad(self.projected, (0, len(fresh)))
        self.projected[new] = fresh @ self.images.T  # the lower triangle is all that is read; older images are truer
        return self._solve()

    def settled(self, width: int, wanted: int) -> int:
        """Follow the first `width` pairs from now on, and count how many in a row have converged."""
        residuals, sizes = self._residuals(width)
        small = sizes <= TOLERANCE * self.estimates[:width]
        if self.rough is not None:
            # A residual is at right angles to the basis, but for the rounding that it cannot fall below.
            rounding = np.linalg.norm(residuals[:wanted] @ self.basis.T, axis=1)
            if (small[:wanted] | (sizes[:wanted] < 8 * rounding)).all():
                self._correct(width)
                residuals, sizes = self._residuals(width)
            small = sizes <= TOLERANCE * self.estimates[:width]
        self.residuals, self.followed = residuals[~small], len(sizes)
        self.trail.append(float((sizes / self.estimates[:width])[:wanted].max(initial=0)))
        return int(np.cumprod(small).sum())

    def steps_left(self) -> float:
        """At the pace of the last two, once the first few have shown it."""
        if len(self.trail) < 4 or self.trail[-1] <= TOLERANCE:
            return 0
        return 2 * np.log(self.trail[-1] / TOLERANCE) / max(np.log(self.trail[-3] / self.trail[-1]), 1e-3)

    def leaders(self, count: int) -> np.ndarray:
        """The locked vectors and the first pairs', whose images are one power step nearer than they are."""
        more = [_orthonormal(self.mix[:count] @ self.images, self.locked)] if count else []
        return np.vstack([self.locked, *more])

    def deflated(self, count: int, rough: np.ndarray | None = None) -> "_Search":
        return _Search(self.apply, self.leaders(count), rough)

    def result(self, locked_values: np.ndarray, count: int) -> Leading:
        following = self.estimates[count : self.followed]
        following = following[following > NEGLIGIBLE * self.estimates[0]]
        # Hutchinson's estimate of what the basis misses is steady, as the basis holds the strong directions.
        probes = _without(_without(self.rng.standard_normal((8, self.room.shape[2])), self.locked), self.basis)
        squares = np.square(self.apply(probes.T)).sum() / 8 + np.square(self.mix[count:] @ self.images).sum()
        vectors = np.vstack([self.locked, self.mix[:count] @ self.basis])
        values = np.concatenate([locked_values, self.estimates[:count]])
        return Leading(values, vectors, following, float(squares) if len(following) else 0.0)

    def _solve(self) -> np.ndarray:
        estimates, mix = np.linalg.eigh(self.projected)
        self.estimates, self.mix = estimates[::-1], np.ascontiguousarray(mix.T[::-1])
        return self.estimates

    def _residuals(self, width: int) -> tuple[np.ndarray, np.ndarray]:
        mix = self.mix[:width]
        residuals = mix @ self.images - (mix * self.estimates[:width, None]) @ self.basis
        return residuals, np.sqrt(np.einsum("ij,ij->i", residuals, residuals))

    def _restart(self, count: int) -> None:
        """Make the first estimated eigenvectors the basis."""
        best = self.mix[:count]
        self.room[:, : len(best)] = best @ self.room[:, : len(self.basis)]
        self.projected = np.diag(self.estimates[: len(best)])

    def _correct(self, width: int) -> None:
        """Give the first pairs their true images. If that is needed again and again, do without the rough matrix."""
        self.corrections += 1
        self.rough = self.rough if self.corrections < MOST_CORRECTIONS else None
        self._restart(width if self.rough is None else len(self.basis))
        self.images[:width] = _without(self.apply(self.basis[:width].T).T, self.locked)
        self.projected[:, :width] = self.basis @ self.images[:width].T
        self._solve()


def _block_width(k: int) -> int:
    return k + max(6, k // 4)


def _without(vectors: np.ndarray, basis: np.ndarray) -> np.ndarray:
    return vectors - (vectors @ basis.T) @ basis if len(basis) else vectors


def _main_directions(vectors: np.ndarray, count: int) -> np.ndarray:
    """The residuals of a block method all lie within as many directions as the block has."""
    return np.linalg.eigh(vectors @ vectors.T)[1].T[-count:] @ vectors


def _orthonormal(vectors: np.ndarray, *bases: np.ndarray) -> np.ndarray:
    for _ in range(2):  # once is not enough for vectors that nearly lie in a basis
        for basis in bases:
            vectors = _without(vectors, basis)
        sizes, values, axes = correlation_axes(vectors @ vectors.T)
        if values[0] > 1e-10:  # several times as quick as Householder's way
            vectors = (axes * values**-0.5 @ axes.T / sizes) @ vectors
        else:
            vectors = np.linalg.qr(vectors.T)[0].T
    return vectors
