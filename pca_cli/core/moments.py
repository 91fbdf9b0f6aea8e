"""Summaries of rows that merge exactly (Chan, Golub and LeVeque, 1979).

Each holds its mean as `origin + offset`. The origin is a float near the mean, subtracted before anything is
multiplied, so a large common offset costs no digits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pca_cli.core.merging import merged

SINGLE_ROWS = 4096  # float32 products are summed over so many rows at most


def column_sums(rows: np.ndarray) -> np.ndarray:
    """`rows.sum(axis=0)` through BLAS, which is as quick for three columns as for a thousand."""
    return np.ones(len(rows), rows.dtype) @ rows


@dataclass(frozen=True)
class Moments:
    """Count, mean (m,) and the sums of products about the mean (m, m) of complete rows.

    If the products were made in float32, `error` (m,) is what that did to the diagonal.
    """

    count: int
    origin: np.ndarray
    offset: np.ndarray
    scatter: np.ndarray
    error: np.ndarray | None = None

    @classmethod
    def of(cls, rows: np.ndarray) -> Self:
        rows = rows.astype(np.float64, copy=False)
        origin = column_sums(rows) / len(rows)
        centred = rows - origin
        return cls._about(len(rows), origin, column_sums(centred), centred.T @ centred)

    @classmethod
    def of_singles(cls, rows: np.ndarray) -> Self:
        """Twice as quick for float32 rows, with the error measured."""
        origin = column_sums(rows) / len(rows)
        centred = rows - origin
        first, *others = np.array_split(centred, -(-len(rows) // SINGLE_ROWS))
        products = (first.T @ first).astype(np.float64)
        for piece in others:
            products += piece.T @ piece
        squares = np.einsum("ij,ij->j", centred, centred, dtype=np.float64)
        error = products.diagonal() - squares
        if not (np.abs(error) <= 1e-5 * squares).all():  # beyond the range of float32
            return cls.of(rows)
        return replace(cls._about(len(rows), origin.astype(np.float64), column_sums(centred), products), error=error)

    @classmethod
    def _about(cls, count: int, origin: np.ndarray, sums: np.ndarray, products: np.ndarray) -> Self:
        offset = sums.astype(np.float64) / count
        if (count * np.square(offset) > np.finfo(sums.dtype).eps / 100 * products.diagonal()).any():
            products -= np.outer(count * offset, offset)
        return cls(count, origin, offset, products)

    def merge(self, other: Self) -> Self:
        count = self.count + other.count
        step = (other.origin - self.origin) + (other.offset - self.offset)
        scatter = np.outer(step * (self.count * other.count / count), step)
        scatter += self.scatter
        scatter += other.scatter
        offset = self.offset + step * (other.count / count)
        return type(self)(count, self.origin, offset, scatter, merged(self.error, other.error))

    def recentred(self) -> Self:
        """With the origin at the mean. Until then it may be one of the rows, which a saved model must not hold."""
        return replace(self, origin=self.mean, offset=(self.origin - self.mean) + self.offset)

    def reordered(self, order: Sequence[int]) -> Self:
        index = np.asarray(order)
        error = None if self.error is None else self.error[index]
        return type(self)(self.count, self.origin[index], self.offset[index], self.scatter[np.ix_(index, index)], error)

    def completed(self) -> "Moments":
        return self

    @property
    def mean(self) -> np.ndarray:
        return self.origin + self.offset

    @property
    def precision(self) -> float:
        """How far an entry may be off, as a share of the product of its two columns' sizes.

        The entries' errors are unrelated, and the diagonal's are the largest. The factor covers the worst of a
        thousand eigenvalues.
        """
        if self.error is None:
            return 0.0
        squares = self.scatter.diagonal()
        return 2.5 * float(np.sqrt(np.mean(np.square(self.error[squares > 0] / squares[squares > 0]))))

    @property
    def margins(self) -> "Margins":
        squares = self.scatter.diagonal() - (0 if self.error is None else self.error)
        return Margins(self.count, np.full(len(squares), self.count), self.origin, self.offset, squares)


@dataclass(frozen=True)
class Margins:
    """Each column's own count, mean and sum of squares, all (m,), over the cells that are present."""

    count: int
    seen: np.ndarray
    origin: np.ndarray
    offset: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> Self:
        centred, _, origin, seen = _centre_present(rows)
        offset = column_sums(centred) / np.maximum(seen, 1)
        return cls(len(rows), seen, origin, offset, np.einsum("ij,ij->j", centred, centred) - seen * np.square(offset))

    def merge(self, other: Self) -> Self:
        seen = self.seen + other.seen
        origin = np.where(self.seen > 0, self.origin, other.origin)
        step = (other.origin - origin) + (other.offset - self.offset)
        pull = step * other.seen / np.maximum(seen, 1)
        squares = self.squares + other.squares + step * pull * self.seen
        return type(self)(self.count + other.count, seen, origin, self.offset + pull, squares)

    @property
    def mean(self) -> np.ndarray:
        return self.origin + self.offset

    @property
    def variance(self) -> np.ndarray:
        return np.maximum(self.squares, 0) / max(self.count - 1, 1)


@dataclass(frozen=True)
class GappedMoments:
    """Moments of rows whose gaps will be filled with column means that are not yet known.

    With Z the rows less the origin, zero in the gaps, and P the mask of present cells, this holds
    ZᵀZ, ZᵀP and PᵀP. These give ZᵀZ about any other origin, and about the mean it is the scatter
    of the filled rows.
    """

    count: int
    origin: np.ndarray
    zz: np.ndarray
    zp: np.ndarray
    pp: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> Self:
        z, gaps, origin, seen = _centre_present(rows)
        zp = np.repeat(column_sums(z)[:, None], len(origin), axis=1)
        pp = np.minimum.outer(seen, seen).astype(np.float64)
        if gaps is not None:  # only the columns with gaps differ from those of complete rows
            holed = np.flatnonzero(seen < len(z))
            p = (~(gaps if len(holed) == len(origin) else gaps[:, holed])).astype(np.float64)
            zp[:, holed], pp[np.ix_(holed, holed)] = z.T @ p, p.T @ p
        return cls(len(z), origin, z.T @ z, zp, pp)

    def merge(self, other: Self) -> Self:
        ours, theirs = self.pp.diagonal(), other.pp.diagonal()
        origin = self.origin + (other.origin - self.origin) * (theirs / np.maximum(ours + theirs, 1))
        zz, zp = map(np.add, self._moved_by(origin - self.origin), other._moved_by(origin - other.origin))
        return type(self)(self.count + other.count, origin, zz, zp, self.pp + other.pp)

    def completed(self) -> Moments:
        offset = self.zp.diagonal() / np.maximum(self.pp.diagonal(), 1)
        return Moments(self.count, self.origin, offset, self._moved_by(offset)[0])

    def _moved_by(self, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        zp = self.zp - step[:, None] * self.pp
        return self.zz - zp * step - step[:, None] * self.zp.T, zp


def _centre_present(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None, np.ndarray, np.ndarray]:
    """The rows less their means and zero in the gaps; the mask of gaps, if any; the means; the cells present."""
    rows = rows.astype(np.float64, copy=False)
    if not np.isnan(origin := column_sums(rows) / len(rows)).any():
        return rows - origin, None, origin, np.full(len(origin), len(rows))
    gaps = np.isnan(rows)
    centred, seen = np.where(gaps, 0.0, rows), len(rows) - gaps.sum(axis=0)
    origin = column_sums(centred) / np.maximum(seen, 1)
    centred -= origin
    np.copyto(centred, 0.0, where=gaps)
    return centred, gaps, origin, seen
