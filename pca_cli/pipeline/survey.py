"""Watching blocks go by, for the groups that a score separates and a sample to plot."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pca_cli.core.diagnostics import Evidence, Grouping, Scatter
from pca_cli.pipeline.dataset import Dataset
from pca_cli.pipeline.sampling import Labels, Reservoir
from pca_cli.tables import arrays
from pca_cli.tables.encode import as_text
from pca_cli.tables.table import Block

MOST_GROUPS, MOST_GROUPINGS = 50, 50
PLOTTED_ROWS, PLOTTED_CELLS, NAMED_ROWS = 20_000, 2_500_000, 30
PLOT_SALT = 2 << 32


@dataclass(frozen=True)
class Plotting:
    color: str | None = None


class _Groups:
    """Row counts, and for each of `width` columns the sums and the gaps, for each value of a carried column."""

    def __init__(self, width: int) -> None:
        self.labels, self.counts = Labels(), np.zeros(MOST_GROUPS)
        self.sums, self.gaps = np.zeros((2, MOST_GROUPS, width))

    def add(self, numbers: np.ndarray, values: np.ndarray, gaps: np.ndarray | None) -> None:
        members = (numbers == np.arange(len(self.labels.numbers))[:, None]).astype(np.float64)
        self.counts[: len(members)] += members.sum(axis=1)
        self.sums[: len(members)] += members @ values
        if gaps is not None:
            self.gaps[: len(members)] += members @ gaps


class Survey:
    """Keeps either the blocks' measurements or their scores, `width` columns in all."""

    def __init__(self, data: Dataset, plotting: Plotting | None, width: int) -> None:
        self.names, self.plotting, self.rows = data.schema.names, plotting, 0
        self.groups = {column: _Groups(width) for column in range(min(len(self.names), MOST_GROUPINGS))}
        self.color = data.column(plotting.color, "--color") if plotting and plotting.color is not None else None
        self.sample = Reservoir(min(PLOTTED_ROWS, max(PLOTTED_CELLS // width, 1000)), data.recipe.seed, PLOT_SALT)

    def add(self, block: Block, scored: Block | None = None) -> None:
        kept = scored or block
        self.rows += block.count
        if self.plotting is not None:
            carried = [*block.carried[:1], *([self.color(block)] if self.color else [])]
            self.sample.add(replace(kept, carried=carried), only_usable=True)
        if not self.groups:
            return
        values = kept.fitted
        gaps = np.isnan(values) if kept.gaps else None
        values = values if gaps is None else np.where(gaps, 0.0, values)
        for column, groups in list(self.groups.items()):
            labels = block.carried[column]
            labels = labels if block.usable is None else arrays.take(labels, np.flatnonzero(block.usable))
            if (numbers := groups.labels.encode(labels, MOST_GROUPS)) is None:
                del self.groups[column]
            else:
                groups.add(numbers, values, gaps)

    def evidence(self, project: Callable[[np.ndarray], np.ndarray], mean: np.ndarray, variance: np.ndarray) -> Evidence:
        """`project` turns what was kept into scores, which have this `variance`; `mean` is of what was kept."""
        found = {}
        for column, groups in self.groups.items():
            size = len(groups.labels.numbers)
            if 2 <= size <= self.rows / 2:
                counts = groups.counts[:size]
                means = (groups.sums + groups.gaps * mean)[:size] / counts[:, None]
                between = counts @ np.square(project(means) - project(mean[None])) / self.rows
                shares = np.minimum(between / np.where(variance > 0, variance, np.inf), 1)
                found[self.names[column]] = Grouping(shares, chance=(size - 1) / (self.rows - 1))
        scatter = None
        if self.plotting is not None and (sample := self.sample.result()) is not None:
            texts = [[text.strip() for text in as_text(column).to_pylist()] for column in sample.carried]
            names = texts[0] if self.names and len(set(texts[0])) == self.rows <= NAMED_ROWS else []
            scatter = Scatter(
                project(sample.values), self.rows, self.plotting.color, texts[-1] if self.color else [], names
            )
        return Evidence(groups=found, scatter=scatter)
