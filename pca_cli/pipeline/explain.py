"""Gathering what the rows add to a model: whether it still holds, which groups it separates, a sample to plot."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pca_cli.core.errors import PcaError
from pca_cli.core.methods import method_of
from pca_cli.core.model import Model
from pca_cli.core.moments import Margins, column_sums
from pca_cli.core.problem import DIRECT_LIMIT
from pca_cli.core.steps import steps_of
from pca_cli.core.verdicts.drift import Drift, Share, expected_share
from pca_cli.core.verdicts.explanation import Explanation, Grouping
from pca_cli.core.verdicts.outliers import ALPHA, Distances, Limits
from pca_cli.pipeline.data.dataset import Dataset
from pca_cli.pipeline.data.survey import Groups, Survey
from pca_cli.pipeline.fit import fit
from pca_cli.pipeline.job import Job
from pca_cli.pipeline.passes.census import begin, open_dataset
from pca_cli.pipeline.passes.first import Start, first_pass
from pca_cli.pipeline.passes.work import Work
from pca_cli.pipeline.plotted import Picker
from pca_cli.pipeline.run.runtime import Runtime
from pca_cli.pipeline.settings import Judging, Plotting
from pca_cli.tables.block import Block


class Scored(NamedTuple):
    """What scoring finds in a block. The last three are for the drift report."""

    groups: tuple[Groups, ...]
    picked: Any
    scores: Margins
    counts: Counter[tuple[int, str]]  # of each table's rows, and of those outside the limits
    columns: Margins  # standardised
    lost: np.ndarray  # each column's sum of squared residuals
    departed: np.ndarray  # the rows that depart from each constant column


def explain(job: Job, judging: Judging, plotting: Plotting | None, runtime: Runtime) -> tuple[Explanation, list[Share]]:
    """Also gives each table's share of outliers, if they were judged."""
    if plotting is not None and (job.recipe.top or steps_of(job.recipe)):
        job = replace(job, shown=[name for name in (plotting.color, plotting.label, plotting.shape) if name])
    start = begin(open_dataset(job, runtime, scoring=job.model is not None), runtime)
    picker, alpha = Picker.of(start.data, plotting) if plotting else None, judging.alpha or ALPHA
    judges = judging.max_outliers is not None or (plotting is not None and plotting.show == "outliers")
    if job.model is not None:
        return _on_new_rows(job.model, start, alpha, judges, picker, runtime)
    linear = method_of(job.recipe).loadings is not None and job.recipe.missing != "estimate"
    if judges or (plotting and plotting.page) or not linear or len(start.data.names) > DIRECT_LIMIT:
        return _after_the_fit(start, alpha, judges, picker, runtime)
    return _during_the_fit(start, alpha, picker, runtime), []


def _on_new_rows(
    model: Model, start: Start, alpha: float, judges: bool, picker: Picker | None, runtime: Runtime
) -> tuple[Explanation, list[Share]]:
    limits = Limits.of(model, alpha) if judges else Limits.if_any(model, alpha)
    picker = picker and picker.seeing(model, limits)
    if (found := first_pass(start, _scoring(model, limits, start.data, picker), runtime).result) is None:
        raise PcaError(f"{start.data.name} has no rows to check the model against.")
    explanation, shares = _explained(model, alpha, start.data, picker, found)
    drift = _drift(model, shares, None if limits is None else expected_share(model, alpha), found)
    return replace(explanation, drift=drift), shares


def _after_the_fit(
    start: Start, alpha: float, judges: bool, picker: Picker | None, runtime: Runtime
) -> tuple[Explanation, list[Share]]:
    needed, page = judges or picker is not None or len(start.data.schema) > 0, picker and picker.plotting.page
    # For a picture a file is read twice, not held, so that memory stays flat.
    fitted = fit(start, runtime, revisit=needed and (picker is None or start.shape.again == "never"))
    model, rows = fitted.model, fitted.rows
    if not needed or rows is None:
        return Explanation(model, alpha), []
    if not (judges or picker):
        work = Work(partial(_grouped, replace(model, moments=None), Survey.of(start.data)), sparse=model.kernel is None)
        return Explanation(model, alpha, _groupings(start.data, *rows.reduce(work))), []
    limits = (Limits.of if judges else Limits.if_any)(model, alpha, new=False) if judges or page else None
    picker = picker and picker.seeing(model, limits, rows)
    return _explained(model, alpha, start.data, picker, rows.reduce(_scoring(model, limits, start.data, picker)))


def _during_the_fit(start: Start, alpha: float, picker: Picker | None, runtime: Runtime) -> Explanation:
    """Scores are linear in the rows, so the groups' means and a sample can be gathered before the axes are known."""
    survey = Survey.of(start.data)
    fitted = fit(start, runtime, also=partial(_unscored, survey, picker))
    model, (gathered, drawn), rows = fitted.model, fitted.extra, fitted.model.effective_rows or fitted.model.n_samples
    variance = model.score_variance * (1 - 1 / rows)
    groups = survey.findings(gathered, rows, model.projections, model.preparation.mean, variance)
    if picker is None:
        return Explanation(model, alpha, groups)
    picker = picker.seeing(model, None, fitted.rows)
    scatter = picker.scatter(start.data, picker.scored_late(drawn), None, model.n_samples, 0)
    return Explanation(model, alpha, groups, scatter, view=picker.view)


def _scoring(model: Model, limits: Limits | None, data: Dataset, picker: Picker | None) -> Work:
    return Work(partial(_scored, replace(model, moments=None), limits, data.rounding, Survey.of(data), picker))


def _unscored(survey: Survey, picker: Picker | None, block: Block) -> Any:
    return survey(block), picker and picker.unscored(block)


def _grouped(model: Model, survey: Survey, block: Block) -> tuple[tuple[Groups, ...], Margins] | None:
    if not (block := block.only_usable()).count:
        return None
    return survey(block, projections := model.projections(block.values)), Margins.of(projections, block.weights)


def _groupings(data: Dataset, groups: tuple[Groups, ...], scores: Margins) -> dict[str, Grouping]:
    variance = scores.squares / scores.mass.total
    return Survey.of(data).findings(groups, scores.mass.effective, np.asarray, scores.mean, variance)


def _scored(
    model: Model, limits: Limits | None, rounding: np.ndarray, survey: Survey, picker: Picker | None, block: Block
) -> Scored | None:
    if not (block := block.only_usable()).count:
        return None
    standardised = model.preparation.standardise(block.values)
    projections = model.project(standardised)
    distances = Distances.of(model, standardised, projections, rounding)
    culprits = None if limits is None else limits.culprits(projections, distances)
    outside = 0 if culprits is None else int((culprits >= 0).sum())
    counts = Counter({(block.source, "rows"): block.count, (block.source, "outside"): outside})
    lost = column_sums(np.square(distances.residuals), block.weights)
    return Scored(
        survey(block, projections),
        picker and picker.scored(block, standardised, projections, distances, culprits),
        Margins.of(projections, block.weights),
        counts,
        Margins.of(standardised, block.weights),
        lost,
        distances.departures.sum(axis=0),
    )


def _explained(
    model: Model, alpha: float, data: Dataset, picker: Picker | None, found: Scored
) -> tuple[Explanation, list[Share]]:
    picked, counts, groups = found.picked, found.counts, _groupings(data, found.groups, found.scores)
    shares = [Share(part.table.name, counts[i, "rows"], counts[i, "outside"]) for i, part in enumerate(data.parts)]
    if picker is None:
        return Explanation(model, alpha, groups), shares
    scatter = picker.scatter(data, picked[0].rows(), picked[1], found.scores.count, Share.of_all(shares).outside)
    return Explanation(model, alpha, groups, scatter, view=picker.view), shares


def _drift(model: Model, shares: list[Share], expected: float | None, found: Scored) -> Drift:
    columns, constant = found.columns, model.column_variance == 0
    deviations = np.sqrt(np.where(constant, np.nan, model.column_variance))
    departures = np.zeros(len(constant), int)
    departures[constant] = found.departed
    squares = float(columns.squares.sum() + columns.mass.total * columns.mean @ columns.mean)
    retained = None if model.method.loadings is None else 1 - float(found.lost.sum()) / squares if squares else 1.0
    spread = np.sqrt(columns.variance) / (deviations if columns.count > 1 else np.nan)
    return Drift(shares, expected, columns.mean / deviations, spread, departures, retained)
