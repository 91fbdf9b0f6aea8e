"""Block Lanczos with full reorthogonalisation and thick restarts. Vectors are rows."""

from collections.abc import Callable

import numpy as np

from pca_cli.core.solvers.spectrum import correlation_axes

Product = Callable[[np.ndarray], np.ndarray]  # of (j, p) vectors with a symmetric matrix

TOLERANCE = 1e-8  # of each residual, relative to its eigenvalue
SMALLEST_BASIS, MOST_CORRECTIONS = 320, 6


def basis_limit(k: int) -> int:
    """The most vectors that the search for k eigenpairs holds."""
    return max(SMALLEST_BASIS, 6 * _followed(k))


class Search:
    """A growing basis at right angles to the `locked` eigenvectors, and the estimates that it gives.

    If `thrifty`, each vector costs more than a product does, so the blocks are narrow, and there are more of them.
    """

    narrow = 12

    def __init__(self, product: Product, locked: np.ndarray, thrifty: bool = False) -> None:
        self.product, self.locked, self.thrifty = product, locked, thrifty
        self.rng, self.room = np.random.default_rng(len(locked)), np.empty((2, 0, locked.shape[1]))  # basis and images
        self.residuals, self.projected = self.room[0], np.empty((0, 0))
        self.estimates, self.mix, self.followed, self.width = np.empty(0), np.empty((0, 0)), 0, 0
        self.trail: list[float] = []  # the worst residual after each step

    @property
    def basis(self) -> np.ndarray:
        return self.room[0, : len(self.projected)]

    @property
    def images(self) -> np.ndarray:
        return self.room[1, : len(self.projected)]

    def step(self, k: int) -> np.ndarray:
        """Add the residuals that are not yet small, and random directions if the block is to widen."""
        width, depth = self._blocks(k)
        short = width - max(self.width, len(self.residuals)) if len(self.residuals) else width
        residuals = self.residuals if len(self.residuals) <= width else _main_directions(self.residuals, width)
        fresh = np.vstack([residuals, self.rng.standard_normal((max(short, 0), self.room.shape[2]))])
        self.width, limit = width, max(basis_limit(k), self.room.shape[1])
        if len(self.basis) + depth * len(fresh) > limit:
            self._restart(limit // 2)
        if limit > self.room.shape[1]:
            held, self.room = self.room[:, : len(self.basis)], np.empty((2, limit, self.room.shape[2]))
            self.room[:, : held.shape[1]] = held
        for _ in range(depth):
            fresh = self._add(_orthonormal(fresh, self.locked, self.basis))
        return self._solve()

    def settled(self, k: int, wanted: int) -> int:
        """Follow the pairs that a search for k needs, and count how many in a row have converged."""
        residuals, sizes = self._residuals(k)
        small = sizes <= TOLERANCE * self.estimates[: len(sizes)]
        self.residuals, self.followed = residuals[~small], len(sizes)
        self.trail.append(float((sizes[:wanted] / self.estimates[:wanted]).max(initial=0)))
        return int(np.cumprod(small).sum())

    def steps_left(self) -> float:
        """At the pace of the last two, once the first few have shown it."""
        if len(self.trail) < 4 or self.trail[-1] <= TOLERANCE:
            return 0
        return 2 * np.log(self.trail[-1] / TOLERANCE) / max(np.log(self.trail[-3] / self.trail[-1]), 1e-3)

    def may_miss_copies(self, k: int, count: int) -> bool:
        """A block finds no more copies of a value than its width."""
        width, first = self._width(k), self.estimates[:count]
        return count >= width and bool((first[width - 1 :] > (1 - 1e-4) * first[: count - width + 1]).any())

    def leaders(self, count: int) -> np.ndarray:
        """The locked vectors, and the first pairs', whose images are one power step nearer than they are."""
        more = [_orthonormal(self.mix[:count] @ self.images, self.locked)] if count else []
        return np.vstack([self.locked, *more])

    def squares_beyond(self, count: int) -> float:
        """Of the eigenvalues after the first. Hutchinson's estimate is steady, as the basis holds the strong ones."""
        probes = _without(_without(self.rng.standard_normal((8, self.room.shape[2])), self.locked), self.basis)
        return float(np.square(self._images_of(probes)).sum() / 8 + np.square(self.mix[count:] @ self.images).sum())

    def _width(self, k: int) -> int:
        return min(_followed(k), max(self.narrow, k // 4)) if self.thrifty else _followed(k)

    def _blocks(self, k: int) -> tuple[int, int]:
        """How wide they are, and how many make a step."""
        return self._width(k), 1

    def _images_of(self, vectors: np.ndarray) -> np.ndarray:
        return _without(self.product(vectors), self.locked)

    def _add(self, fresh: np.ndarray) -> np.ndarray:
        new = slice(len(self.basis), len(self.basis) + len(fresh))
        self.room[0, new], self.room[1, new] = fresh, self._images_of(fresh)
        self.projected = np.pad(self.projected, (0, len(fresh)))
        self.projected[new] = fresh @ self.images.T  # the lower triangle is all that is read
        return self.room[1, new]

    def _solve(self) -> np.ndarray:
        estimates, mix = np.linalg.eigh(self.projected)
        self.estimates, self.mix = estimates[::-1], np.ascontiguousarray(mix.T[::-1])
        return self.estimates

    def _residuals(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        mix = self.mix[: _followed(k)]
        residuals = mix @ self.images - (mix * self.estimates[: len(mix), None]) @ self.basis
        return residuals, np.sqrt(np.einsum("ij,ij->i", residuals, residuals))

    def _restart(self, count: int) -> None:
        """Make the first estimated eigenvectors the basis."""
        best = self.mix[:count]
        self.room[:, : len(best)] = best @ self.room[:, : len(self.basis)]
        self.projected = np.diag(self.estimates[: len(best)])


class RoughSearch(Search):
    """It steps in a float32 `matrix`. Nothing counts as settled until true products have confirmed it."""

    narrow = 16

    def __init__(self, product: Product, locked: np.ndarray, matrix: np.ndarray) -> None:
        super().__init__(product, locked, thrifty=True)
        self.matrix, self.corrections = matrix, 0

    def settled(self, k: int, wanted: int) -> int:
        if self.corrections < MOST_CORRECTIONS:
            residuals, sizes = (each[:wanted] for each in self._residuals(k))
            rounding = np.linalg.norm(residuals @ self.basis.T, axis=1)  # a true residual is at right angles to it
            if (sizes <= np.maximum(TOLERANCE * self.estimates[:wanted], 8 * rounding)).all():
                self._correct(_followed(k))
        return super().settled(k, wanted)

    def _blocks(self, k: int) -> tuple[int, int]:
        """Products are cheap beside solving for the estimates. A correction leaves residuals in every direction."""
        if self.corrections:
            return _followed(k), 1 + (self.corrections < MOST_CORRECTIONS)
        return self._width(k), 4

    def _images_of(self, vectors: np.ndarray) -> np.ndarray:
        if self.corrections >= MOST_CORRECTIONS:
            return super()._images_of(vectors)
        return _without(vectors.astype(np.float32) @ self.matrix, self.locked)

    def _correct(self, count: int) -> None:
        """Give the first pairs their true images. After too many tries, go on from those alone, with true products."""
        self.corrections += 1
        self._restart(len(self.basis) if self.corrections < MOST_CORRECTIONS else count)
        self.images[:count] = super()._images_of(self.basis[:count])
        self.projected[:, :count] = self.basis @ self.images[:count].T
        self._solve()


def _followed(k: int) -> int:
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
