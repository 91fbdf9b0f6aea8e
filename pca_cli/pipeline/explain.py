"""Gathering what the rows add to a model: how well it holds, which groups it separates, a sample to plot."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from pca_cli.core.diagnostics import Evidence, Explanation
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
from pca_cli.pipeline.survey import Plotting, Survey
from pca_cli.tables.reading import Reading
from pca_cli.tables.table import Block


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
    survey = Survey(data, plotting, len(data.names))
    data.observers.append(survey.add)
    fitted, _ = fit(data)
    variance = fitted.score_variance * (1 - 1 / fitted.n_samples)
    evidence = survey.evidence(lambda rows: fitted.project(fitted.standardise(rows, gaps=True)), fitted.mean, variance)
    return Explanation(fitted, evidence)


def _after_fit(
    model: Model, data: Dataset, blocks: Iterable[Block], plotting: Plotting | None, drift: bool
) -> Evidence:
    survey = Survey(data, plotting, len(model.components))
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
