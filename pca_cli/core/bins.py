"""Scores as codes of equal frequency."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Bins:
    """For k scores and N codes: `edges` (k, N - 1), `means` (k, N), and the share `lost` of each variance."""

    edges: np.ndarray
    means: np.ndarray
    lost: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, count: int) -> Self:
        """Cut one column of scores, which is sorted in place, into `count` bins."""
        scores.sort()
        variance = float(scores @ scores) / len(scores) - float(scores.mean()) ** 2
        # An edge goes midway between two distinct scores, where rounding cannot move a row across it.
        last = scores[np.arange(1, count) * len(scores) // count - 1] + 1e-11 * np.sqrt(variance)
        bounds = np.searchsorted(scores, last, side="right")
        edges = np.maximum(last, (scores[bounds - 1] + scores[np.minimum(bounds, len(scores) - 1)]) / 2)
        bins = np.split(scores, bounds)
        means = [part.mean() if len(part) else edges[max(i - 1, 0)] for i, part in enumerate(bins)]
        within = sum(part.var() * len(part) for part in bins if len(part))
        return cls(edges[None], np.array([means]), np.array([within / len(scores) / variance]))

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
