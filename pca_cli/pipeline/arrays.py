"""Fitting on one array of numbers, with no reading, audit or fingerprint on the way."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from pca_cli.core.coding import Coding
from pca_cli.core.errors import PcaError
from pca_cli.core.memory import InMemory
from pca_cli.core.merging import merged
from pca_cli.core.methods import method_of
from pca_cli.core.model import Model, Provenance
from pca_cli.core.moments import GappedMoments, Margins, Moments
from pca_cli.core.preparation import stepped
from pca_cli.core.problem import DIRECT_LIMIT, Problem
from pca_cli.core.recipe import Recipe
from pca_cli.core.solvers.spectrum import ROUNDING, SINGLE_ROUNDING
from pca_cli.core.verdicts import drift
from pca_cli.pipeline.plan import Shape, most_to_iterate, plan_fit, run_cells
from pca_cli.pipeline.run.runtime import one_blas_thread
from pca_cli.pipeline.settings import Resources

Summary = Moments | GappedMoments


def is_simple(recipe: Recipe) -> bool:
    """Whether the moments of the rows are all that the recipe needs."""
    others = (recipe.categories, recipe.weights, recipe.top, recipe.max_missing, recipe.sample, recipe.bins)
    method = method_of(recipe)
    needs_rows = recipe.missing == "estimate" or method.revisits or method.paired
    return not needs_rows and all(each in (None, ()) for each in others)


def fit_array(values: np.ndarray, names: Sequence[str], recipe: Recipe) -> tuple[Model, Summary | None, np.ndarray]:
    """For a simple recipe. Also gives what more rows can be added to, unless the table is wide, and a sample."""
    rows, (count, width) = _prepared(values, recipe), values.shape
    plan = plan_fit(Shape(width, count, "quickly"), recipe, False, _resources())
    single = plan.single and rows.values.dtype == np.float32 and not recipe.fills
    summary = _summary(rows, recipe, single) if plan.moments else None
    moments = summary and summary.completed()
    margins = _finite(rows.total(Margins.of), values, recipe) if moments is None else moments.margins
    iterate, cells = most_to_iterate(count, width, _resources()), run_cells(min(count, width), _resources())
    provenance = _provenance(names, values)
    problem = Problem(recipe, Coding(names), provenance, margins, moments, rows, iterate, run_cells=cells)
    sample = rows.values[:: -(-count // min(drift.SAMPLE_ROWS, drift.SAMPLE_CELLS // width + 1))]
    return method_of(recipe).fit(problem), summary, sample.copy()


def added(summary: Summary | None, values: np.ndarray, recipe: Recipe) -> Summary:
    if values.shape[1] > 5 * DIRECT_LIMIT:
        raise PcaError(f"rows are added to an m × m matrix, which takes at most {5 * DIRECT_LIMIT:,} columns.")
    return merged(summary, _summary(_prepared(values, recipe), recipe))


def fit_summary(summary: Summary, names: Sequence[str], values: np.ndarray, recipe: Recipe) -> Model:
    moments = summary.completed()
    return method_of(recipe).fit(Problem(recipe, Coding(names), _provenance(names, values), moments.margins, moments))


def _prepared(values: np.ndarray, recipe: Recipe) -> InMemory:
    if recipe.missing in ("drop", "mean"):
        gaps = np.isnan(values)
        values = values[~(gaps.all(axis=1) if recipe.fills else gaps.any(axis=1))]
    return InMemory(stepped(values, recipe), _on_threads)


def _summary(rows: InMemory, recipe: Recipe, single: bool = False) -> Any:
    of = GappedMoments.of if recipe.fills else (lambda run, _: Moments.of_singles(run)) if single else Moments.of
    cells = run_cells(rows.values.shape[1], _resources())
    return _finite(rows.total(of, cells), rows.values, recipe) if len(rows.values) else None


def _finite(summary: Any, values: np.ndarray, recipe: Recipe) -> Any:
    """The sums show whether the cells need a look."""
    holed = isinstance(summary, Margins) and not recipe.fills and (summary.seen < summary.count).any()
    if holed or not np.isfinite(summary.origin + getattr(summary, "offset", 0)).all():
        problem = "infinity" if np.isinf(values).any() else "NaN"
        raise PcaError(f"the input contains {problem}.", 'To take gaps, give missing="mean".' * (problem == "NaN"))
    return summary


def _provenance(names: Sequence[str], values: np.ndarray) -> Provenance:
    return Provenance(tuple(names), np.full(len(names), SINGLE_ROUNDING if values.dtype == np.float32 else ROUNDING))


def _on_threads(function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    with (
        one_blas_thread(),
        ThreadPoolExecutor(_resources().threads, initializer=np.seterr, initargs=("ignore",)) as pool,
    ):
        yield from pool.map(function, items)


@cache
def _resources() -> Resources:
    """The rows are in memory already, so the matrices may be as large."""
    resources = Resources()
    return replace(resources, budget=int(min(resources.machine.memory / 2, 1e15)))
