"""What a pass can gather for a report: the groups that a score separates, and a sample to plot."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pca_cli.core.merging import merged
from pca_cli.core.moments import Weights
from pca_cli.core.verdicts.explanation import Grouping, Scatter
from pca_cli.pipeline.data.dataset import Dataset
from pca_cli.pipeline.data.sampling import Draw
from pca_cli.tables import arrays
from pca_cli.tables.levels import levels
from pca_cli.tables.table import Block

MOST_GROUPS, MOST_GROUPINGS = 50, 50
PLOTTED_ROWS, PLOTTED_CELLS, NAMED_ROWS = 20_000, 2_500_000, 30

Project = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Plotting:
    color: str | None = None


@dataclass(frozen=True)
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
        return Grouping(
            np.minimum(between / np.where(variance > 0, variance, np.inf), 1), (len(counts) - 1) / (rows - 1)
        )


@dataclass(frozen=True)
class Survey:
    """Called on each block, with its measurements or else its scores."""

    names: list[str | None]  # of the carried columns that may be groupings
    plotting: Plotting | None
    color: Callable[[Block], pa.Array] | None
    seed: int
    rows: int

    @classmethod
    def of(cls, data: Dataset, plotting: Plotting | None) -> Self:
        color = None if plotting is None or plotting.color is None else data.column(plotting.color, "--color")
        names = [None if name == data.selection.weights else name for name in data.schema.names]
        return cls(names, plotting, color, data.recipe.seed, 0 if data.recipe.sample else data.shape.rows)

    def __call__(self, block: Block, scores: np.ndarray | None = None) -> tuple[Any, ...]:
        kept = (block if scores is None else replace(block, values=scores)).only_usable()
        gaps = None if kept.gaps is None else np.isnan(kept.values)
        values = kept.values if gaps is None else np.where(gaps, 0.0, kept.values)
        groups = tuple(Groups.of(column, values, gaps, kept.weights) for column in kept.carried[:MOST_GROUPINGS])
        if self.plotting is None:
            return groups, None
        labels = [*block.carried[:1], *([self.color(block)] if self.color else [])]
        labels = [pc.utf8_slice_codeunits(arrays.as_text(column), 0, 200) for column in labels]
        size = min(PLOTTED_ROWS, max(PLOTTED_CELLS // values.shape[1], 1000))
        shown = replace(block, values=block.values if scores is None else scores, carried=labels)
        return groups, Draw.of(size, self.seed, self.rows, shown)

    def findings(
        self,
        gathered: tuple[Any, ...],
        rows: int,
        effective: float,
        project: Project,
        mean: np.ndarray,
        variance: np.ndarray,
    ) -> tuple[dict[str, Grouping], Scatter | None]:
        groups, drawn = gathered
        found = {
            name: each.grouping(effective, project, mean, variance)
            for name, each in zip(self.names, groups, strict=False)
        }
        scatter = None
        if self.plotting is not None and (sample := drawn.rows()) is not None:
            sample = sample.take(np.argsort(sample.places))
            texts = [[text.strip() for text in column.to_pylist()] for column in sample.carried]
            names = texts[0] if self.names and len(set(texts[0])) == rows <= NAMED_ROWS else []
            scatter = Scatter(project(sample.values), rows, self.plotting.color, texts[-1] if self.color else [], names)
        return {name: grouping for name, grouping in found.items() if name is not None and grouping}, scatter
