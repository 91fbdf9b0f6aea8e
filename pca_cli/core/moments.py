"""Summaries of rows that merge exactly (Chan, Golub and LeVeque, 1979).

Each holds its mean as `origin + offset`. The origin is a float near the mean, subtracted before anything is
multiplied, so a large common offset costs no digits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pca_cli.core.merging import merged
from pca_cli.core.sparse import Sparse

SINGLE_ROWS = 4096  # float32 products are summed over so many rows at most


Weights = np.ndarray | None  # (n,), or None if all rows count alike


def column_sums(rows: np.ndarray, weights: Weights = None) -> np.ndarray:
    """`rows.sum(axis=0)` through BLAS, which is as quick for three columns as for a thousand."""
    return (np.ones(len(rows), rows.dtype) if weights is None else weights) @ rows


def rooted(rows: np.ndarray, weights: Weights) -> np.ndarray:
    """Rows whose plain products are the weighted ones. In place."""
    return rows if weights is None else np.multiply(rows, np.sqrt(weights)[:, None], out=rows)


@dataclass(frozen=True, eq=False)
class Mass:
    """So many rows, with the sum of their weights and of those squared."""

    count: int
    total: float
    squares: float

    @classmethod
    def of(cls, count: int, weights: Weights = None) -> Self:
        return cls(count, count, count) if weights is None else cls(count, weights.sum(), float(weights @ weights))

    def merge(self, other: Self) -> Self:
        return type(self)(self.count + other.count, self.total + other.total, self.squares + other.squares)

    @property
    def effective(self) -> float:
        """Kish's number of equal rows that would say as much."""
        return float(self.total / self.squares * self.total)

    @property
    def freedom(self) -> float:
        """What divides a sum of squares: n - 1, or as in R's cov.wt."""
        return float(self.total - self.squares / self.total)


@dataclass(frozen=True, eq=False)
class Moments:
    """Mass, mean (m,) and the sums of products about the mean (m, m) of complete rows.

    If the products were made in float32, `error` (m,) is what that did to the diagonal.
    """

    mass: Mass
    origin: np.ndarray
    offset: np.ndarray
    scatter: np.ndarray
    error: np.ndarray | None = None

    @classmethod
    def of(cls, rows: np.ndarray, weights: Weights = None) -> Self:
        rows, mass = rows.astype(np.float64, copy=False), Mass.of(len(rows), weights)
        origin = column_sums(rows, weights) / mass.total
        if weights is None and rows.size > 50_000 and (np.abs(origin) < rows[:: len(rows) // 32 + 1].std(axis=0)).all():
            products = rows.T @ rows  # near zero, centring afterwards costs under a digit, and saves a quarter
            if (mass.total * np.square(origin) <= 0.8 * products.diagonal()).all():
                return cls._about(mass, 0 * origin, mass.total * origin, products)
        centred = rows - origin
        sums, centred = column_sums(centred, weights), rooted(centred, weights)
        return cls._about(mass, origin, sums, centred.T @ centred)

    @classmethod
    def of_singles(cls, rows: np.ndarray) -> Self:
        """Twice as quick for float32 rows, with the error measured."""
        # Centring a column of mostly zeros would repeat one value, whose rounding adds up.
        sparse = (rows[:: len(rows) // 64 + 1] == 0).mean(axis=0) > 0.6
        origin = np.where(sparse, 0, column_sums(rows) / len(rows))
        centred = rows - origin
        first, *others = np.array_split(centred, -(-len(rows) // SINGLE_ROWS))
        products = (first.T @ first).astype(np.float64)
        for piece in others:
            products += piece.T @ piece
        squares = np.einsum("ij,ij->j", centred, centred, dtype=np.float64)
        error = products.diagonal() - squares
        if not (np.abs(error) <= 1e-5 * squares).all():  # beyond the range of float32
            return cls.of(rows)
        sums = centred.sum(axis=0, dtype=np.float64) if sparse.any() else column_sums(centred)
        return replace(cls._about(Mass.of(len(rows)), origin.astype(np.float64), sums, products), error=error)

    @classmethod
    def _about(cls, mass: Mass, origin: np.ndarray, sums: np.ndarray, products: np.ndarray) -> Self:
        offset = sums.astype(np.float64) / mass.total
        if (mass.total * np.square(offset) > np.finfo(sums.dtype).eps / 100 * products.diagonal()).any():
            products -= np.outer(mass.total * offset, offset)
        return cls(mass, origin, offset, products)

    def merge(self, other: Self) -> Self:
        mass = self.mass.merge(other.mass)
        step, share = (other.origin - self.origin) + (other.offset - self.offset), other.mass.total / mass.total
        scatter = np.outer(step * (self.mass.total * share), step)
        scatter += self.scatter
        scatter += other.scatter
        return type(self)(mass, self.origin, self.offset + step * share, scatter, merged(self.error, other.error))

    def recentred(self) -> Self:
        """With the origin at the mean. Until then it may be one of the rows, which a saved model must not hold."""
        return replace(self, origin=self.mean, offset=(self.origin - self.mean) + self.offset)

    def reordered(self, order: Sequence[int]) -> Self:
        """-1 stands for a column of zeros."""
        index = np.asarray(order)
        origin, offset = (np.append(each, 0)[index] for each in (self.origin, self.offset))
        error = None if self.error is None else np.append(self.error, 0)[index]
        return type(self)(self.mass, origin, offset, np.pad(self.scatter, (0, 1))[np.ix_(index, index)], error)

    def completed(self) -> "Moments":
        return self

    @property
    def mean(self) -> np.ndarray:
        return self.origin + self.offset

    @property
    def slips(self) -> np.ndarray:
        """(m,) the `error` as a share of each column's sum of squares."""
        return _over(0 * self.origin if self.error is None else self.error, self.scatter.diagonal())

    @property
    def margins(self) -> "Margins":
        squares = self.scatter.diagonal() - (0 if self.error is None else self.error)
        return Margins(self.mass, np.full(len(squares), self.mass.total), self.origin, self.offset, squares)


@dataclass(frozen=True, eq=False)
class Margins:
    """Each column's own weight, mean and sum of squares, all (m,), over the cells that are present."""

    mass: Mass
    seen: np.ndarray
    origin: np.ndarray
    offset: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray | Sparse, weights: Weights = None) -> Self:
        if isinstance(rows, Sparse):
            return cls._of_sparse(rows.astype(np.float64), weights)
        centred, _, origin, seen = _centre_present(rows, weights)
        offset, centred = _over(column_sums(centred, weights), seen), rooted(centred, weights)
        squares = np.einsum("ij,ij->j", centred, centred) - seen * np.square(offset)
        return cls(Mass.of(len(rows), weights), seen, origin, offset, squares)

    @classmethod
    def _of_sparse(cls, rows: Any, weights: Weights) -> Self:
        """Plain sums of squares lose nothing where most cells are zero. The other columns are centred first."""
        mass = Mass.of(len(rows), weights)
        mean, raw = column_sums(rows, weights) / mass.total, column_sums(np.square(rows), weights)
        offset, squares = np.zeros(len(mean)), raw - mass.total * np.square(mean)
        if len(full := np.flatnonzero(squares < 1e-3 * raw)):
            exact = cls.of(np.asarray(rows[:, full]), weights)
            mean[full], offset[full], squares[full] = exact.origin, exact.offset, exact.squares
        return cls(mass, np.full(len(mean), mass.total), mean, offset, squares)

    def merge(self, other: Self) -> Self:
        seen = self.seen + other.seen
        origin = np.where(self.seen > 0, self.origin, other.origin)
        step = (other.origin - origin) + (other.offset - self.offset)
        pull = step * _over(other.seen, seen)
        squares = self.squares + other.squares + step * pull * self.seen
        return type(self)(self.mass.merge(other.mass), seen, origin, self.offset + pull, squares)

    @property
    def count(self) -> int:
        return self.mass.count

    @property
    def mean(self) -> np.ndarray:
        return self.origin + self.offset

    @property
    def variance(self) -> np.ndarray:
        return np.maximum(self.squares, 0) / (self.mass.freedom if self.mass.freedom > 0 else 1)


@dataclass(frozen=True, eq=False)
class GappedMoments:
    """Moments of rows whose gaps will be filled with column means that are not yet known.

    With Z the rows less the origin, zero in the gaps, and P the mask of present cells, this holds
    ZᵀZ, ZᵀP and PᵀP. These give ZᵀZ about any other origin, and about the mean it is the scatter
    of the filled rows.
    """

    mass: Mass
    origin: np.ndarray
    zz: np.ndarray
    zp: np.ndarray
    pp: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, weights: Weights = None) -> Self:
        z, gaps, origin, seen = _centre_present(rows, weights)
        zp, z = np.repeat(column_sums(z, weights)[:, None], len(origin), axis=1), rooted(z, weights)
        pp = np.minimum.outer(seen, seen).astype(np.float64)
        if gaps is not None:  # only the columns with gaps differ from those of complete rows
            holed = np.flatnonzero(gaps.any(axis=0))
            p = rooted((~(gaps if len(holed) == len(origin) else gaps[:, holed])).astype(np.float64), weights)
            zp[:, holed], pp[np.ix_(holed, holed)] = z.T @ p, p.T @ p
        return cls(Mass.of(len(z), weights), origin, z.T @ z, zp, pp)

    def merge(self, other: Self) -> Self:
        ours, theirs = self.pp.diagonal(), other.pp.diagonal()
        origin = self.origin + (other.origin - self.origin) * _over(theirs, ours + theirs)
        zz, zp = map(np.add, self._moved_by(origin - self.origin), other._moved_by(origin - other.origin))
        return type(self)(self.mass.merge(other.mass), origin, zz, zp, self.pp + other.pp)

    def completed(self) -> Moments:
        offset = _over(self.zp.diagonal(), self.pp.diagonal())
        return Moments(self.mass, self.origin, offset, self._moved_by(offset)[0])

    def _moved_by(self, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        zp = self.zp - step[:, None] * self.pp
        return self.zz - zp * step - step[:, None] * self.zp.T, zp


def _centre_present(rows: np.ndarray, weights: Weights) -> tuple[np.ndarray, np.ndarray | None, np.ndarray, np.ndarray]:
    """The rows less their means and zero in the gaps; the mask of gaps, if any; the means; the weight present."""
    rows, total = rows.astype(np.float64, copy=False), Mass.of(len(rows), weights).total
    if not np.isnan(origin := column_sums(rows, weights) / total).any():
        return rows - origin, None, origin, np.full(len(origin), total)
    gaps = np.isnan(rows)
    centred, seen = np.where(gaps, 0.0, rows), total - gaps.sum(axis=0) if weights is None else weights @ ~gaps
    origin = _over(column_sums(centred, weights), seen)
    centred -= origin
    np.copyto(centred, 0.0, where=gaps)
    return centred, gaps, origin, seen


def _over(sums: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return sums / np.where(weight > 0, weight, 1)
