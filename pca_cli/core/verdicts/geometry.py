"""The curse of dimensionality, measured: empty space, fading contrast and hubs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

PIECE_CELLS = 1 << 19  # of distances held at once


@dataclass(frozen=True, eq=False)
class CubeLevel:
    dimension: int
    inside: int
    expected: float
    contrast: float | None


@dataclass(frozen=True, eq=False)
class Cube:
    """Uniform random points. `distances` has a sample of the pairwise distances for each level."""

    points: int
    dimensions: list[CubeLevel]
    distances: list[np.ndarray]


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """Each row's `nearest` (n, c) others, and the distances (n,) to its nearest and farthest distinct row."""

    nearest: np.ndarray
    near: np.ndarray
    far: np.ndarray

    @property
    def contrast(self) -> float | None:
        """The median of (farthest - nearest) / nearest."""
        apart = np.isfinite(self.near)
        return float(np.median(self.far[apart] / self.near[apart] - 1)) if apart.any() else None

    @property
    def hubness(self) -> float:
        """The skewness of how often a row is among the others' neighbours (Radovanović et al., 2010)."""
        excess = np.bincount(self.nearest.ravel(), minlength=len(self.nearest)) - self.nearest.shape[1]
        return float(np.mean(excess**3.0) / excess.std() ** 3) if excess.any() else 0.0


def squared_distances(points: np.ndarray, piece: slice = slice(None)) -> np.ndarray:
    """From the rows in `piece` to all rows of centred `points`."""
    squares = np.einsum("ij,ij->i", points, points)
    distances = (-2 * points[piece]) @ points.T
    distances += squares
    distances += squares[piece, None]
    return distances


def distinct_rows(points: np.ndarray) -> np.ndarray:
    return points[list({row.tobytes(): i for i, row in enumerate(points)}.values())]


def neighbourhoods(points: np.ndarray, count: int) -> Neighbourhoods:
    """By brute force, a few rows at a time."""
    nearest, near, far = [], [], []
    for rows, squares, rounding in _pieces(points):
        far.append(squares.max(axis=1))
        squares[np.arange(len(rows)), rows] = np.inf
        nearest.append(np.argpartition(squares, count - 1, axis=1)[:, :count].copy())
        squares[squares <= rounding] = np.inf
        near.append(squares.min(axis=1))
    lengths = np.sqrt(np.maximum([np.concatenate(near), np.concatenate(far)], 0))
    return Neighbourhoods(np.concatenate(nearest), *lengths)


def intrinsic_dimension(points: np.ndarray) -> float | None:
    """TwoNN (Facco et al., 2017): the ratio of the two nearest distances is Pareto with this exponent."""
    points = distinct_rows(points)
    logs, nearest = _nearest_ratios(points)
    if len(logs) < 3 or not 1e-9 < np.median(logs) < np.inf:
        return None
    # A ratio that a Pareto tail would give once in a million marks a near duplicate. One of the two stays.
    twins = (logs * np.log(2) / np.median(logs) > np.log(1e6)) & (nearest < np.arange(len(logs)))
    logs = np.sort(_nearest_ratios(points[~twins])[0] if twins.any() else logs)
    fitted = logs[: int(0.9 * len(logs))]  # as published: a line through the origin, without the largest tenth
    return float(fitted @ -np.log1p(-np.arange(1, len(fitted) + 1) / len(logs)) / (fitted @ fitted))


def _nearest_ratios(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, ln(second nearest distance / nearest), and which row is the nearest."""
    logs, nearest = [], []
    for rows, squares, rounding in _pieces(points):
        squares[np.arange(len(rows)), rows] = np.inf
        nearest.append(squares.argmin(axis=1))
        pairs = np.maximum(np.partition(squares, min(1, len(points) - 1), axis=1)[:, :2], rounding)
        logs.append(np.log(pairs[:, -1] / pairs[:, 0]) / 2)
    return np.concatenate(logs), np.concatenate(nearest)


def random_cube(points: int, dimensions: Sequence[int], seed: int) -> Cube:
    levels, distances = [], []
    for dimension in dimensions:
        cloud = np.random.default_rng([seed, dimension]).random((points, dimension)) - 0.5
        inside = int((np.abs(cloud) < 0.25).all(axis=1).sum())
        levels.append(CubeLevel(dimension, inside, points * 0.5**dimension, neighbourhoods(cloud, 1).contrast))
        squares = squared_distances(cloud[:300])
        distances.append(np.sqrt(np.maximum(squares[np.triu_indices(len(squares), 1)], 0)))
    return Cube(points, levels, distances)


def _pieces(points: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Row numbers, their squared distances to all rows, and the size (n, 1) below which those are zero."""
    step = max(1, PIECE_CELLS // len(points))
    for start in range(0, len(points), step):
        piece = slice(start, start + step)
        rounding = 2e-14 * np.square(points[piece]).sum(axis=1, keepdims=True) + 1e-300
        yield np.arange(len(points))[piece], squared_distances(points, piece), rounding
