"""How many of a row's nearest neighbours, among all the rows of a table, survive a reduction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pca_cli.core.model import Model
from pca_cli.core.steps.l2 import unit_rows
from pca_cli.core.verdicts import geometry


@dataclass(frozen=True, eq=False)
class Level:
    dimension: int
    retained: float
    contrast: float | None
    hubness: float
    recall: float
    recall_error: float


@dataclass(frozen=True, eq=False)
class Survival:
    """`rows` were searched, which flatters if they were `drawn_from` more."""

    rows: int
    drawn_from: int
    queries: int
    columns: int
    neighbours: int
    metric: str
    intrinsic_dimension: float | None
    dimensions: list[Level]


def spaces(model: Model, dimensions: Sequence[int], rows: np.ndarray, dtype: type = np.float64) -> list[np.ndarray]:
    """The rows as they are searched before the reduction, then after it to each number of dimensions."""
    recipe, preparation = model.recipe, model.preparation
    rounded: np.ndarray = preparation.mean.astype(dtype)  # float32 rows then stay float32
    standardised = replace(preparation, mean=rounded).standardise(rows)
    standardised -= ((preparation.mean - rounded) / preparation.scale).astype(dtype)
    truth = standardised
    if recipe.unit:  # a cosine search would have been over the rows as they came
        truth = unit_rows(standardised if recipe.divides else standardised + preparation.mean)
    if model.kernel is None and model.bins is None:
        # All the dimensions are only a rotation of the rows, which need not be made.
        whole = 0 if recipe.whiten or model.covariances is not None else len(model.columns)
        most = max((k for k in dimensions if k != whole), default=0)
        weights = model.whitened(model.components.T)[:, :most]
        plain: np.ndarray = standardised.astype(dtype, copy=False)
        scores, truth = plain @ weights.astype(dtype), truth if recipe.unit else plain
    else:
        scores, whole = model.whitened(model.project(standardised)), 0
        scores = scores if model.bins is None else model.bins.decode(model.bins.encode(scores))
    reduced = [plain if k == whole else scores[:, :k] for k in dimensions]
    return [truth, *(map(unit_rows, reduced) if recipe.unit else reduced)]


@dataclass(frozen=True, eq=False)
class Found:
    """In one space, pairs of a query and a row: the query's number, and their squared distance here and in truth."""

    query: np.ndarray
    distance: np.ndarray
    truth: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Found"]) -> "Found":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def nearest(self, other: "Found", count: int) -> "Found":
        """Each query's first `count` of both, in order."""
        query, distance, truth = vars(Found.joined([self, other])).values()
        order = np.lexsort((distance, query))
        order = order[np.arange(len(order)) - np.searchsorted(query[order], query[order]) < count]
        return Found(query[order], distance[order], truth[order])


@dataclass(frozen=True, eq=False)
class Nearest:
    """What has been found in each space."""

    count: int
    spaces: list[Found]

    def merge(self, other: "Nearest") -> "Nearest":
        pairs = zip(self.spaces, other.spaces, strict=True)
        return Nearest(self.count, [ours.nearest(theirs, self.count) for ours, theirs in pairs])


class Search:
    """The nearest `count` rows to some of a sample, in every space, as blocks go by.

    `candidates` may run on any thread, and `absorb` on one. The bars only save work: stale ones give the same result.
    """

    def __init__(self, model: Model, dimensions: Sequence[int], sample: np.ndarray, ids: np.ndarray, count: int):
        """The queries are the first of the `sample`, as many as there are `ids`."""
        self.model, self.dimensions, self.ids, self.count = model, dimensions, ids, count
        self.sample = spaces(model, dimensions, sample)
        self.middles = [np.median(points, axis=0) for points in self.sample]
        self.queries, self.bars, self.slack = [], [], []
        for points, middle in zip(self.sample, self.middles, strict=True):
            points = points - middle
            queries, squares = points[: len(ids)], np.einsum("ij,ij->i", points, points)
            bars = np.partition(geometry.squared_distances(points, slice(len(ids))), count, axis=1)[:, count]
            # float32 will do where neighbours are far apart beside the rows' own size, as in many dimensions.
            single = sample.dtype == np.float32 and np.quantile(bars / (squares[: len(ids)] + 1e-30), 0.05) > 0.05
            self.queries.append((-2 * queries).astype(np.float32 if single else np.float64))
            self.slack.append((1e-6 if single else 2e-14) * (squares[: len(ids)] + bars) + 1e-300)
            self.bars.append(bars - squares[: len(ids)] + 1e-4 * (squares[: len(ids)] + bars) + 1e-300)
        self.dtype = self.queries[0].dtype.type
        self.found = [Found(np.empty(0, int), np.empty(0), np.empty(0))] * len(self.sample)

    def candidates(self, rows: np.ndarray, ids: np.ndarray) -> Nearest | None:
        step = max(1, geometry.PIECE_CELLS // len(self.ids))
        pieces = [self._within_bars(rows[i : i + step], ids[i : i + step]) for i in range(0, len(rows), step)]
        return Nearest(self.count, [Found.joined(each) for each in zip(*pieces, strict=True)]) if pieces else None

    def absorb(self, more: Nearest) -> None:
        self.found = Nearest(self.count, self.found).merge(more).spaces
        for found, bars in zip(self.found, self.bars, strict=True):
            full = np.flatnonzero(np.bincount(found.query) == self.count)
            bars[full] = found.distance[np.searchsorted(found.query, full, side="right") - 1]

    def level(self, rows: int, number: int) -> Level:
        """For one of the dimensions, once all the `rows` have gone by. A neighbour tied with a true one counts."""
        k, space, shape, model = self.dimensions[number], number + 1, (len(self.ids), self.count), self.model
        reach = self.found[0].truth.reshape(shape)[:, -1] + self.slack[0]
        recalls = (self.found[space].truth.reshape(shape) <= reach[:, None]).mean(axis=1)
        error = recalls.std(ddof=1) * np.sqrt(1 / len(recalls) - 1 / rows)
        retained = 1.0 if k > model.k else min(model.explained_variance[:k].sum() / model.total_variance, 1.0)
        near = geometry.neighbourhoods(self.sample[space] - self.middles[space], self.count)
        return Level(k, float(retained), near.contrast, near.hubness, float(recalls.mean()), float(error))

    def _within_bars(self, rows: np.ndarray, ids: np.ndarray) -> list[Found]:
        """A query's own square is left out of its distances, as it changes no order."""
        own, found = np.nonzero(self.ids[:, None] == ids), list[Found]()
        every = spaces(self.model, self.dimensions, rows, self.dtype)
        for space, (points, queries) in enumerate(zip(every, self.queries, strict=True)):
            if space and points is every[0]:
                found.append(found[0])
                continue
            points = np.subtract(points, self.middles[space], dtype=queries.dtype)
            distances = queries @ points.T
            distances += np.einsum("ij,ij->i", points, points)
            distances[own] = np.inf
            if not space:
                truth = distances.ravel()
            near = np.flatnonzero(distances < self.bars[space].astype(queries.dtype)[:, None])
            found.append(Found(near // len(rows), distances.ravel()[near], truth[near]))
        return found
