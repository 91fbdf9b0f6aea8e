"""What a pass can gather for a report: the groups that a score separates."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from pca_cli.core.merging import merged
from pca_cli.core.moments import Weights
from pca_cli.core.verdicts.explanation import Grouping
from pca_cli.pipeline.data.dataset import Dataset
from pca_cli.tables.block import Block
from pca_cli.tables.levels import levels

MOST_GROUPS, MOST_GROUPINGS = 50, 50

Project = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Groups:
    """For each value of a carried column: its weight, then the sums and the gaps of each measurement. None if many."""

    sums: dict[str, np.ndarray] | None

    @classmethod
    def of(cls, column: pa.Array, values: np.ndarray, gaps: np.ndarray | None, weights: Weights) -> Self:
        if (found := levels(column, 2 * MOST_GROUPS)) is None:
            return cls(None)
        members = (found[1] == np.arange(len(found[0]))[:, None]).astype(np.float64)
        members = members if weights is None else members * weights
        sums = members @ values
        rows = np.column_stack([members.sum(axis=1), sums, 0 * sums if gaps is None else members @ gaps])
        whole = cls({})
        for label, row in zip(found[0], rows, strict=True):
            whole = whole.merge(cls({label: row}))
        return whole

    def merge(self, other: Self) -> Self:
        if self.sums is None or other.sums is None:
            return type(self)(None)
        sums = self.sums | {label: merged(self.sums.get(label), row) for label, row in other.sums.items()}
        return type(self)(sums if len(sums) <= MOST_GROUPS else None)

    def grouping(self, rows: float, project: Project, mean: np.ndarray, variance: np.ndarray) -> Grouping | None:
        """`project` turns what was summed into scores, which have this `variance`; `mean` is of what was summed."""
        if self.sums is None or len(self.sums) < 2:
            return None
        counts, sums, gaps = np.split(np.array(list(self.sums.values())), [1, 1 + len(mean)], axis=1)
        if len(counts) > rows / 2:
            return None
        between = counts[:, 0] @ np.square(project((sums + gaps * mean) / counts) - project(mean[None])) / counts.sum()
        shares = np.minimum(between / np.where(variance > 0, variance, np.inf), 1)
        return Grouping(shares, (len(counts) - 1) / (rows - 1))


@dataclass(frozen=True, eq=False)
class Survey:
    """Called on each block, with its measurements or else its scores."""

    names: list[str | None]  # of the carried columns that may be groupings

    @classmethod
    def of(cls, data: Dataset) -> Self:
        return cls([None if name == data.selection.weights else name for name in data.schema.names])

    def __call__(self, block: Block, scores: np.ndarray | None = None) -> tuple[Groups, ...]:
        kept = (block if scores is None else replace(block, values=scores)).only_usable()
        gaps = None if kept.gaps is None else np.isnan(kept.values)
        values = kept.values if gaps is None else np.where(gaps, 0.0, kept.values)
        return tuple(Groups.of(column, values, gaps, kept.weights) for column in kept.carried[:MOST_GROUPINGS])

    def findings(
        self, groups: tuple[Groups, ...], rows: float, project: Project, mean: np.ndarray, variance: np.ndarray
    ) -> dict[str, Grouping]:
        pairs = zip(self.names, groups, strict=False)
        found = {name: each.grouping(rows, project, mean, variance) for name, each in pairs}
        return {name: grouping for name, grouping in found.items() if name is not None and grouping}
