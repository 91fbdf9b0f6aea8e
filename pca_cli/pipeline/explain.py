"""Gathering what the rows add to a model: whether it still holds, which groups it separates, a sample to plot."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pca_cli.core.errors import PcaError
from pca_cli.core.methods import method_of
from pca_cli.core.model import Model
from pca_cli.core.moments import Margins, column_sums
from pca_cli.core.problem import DIRECT_LIMIT
from pca_cli.core.steps import steps_of
from pca_cli.core.verdicts.drift import Drift, Share, expected_share
from pca_cli.core.verdicts.explanation import Explanation
from pca_cli.core.verdicts.outliers import ALPHA, Distances, Limits
from pca_cli.pipeline.data.census import begin
from pca_cli.pipeline.data.dataset import Dataset
from pca_cli.pipeline.data.opening import open_dataset
from pca_cli.pipeline.data.survey import Survey
from pca_cli.pipeline.fit import fit
from pca_cli.pipeline.job import Job
from pca_cli.pipeline.plan import Plan
from pca_cli.pipeline.plotted import Picker
from pca_cli.pipeline.run.passes import first_pass, look_ahead
from pca_cli.pipeline.run.runtime import Runtime
from pca_cli.pipeline.run.work import Work
from pca_cli.pipeline.settings import Judging, Plotting
from pca_cli.tables.block import Block


def explain(job: Job, judging: Judging, plotting: Plotting | None, runtime: Runtime) -> tuple[Explanation, list[Share]]:
    """Also gives each table's share of outliers, if they were judged."""
    if plotting is not None and (job.recipe.top or steps_of(job.recipe)):
        job = replace(job, shown=[name for name in (plotting.color, plotting.label, plotting.shape) if name])
    data, alpha = open_dataset(job, runtime, scoring=job.model is not None), judging.alpha or ALPHA
    start = begin(data, runtime) if job.model is None else look_ahead(data, runtime)
    data = start.data
    survey, picker = Survey.of(data), Picker.of(data, plotting) if plotting else None
    judges = judging.max_outliers is not None or (plotting is not None and plotting.show == "outliers")
    if job.model is not None:
        model, limits = job.model, Limits.of(job.model, alpha) if judges else Limits.if_any(job.model, alpha)
        picker = picker and picker.seeing(model, limits)
        work = Work(partial(_scored, replace(model, moments=None), limits, data.rounding, survey, picker))
        plan = Plan(False, "nothing", on_cluster=runtime.clusters(data.shape))
        if (found := first_pass(start, work, plan, runtime).result) is None:
            raise PcaError(f"{data.name} has no rows to check the model against.")
        explanation, shares = _explained(model, alpha, data, survey, picker, found)
        drift = _drift(model, shares, None if limits is None else expected_share(model, alpha), *found[4:])
        return replace(explanation, drift=drift), shares

    linear = method_of(job.recipe).loadings is not None and job.recipe.missing != "estimate"
    page = plotting is not None and plotting.page
    if judges or page or not linear or len(data.names) > DIRECT_LIMIT:
        needed = judges or plotting is not None or len(data.schema) > 0
        # For a picture a file is read twice, not held, so that memory stays flat.
        fitted = fit(start, runtime, revisit=needed and (plotting is None or start.shape.again == "never"))
        model = fitted.model
        if not needed or fitted.rows is None:
            return Explanation(model, alpha), []
        limits = (Limits.of if judges else Limits.if_any)(model, alpha, new=False) if judges or page else None
        picker = picker and picker.seeing(model, limits, fitted.rows)
        work = Work(partial(_scored, replace(model, moments=None), limits, data.rounding, survey, picker))
        return _explained(model, alpha, data, survey, picker, fitted.rows.reduce(work))

    # Scores are linear in the rows, so the groups' means and a sample can be gathered before the axes are known.
    fitted = fit(start, runtime, also=partial(_unscored, survey, picker))
    model, rows = fitted.model, fitted.model.effective_rows or fitted.model.n_samples
    project = lambda values: model.project(model.preparation.standardise(values))  # noqa: E731
    groups = survey.findings(
        fitted.extra[0], rows, project, model.preparation.mean, model.score_variance * (1 - 1 / rows)
    )
    if picker is None:
        return Explanation(model, alpha, groups), []
    picker = picker.seeing(model, None, fitted.rows)
    scatter = picker.scatter(data, picker.scored_late(fitted.extra[1]), None, model.n_samples, 0)
    return Explanation(model, alpha, groups, scatter, view=picker.view), []


def _unscored(survey: Survey, picker: Picker | None, block: Block) -> Any:
    return survey(block), picker and picker.unscored(block)


def _scored(
    model: Model, limits: Limits | None, rounding: np.ndarray, survey: Survey, picker: Picker | None, block: Block
) -> Any:
    """The survey, the rows to plot, the scores' margins, the rows judged and outside; then what only drift needs."""
    if not (block := block.only_usable()).count:
        return None
    standardised = model.preparation.standardise(block.values)
    projections = model.project(standardised)
    distances = Distances.of(model, standardised, projections, rounding)
    culprits = None if limits is None else limits.culprits(projections, distances)
    outside = 0 if culprits is None else int((culprits >= 0).sum())
    counts = Counter({(block.source, "rows"): block.count, (block.source, "outside"): outside})
    lost = column_sums(np.square(distances.residuals), block.weights)
    return (
        survey(block, projections),
        picker and picker.scored(block, standardised, projections, distances, culprits),
        Margins.of(projections, block.weights),
        counts,
        Margins.of(standardised, block.weights),
        lost,
        distances.departures.sum(axis=0),
    )


def _explained(
    model: Model, alpha: float, data: Dataset, survey: Survey, picker: Picker | None, found: Any
) -> tuple[Explanation, list[Share]]:
    gathered, picked, scores, counts = found[:4]
    mass = scores.mass
    groups = survey.findings(gathered, mass.effective, np.asarray, scores.mean, scores.squares / mass.total)
    shares = [
        Share(part.table.name, counts[part.number, "rows"], counts[part.number, "outside"]) for part in data.parts
    ]
    if picker is None:
        return Explanation(model, alpha, groups), shares
    scatter = picker.scatter(data, picked[0].rows(), picked[1], mass.count, Share.of_all(shares).outside)
    return Explanation(model, alpha, groups, scatter, view=picker.view), shares


def _drift(
    model: Model, shares: list[Share], expected: float | None, columns: Margins, lost: np.ndarray, departed: np.ndarray
) -> Drift:
    constant = model.column_variance == 0
    deviations = np.sqrt(np.where(constant, np.nan, model.column_variance))
    departures = np.zeros(len(constant), int)
    departures[constant] = departed
    squares = float(columns.squares.sum() + columns.mass.total * columns.mean @ columns.mean)
    retained = None if model.method.loadings is None else 1 - float(lost.sum()) / squares if squares else 1.0
    spread = np.sqrt(columns.variance) / (deviations if columns.count > 1 else np.nan)
    return Drift(shares, expected, columns.mean / deviations, spread, departures, retained)
