"""Summaries of rows that merge exactly (Chan, Golub and LeVeque, 1979).

Each holds its mean as `origin + offset`. The origin is a float near the data, subtracted before
anything is multiplied, so a large common offset costs no digits and a constant column has a
scatter of exactly zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pca_cli.core.prepare import shifted


def column_sums(rows: np.ndarray) -> np.ndarray:
    """`rows.sum(axis=0)` through BLAS, which is as quick for three columns as for a thousand."""
    return np.ones(len(rows)) @ rows


@dataclass(frozen=True)
class Moments:
    """Count, mean (m,) and the sums of products about the mean (m, m) of complete rows."""

    count: int
    origin: np.ndarray
    offset: np.ndarray
    scatter: np.ndarray

    @classmethod
    def of(cls, parts: Sequence[np.ndarray]) -> Self:
        """Summarise the rows of all `parts`, none of which is empty."""
        first, count = parts[0], sum(map(len, parts))
        origin = first[0] + (first[:: max(1, len(first) // 32)] - first[0]).mean(axis=0)
        centred = shifted(parts, origin)
        offset = column_sums(centred) / count
        scatter = centred.T @ centred
        scatter -= np.outer(count * offset, offset)
        return cls(count, origin, offset, scatter)

    def merge(self, other: Self) -> Self:
        count = self.count + other.count
        step = (other.origin - self.origin) + (other.offset - self.offset)
        scatter = np.outer(step * (self.count * other.count / count), step)
        scatter += self.scatter
        scatter += other.scatter
        return type(self)(count, self.origin, self.offset + step * (other.count / count), scatter)

    def recentred(self) -> Self:
        """With the origin at the mean. Until then it may be one of the rows, which a saved model must not hold."""
        return type(self)(self.count, self.mean, (self.origin - self.mean) + self.offset, self.scatter)

    def reordered(self, order: Sequence[int]) -> Self:
        index = np.asarray(order)
        return type(self)(self.count, self.origin[index], self.offset[index], self.scatter[np.ix_(index, index)])

    @property
    def mean(self) -> np.ndarray:
        return self.origin + self.offset

    @property
    def margins(self) -> "Margins":
        seen = np.full(len(self.origin), self.count)
        return Margins(self.count, seen, self.origin, self.offset, self.scatter.diagonal())


@dataclass(frozen=True)
class Margins:
    """Each column's own count, mean and sum of squares, all (m,), over the cells that are present."""

    count: int
    seen: np.ndarray
    origin: np.ndarray
    offset: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, parts: Sequence[np.ndarray]) -> Self:
        centred, present, origin = _centre_present(parts)
        seen = np.full(len(origin), len(centred)) if present is None else present.sum(axis=0)
        offset = column_sums(centred) / np.maximum(seen, 1)
        centred -= offset if present is None else offset * present
        return cls(len(centred), seen, origin, offset, np.einsum("ij,ij->j", centred, centred))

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
        return self.squares / (self.count - 1)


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
    def of(cls, parts: Sequence[np.ndarray]) -> Self:
        z, present, origin = _centre_present(parts)
        zp = np.repeat(column_sums(z)[:, None], len(origin), axis=1)
        pp = np.full_like(zp, len(z))
        if present is not None:
            # Only the columns with gaps differ from those of complete rows.
            holed = np.flatnonzero(~present.all(axis=0))
            p = (present if len(holed) == len(origin) else present[:, holed]).astype(np.float64)
            zp[:, holed] = z.T @ p
            pp[:, holed] = column_sums(p)
            pp[holed] = column_sums(p)[:, None]
            pp[np.ix_(holed, holed)] = p.T @ p
        return cls(len(z), origin, z.T @ z, zp, pp)

    def merge(self, other: Self) -> Self:
        origin = np.where(self.pp.diagonal() > 0, self.origin, other.origin)
        zz, zp = other._moved_by(origin - other.origin)
        return type(self)(self.count + other.count, origin, self.zz + zz, self.zp + zp, self.pp + other.pp)

    def filled(self) -> Moments:
        offset = self.zp.diagonal() / np.maximum(self.pp.diagonal(), 1)
        return Moments(self.count, self.origin, offset, self._moved_by(offset)[0])

    def _moved_by(self, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        zp = self.zp - step[:, None] * self.pp
        return self.zz - zp * step - step[:, None] * self.zp.T, zp


def _centre_present(parts: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
    """Rows less each column's first value and zero in the gaps; the mask of present cells; that origin."""
    rows = np.concatenate(parts, dtype=np.float64)
    gaps = np.isnan(rows)
    if not gaps.any():
        origin = rows[0].copy()
        rows -= origin
        return rows, None, origin
    present = ~gaps
    origin = np.nan_to_num(rows[present.argmax(axis=0), np.arange(rows.shape[1])])
    rows -= origin
    np.copyto(rows, 0.0, where=gaps)
    return rows, present, origin
