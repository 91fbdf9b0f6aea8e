"""Scores as codes of equal frequency."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from pca_cli.core.moments import Margins, Weights


@dataclass(frozen=True, eq=False)
class Bins:
    """For k scores and N codes: `edges` (k, N - 1), `means` (k, N), and the share `lost` of each variance."""

    edges: np.ndarray
    means: np.ndarray
    lost: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, count: int, weights: Weights = None) -> Self:
        """Cut one column of scores, which may be sorted in place, into `count` bins."""
        if weights is None:
            scores.sort()
            cuts = np.arange(1, count) * len(scores) // count
        else:
            scores, weights = scores[order := np.argsort(scores)], weights[order] / weights.sum()
            cuts = np.maximum(np.searchsorted(np.cumsum(weights), np.arange(1, count) / count + 1e-12), 1)
        squares = _figures(scores, weights)[1]
        # An edge goes midway between two distinct scores, where rounding cannot move a row across it.
        last = scores[cuts - 1] + 1e-11 * np.sqrt(squares / (len(scores) if weights is None else 1))
        bounds = np.searchsorted(scores, last, side="right")
        edges = np.maximum(last, (scores[bounds - 1] + scores[np.minimum(bounds, len(scores) - 1)]) / 2)
        parts = (slice(*ends) for ends in pairwise([0, *bounds, len(scores)]))
        figures = [_figures(scores[part], None if weights is None else weights[part]) for part in parts]
        means, within = np.transpose(figures)
        means = np.where(np.isnan(means), np.append(edges[0], edges), means)
        return cls(edges[None], means[None], np.array([within.sum() / squares]))

    @classmethod
    def stacked(cls, columns: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(column).values() for column in columns), strict=True)))

    @property
    def dtype(self) -> np.dtype:
        return np.min_scalar_type(self.edges.shape[1])

    def encode(self, scores: np.ndarray) -> np.ndarray:
        codes = np.empty(scores.shape, self.dtype, order="F")
        for j, edges in enumerate(self.edges):
            codes[:, j] = np.searchsorted(edges, scores[:, j])
        return codes

    def decode(self, codes: np.ndarray) -> np.ndarray:
        return self.means[np.arange(len(self.means)), codes.astype(np.intp)]


def _figures(scores: np.ndarray, weights: Weights) -> tuple[float, float]:
    """The mean, and the sum of squares about it."""
    if not len(scores):
        return np.nan, 0.0
    margins = Margins.of(scores[:, None], weights)
    return margins.mean[0], margins.squares[0]
