"""The three ways to the principal components. Each gives the answer of a full SVD of the centred rows."""

import numpy as np

from pca_cli.core import choose, krylov, solve
from pca_cli.core.errors import PcaError
from pca_cli.core.model import Model
from pca_cli.core.moments import Margins, Moments
from pca_cli.core.solve import DIRECT_LIMIT, Problem
from pca_cli.core.spectrum import Spectrum
from pca_cli.pipeline import cluster
from pca_cli.pipeline.merging import merged, total
from pca_cli.pipeline.panels import Panels
from pca_cli.pipeline.rows import Rows, batches
from pca_cli.pipeline.summary import completed, matrix_bytes, summaries

PROBATION_CELLS = 2_000_000  # so much of a pipe is kept, to judge whether the rest must be


def linear_model(rows: Rows) -> Model:
    """Principal components, or for cca the canonical pairs."""
    recipe, width, runtime = rows.data.recipe, len(rows.data.names), rows.runtime
    if recipe.method == "cca" or cluster.can_fit(rows.data):
        return _tall(rows)
    # Past the limit, m × m moments pay only if there are many times more rows than columns.
    if runtime.fits(matrix_bytes(width, recipe)) and rows.exceed(width if width <= DIRECT_LIMIT else 4 * width):
        return _tall(rows)
    panels = Panels(rows, measure(rows))
    return (panels.side > DIRECT_LIMIT and _krylov(panels)) or _direct(panels)


def measure(rows: Rows) -> Problem:
    """Each column's mean and variance."""
    runs = batches(rows, 1 << 19)
    margins = total(rows.runtime.map(lambda run: Margins.of([block.fitted for block in run]), runs))
    if margins is None:
        raise solve.too_few_rows(0)
    return Problem(rows.data.recipe, rows.data.provenance, margins)


def moments_of(rows: Rows) -> Moments | None:
    """One pass, on the cluster if there is one. Rows are kept only while they may be needed again."""
    data, runtime, width = rows.data, rows.runtime, len(rows.data.names)
    runtime.reserve(matrix_bytes(width, data.recipe), f"the {width:,} × {width:,} matrix of moments")
    rows.prefer_rereading()
    needed = rows.revisit or data.recipe.method == "ica" or data.recipe.bins is not None
    if cluster.can_fit(data) or (data.repeatable and not needed):
        rows.release()
    if cluster.can_fit(data):
        summary = cluster.summarise(data)
    else:
        summary, on_probation = None, not (needed or data.repeatable)
        for part in summaries(rows, width, data.recipe, runtime):
            summary = merged(summary, part)
            if on_probation and summary and rows.cells > PROBATION_CELLS and summary.count > 2 * width:
                on_probation = False
                if _needs_one_pass(rows, completed(summary)):
                    rows.release()
    return None if summary is None else completed(summary)


def _needs_one_pass(rows: Rows, moments: Moments) -> bool:
    """Whether the start of a pipe shows that its moments will do, so that its rows need not be kept."""
    try:
        solve.from_moments(Problem(rows.data.recipe, rows.data.provenance, moments.margins), moments)
    except PcaError as error:
        return not isinstance(error, solve.UnresolvedError)
    return True


def _tall(rows: Rows) -> Model:
    if (moments := moments_of(rows)) is None:
        raise solve.too_few_rows(0)
    problem = Problem(rows.data.recipe, rows.data.provenance, moments.margins)
    second_pass = Panels(rows, problem, turn=False).cross if rows.available else None
    with rows.runtime.solving():
        return solve.from_moments(problem, moments, second_pass)


def _direct(panels: Panels) -> Model:
    """From the Gram or covariance matrix, whichever is smaller."""
    problem, runtime, side = panels.problem, panels.rows.runtime, panels.side
    runtime.reserve(matrix_bytes(side), f"finding this many components from a {side:,} × {side:,} matrix")
    matrix = panels.cross()
    with runtime.solving():
        found, k = problem.decompose(matrix, panels.cross)
    return problem.model(found.values, panels.axes(found.values[:k], found.vectors[:k]))


def _krylov(panels: Panels) -> Model | None:
    """None if so many components are wanted that the direct way is quicker."""
    problem, runtime, recipe = panels.problem, panels.rows.runtime, panels.problem.recipe
    most = panels.side // (25 if runtime.fits(matrix_bytes(panels.side)) else 10)

    def wanted(estimates: np.ndarray) -> int | None:
        k = recipe.components if isinstance(recipe.components, int) else None
        if recipe.share is not None:
            k = choose.foreseen(estimates, problem.total, recipe.share, most)
        if k is None or k > most:
            return None
        runtime.reserve(3 * 8 * panels.side * krylov.basis_limit(k), f"finding {k:,} components")
        return k

    least = ((recipe.share or 0) - choose.TIE) * problem.total
    if (found := krylov.leading(panels.apply, panels.side, wanted, least, problem.noise)) is None:
        return None
    rank = len(found.values)
    k = choose.wanted(found.values, problem.total, problem.shape, recipe)
    granted = choose.granted(Spectrum(found.values, found.vectors, rank, final=True), k, recipe)
    axes = panels.axes(found.values[:granted], found.vectors[:granted])
    return problem.model(found.values, axes, np.append(found.values[len(axes) :], found.rest(problem.total)))
