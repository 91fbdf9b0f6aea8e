"""Gathering what the rows add to a model: how well it holds, which groups it separates, a sample to plot."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pca_cli.core.diagnostics import Evidence, Explanation, Grouping, Scatter
from pca_cli.core.errors import PcaError
from pca_cli.core.model import Model
from pca_cli.core.moments import Margins
from pca_cli.core.recipe import Recipe
from pca_cli.core.solve import DIRECT_LIMIT
from pca_cli.pipeline import cluster
from pca_cli.pipeline.dataset import Dataset
from pca_cli.pipeline.fit import fit
from pca_cli.pipeline.merging import merged
from pca_cli.pipeline.opening import Request
from pca_cli.pipeline.runtime import Runtime
from pca_cli.pipeline.sampling import Labels, Reservoir
from pca_cli.tables import arrays
from pca_cli.tables.encode import as_text
from pca_cli.tables.reading import Reading
from pca_cli.tables.table import Block

MOST_GROUPS, MOST_GROUPINGS = 50, 50
PLOTTED_ROWS, PLOTTED_CELLS, NAMED_ROWS = 20_000, 2_500_000, 30
PLOT_SALT = 2 << 32


@dataclass(frozen=True)
class Plotting:
    color: str | None = None


def explain_tables(
    tables: Sequence[str],
    model: Model | None,
    recipe: Recipe,
    reading: Reading,
    plotting: Plotting | None,
    runtime: Runtime,
) -> Explanation:
    if model is not None:
        data = Dataset.open(tables, Request.beside(model, reading, recipe), runtime)
        cluster.note_local(runtime, "checking a model against tables")
        return Explanation(model, _after_fit(model, data, data.read(), plotting, drift=True))

    data = Dataset.open(tables, Request(reading, recipe, carry=True), runtime)
    if plotting is None and cluster.can_fit(data):
        return Explanation(fit(data)[0])  # comparing groups would take a local pass over everything
    if recipe.method == "kernel" or len(data.names) > DIRECT_LIMIT or cluster.can_fit(data):
        needed = plotting is not None or len(data.schema) > 0
        model, rows = fit(data, revisit=needed)
        return Explanation(model, _after_fit(model, data, rows if needed else (), plotting, drift=False))
    # Scores are linear in the rows, so the groups' means can be gathered before the axes are known.
    survey = _Survey(data, plotting, len(data.names))
    data.observers.append(survey.add)
    fitted, _ = fit(data)
    variance = fitted.score_variance * (1 - 1 / fitted.n_samples)
    evidence = survey.evidence(lambda rows: fitted.project(fitted.standardise(rows, gaps=True)), fitted.mean, variance)
    return Explanation(fitted, evidence)


def _after_fit(
    model: Model, data: Dataset, blocks: Iterable[Block], plotting: Plotting | None, drift: bool
) -> Evidence:
    survey = _Survey(data, plotting, len(model.components))
    drift = drift and model.kernel is None

    def score(block: Block) -> tuple[Block, Block, np.ndarray]:
        standardised = model.standardise(block.values, block.gaps)
        if block.usable is not None:
            standardised[~block.usable] = 0
        projections = model.project(standardised)
        squares = np.zeros(2)
        if drift:
            squares[0] = np.einsum("ij,ij->", standardised, standardised)
            standardised -= projections @ model.patterns
            squares[1] = np.einsum("ij,ij->", standardised, standardised)
        return block, replace(block, values=projections, gaps=False), squares

    margins, squares = None, np.zeros(2)
    for block, scored, more in data.runtime.map(score, blocks):
        survey.add(block, scored)
        squares += more
        if scored.count:
            margins = merged(margins, Margins.of([scored.fitted]))
    if margins is None:
        if drift:
            raise PcaError(f"{data.name} has no rows to check the model against.")
        return Evidence()
    evidence = survey.evidence(lambda scores: scores, margins.mean, margins.squares / margins.count)
    return replace(evidence, retained=float(1 - squares[1] / squares[0]) if squares[0] else 1.0) if drift else evidence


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


class _Survey:
    """Watches blocks go by. It keeps either their measurements or their scores, `width` columns in all."""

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
        shares = {}
        for column, groups in self.groups.items():
            size = len(groups.labels.numbers)
            if 2 <= size <= self.rows / 2:
                counts = groups.counts[:size]
                means = (groups.sums + groups.gaps * mean)[:size] / counts[:, None]
                between = counts @ np.square(project(means) - project(mean[None])) / self.rows
                shares[self.names[column]] = Grouping(
                    np.minimum(between / np.where(variance > 0, variance, np.inf), 1), (size - 1) / (self.rows - 1)
                )
        scatter = None
        if self.plotting is not None and (sample := self.sample.result()) is not None:
            texts = [[text.strip() for text in as_text(column).to_pylist()] for column in sample.carried]
            names = texts[0] if self.names and len(set(texts[0])) == self.rows <= NAMED_ROWS else []
            scatter = Scatter(
                project(sample.values), self.rows, self.plotting.color, texts[-1] if self.color else [], names
            )
        return Evidence(groups=shares, scatter=scatter)
