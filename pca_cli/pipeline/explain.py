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
from pca_cli.core.verdicts.drift import Drift, Share, expected_share
from pca_cli.core.verdicts.explanation import Explanation
from pca_cli.core.verdicts.outliers import ALPHA, Distances, Limits
from pca_cli.pipeline.data.census import begin
from pca_cli.pipeline.data.dataset import Dataset
from pca_cli.pipeline.data.opening import open_dataset
from pca_cli.pipeline.data.survey import Plotting, Survey
from pca_cli.pipeline.fit import fit
from pca_cli.pipeline.job import Job
from pca_cli.pipeline.plan import Plan
from pca_cli.pipeline.run.passes import first_pass, look_ahead
from pca_cli.pipeline.run.rows import Work
from pca_cli.pipeline.run.runtime import Runtime
from pca_cli.pipeline.settings import Judging
from pca_cli.tables.table import Block


def explain(job: Job, judging: Judging, plotting: Plotting | None, runtime: Runtime) -> tuple[Explanation, list[Share]]:
    """Also gives each table's share of outliers, if they were judged."""
    data, alpha = open_dataset(job, runtime, scoring=job.model is not None), judging.alpha or ALPHA
    start = begin(data, runtime) if job.model is None else look_ahead(data, runtime)
    data = start.data
    survey, judges = Survey.of(data, plotting), judging.max_outliers is not None
    if job.model is not None:
        model, limits = job.model, Limits.of(job.model, alpha) if judges else Limits.if_any(job.model, alpha)
        work = Work(partial(_scored, replace(model, moments=None), limits, data.rounding, survey))
        plan = Plan(False, "nothing", on_cluster=runtime.clusters(data.shape))
        if (found := first_pass(start, work, plan, runtime).result) is None:
            raise PcaError(f"{data.name} has no rows to check the model against.")
        explanation, shares = _explained(model, alpha, data, survey, found)
        drift = _drift(model, shares, None if limits is None else expected_share(model, alpha), *found[3:])
        return replace(explanation, drift=drift), shares

    linear = method_of(job.recipe).loadings is not None and job.recipe.missing != "estimate"
    if judges or not linear or len(data.names) > DIRECT_LIMIT:
        needed = judges or plotting is not None or len(data.schema) > 0
        fitted = fit(start, runtime, revisit=needed)
        if not needed or fitted.rows is None:
            return Explanation(fitted.model, alpha), []
        limits = Limits.of(fitted.model, alpha, new=False) if judges else None
        found = fitted.rows.reduce(Work(partial(_scored, fitted.model, limits, data.rounding, survey)))
        return _explained(fitted.model, alpha, data, survey, found)

    # Scores are linear in the rows, so the groups' means can be gathered before the axes are known.
    fitted = fit(start, runtime, also=survey)
    model, rows = fitted.model, fitted.model.effective_rows or fitted.model.n_samples
    project = lambda values: model.project(model.preparation.standardise(values))  # noqa: E731
    findings = survey.findings(
        fitted.extra, model.n_samples, rows, project, model.preparation.mean, model.score_variance * (1 - 1 / rows)
    )
    return Explanation(model, alpha, *findings), []


def _scored(model: Model, limits: Limits | None, rounding: np.ndarray, survey: Survey, block: Block) -> Any:
    """The survey, the scores' margins, the rows judged and outside; then what only the drift report needs."""
    if not (block := block.only_usable()).count:
        return None
    standardised = model.preparation.standardise(block.values)
    projections = model.project(standardised)
    distances = Distances.of(model, standardised, projections, rounding)
    outside = 0 if limits is None else int((limits.culprits(projections, distances) >= 0).sum())
    counts = Counter({(block.source, "rows"): block.count, (block.source, "outside"): outside})
    lost = column_sums(np.square(distances.residuals), block.weights)
    return (
        survey(block, projections),
        Margins.of(projections, block.weights),
        counts,
        Margins.of(standardised, block.weights),
        lost,
        distances.departures.sum(axis=0),
    )


def _explained(
    model: Model, alpha: float, data: Dataset, survey: Survey, found: Any
) -> tuple[Explanation, list[Share]]:
    gathered, scores, counts = found[:3]
    mass = scores.mass
    findings = survey.findings(
        gathered, mass.count, mass.effective, np.asarray, scores.mean, scores.squares / mass.total
    )
    shares = [
        Share(part.table.name, counts[part.number, "rows"], counts[part.number, "outside"]) for part in data.parts
    ]
    return Explanation(model, alpha, *findings), shares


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
