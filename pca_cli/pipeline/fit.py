"""Fitting a model on tables."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from pca_cli.core.bins import Bins
from pca_cli.core.errors import PcaError
from pca_cli.core.merging import merged, total
from pca_cli.core.methods import method_of
from pca_cli.core.model import Model
from pca_cli.core.moments import GappedMoments, Margins, Moments
from pca_cli.core.problem import DIRECT_LIMIT, Problem, matrix_bytes, too_few_rows
from pca_cli.core.solvers.gaps import Estimate, estimated
from pca_cli.core.solvers.principal import UnresolvedError, principal_components
from pca_cli.core.sparse import Sparse
from pca_cli.core.steps import steps_of
from pca_cli.core.verdicts import drift, suspects
from pca_cli.pipeline.data.audit import Audit
from pca_cli.pipeline.data.dataset import Dataset
from pca_cli.pipeline.data.sampling import Draw
from pca_cli.pipeline.job import Job
from pca_cli.pipeline.passes.census import begin, open_dataset
from pca_cli.pipeline.passes.first import Pass, Start, first_pass
from pca_cli.pipeline.passes.rows import Rows
from pca_cli.pipeline.passes.work import Work
from pca_cli.pipeline.plan import Plan, most_to_iterate, plan_fit, rows_to_see, run_cells
from pca_cli.pipeline.run.allocator import release_freed_memory
from pca_cli.pipeline.run.runtime import Runtime
from pca_cli.pipeline.settings import ALLOWANCE
from pca_cli.tables.block import Block


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Model
    audit: Audit
    rows: Rows | None
    extra: Any  # the merged results of `also`


def fit_tables(job: Job, runtime: Runtime) -> tuple[Model, Dataset]:
    """A model to keep, with a fingerprint of each table."""
    data = replace(open_dataset(job, runtime), carry=False, zeros=(0.0,))
    start = begin(data, runtime)
    fitted = fit(start, runtime)
    if len(fitted.model.provenance.fingerprints) < len(fitted.audit.fingerprints(data)):
        runtime.note("some of the tables hold the same rows, and each is counted")
    return fitted.model, start.data


def fit(
    start: Start, runtime: Runtime, revisit: bool = False, also: Callable[[Block], Any] | None = None, sketch: int = 0
) -> Fitted:
    """If `revisit`, the rows can be gone through again. `also` is done to each block on the way."""
    data, recipe, method = start.data, start.data.recipe, method_of(start.data.recipe)
    plan = plan_fit(replace(start.shape, doubtful=_in_doubt(start, runtime)), recipe, revisit, runtime.resources)
    done = summarise(start, plan, runtime, also)
    summary, sample, extra = done.result
    if summary is None:
        raise too_few_rows(0)
    moments, margins = (summary, summary.margins) if plan.moments else (None, summary)
    iterate = most_to_iterate(margins.count, len(data.names), runtime.resources)
    rank = len(data.names) if done.rows is None else 0  # or the pipe would have been in doubt, and kept
    provenance, cells = done.audit.provenance(data), run_cells(min(margins.count, len(data.names)), runtime.resources)
    problem = Problem(recipe, data.coding, provenance, margins, moments, done.rows, iterate, rank, sketch, cells)
    if recipe.missing == "estimate" and done.audit.gaps.counts is not None:
        problem = estimated(problem)
    model = method.fit(problem)
    if recipe.missing == "estimate" and problem.factors is None and not method.selects:
        model = replace(model, preparation=Estimate.of(model).filling)
    if recipe.bins is not None and done.rows is not None:
        model = _binned(model, done.rows, recipe.bins)
    runtime.caution(*_cautions(data, model, sample))
    return Fitted(drift.with_sample(model, sample.values), done.audit, done.rows, extra)


def summarise(start: Start, plan: Plan, runtime: Runtime, also: Callable[[Block], Any] | None = None) -> Pass:
    """A first pass whose result is the moments or margins, a sample of the rows, and what `also` gives."""
    width, gaps = len(start.data.names), start.data.recipe.fills
    size = matrix_bytes(width, gaps) if plan.moments else 0
    runtime.reserve(size, f"the {width:,} × {width:,} matrix of moments")
    if runtime.resources.cluster is not None and not start.shape.portable:
        runtime.note("this fit runs locally: workers take no sample, and read no table that is turned or first copied")
    draw = partial(Draw.of, min(drift.SAMPLE_ROWS, drift.SAMPLE_CELLS // width + 1), 0, start.shape.rows)
    work = Work(partial(_summary, plan, gaps, draw, also), plan.cells, size // 4, sparse=not also)
    done = first_pass(start, work, runtime, plan.keep)
    if size > ALLOWANCE // 4:  # or what the threads have freed would still count during the solve
        release_freed_memory()
    summary, drawn, extra = done.result or (None, None, None)
    sample = drawn and drawn.rows()
    return replace(done, result=(summary.completed() if plan.moments and summary else summary, sample, extra))


def _summary(
    plan: Plan, gaps: bool, draw: Callable[[Block], Draw], also: Callable[[Block], Any] | None, block: Block
) -> tuple[Any, ...] | None:
    if not block.count:
        return None
    if not plan.moments:
        summary: Any = Margins.of(block.fitted, block.fitted_weights)
    elif not (plan.single and not gaps and (summary := _in_singles(block, plan.cells))):
        of, pieces = GappedMoments.of if gaps else Moments.of, block.bare().dense(max(plan.cells // 2, 1 << 18))
        summary = total(of(piece.fitted, piece.fitted_weights) for piece in pieces if piece.count)
    return summary, draw(block.bare()), also and also(block)


def _in_singles(block: Block, cells: int) -> Moments | None:
    """Sparse values may be rounded to float32 first, unless a column lies far from zero."""
    rounded = block.values.dtype != np.float32
    if rounded and not isinstance(block.values, Sparse):
        return None
    pieces = replace(block.bare(), values=block.values.astype(np.float32, copy=False)).dense(cells)
    moments = total(Moments.of_singles(piece.fitted) for piece in pieces)
    far = rounded and moments and (block.count * np.square(moments.mean) > 400 * moments.scatter.diagonal()).any()
    return None if far else moments


def _cautions(data: Dataset, model: Model, sample: Block) -> Iterator[str]:
    recipe, first = data.recipe, data.parts[0].table
    if model.shape[1] == 1 and len(data.schema) and model.kernel is None:
        yield "only one column varies, as in a long table; PCA needs a column for each measurement, so pivot it first"
    numbers = sample.values[:, : data.coding.kept]
    small = numbers.size and not (np.abs(numbers) > np.log(2) + 1e-9).any()
    if small and (recipe.log or recipe.normalize == "clr") and "pseudocount" not in recipe.given:
        yield "the values are so small that ln(1 + x) does little; for the true logarithm, use --pseudocount 0"
    if numbers.size and not (first.turned or steps_of(recipe) or data.parts[0].roles.lengths):
        order, chosen = np.argsort(sample.places), bool(recipe.columns or recipe.include)
        yield from suspects.cautions(numbers[order], sample.places[order], data.names, chosen)
        whole = len(order) == model.n_samples and not (model.provenance.rows_skipped or recipe.sample)
        if whole and len(data.parts) == 1:
            yield from suspects.summaries(numbers[order])


def _in_doubt(start: Start, runtime: Runtime) -> bool:
    """Whether the moments at the start of a long pipe fall short of a wanted component, so that it must be kept."""
    data, shape = start.data, start.shape
    long = shape.rows > rows_to_see(shape, data.recipe, runtime.resources)
    if shape.again != "never" or start.whole or not long or shape.width > DIRECT_LIMIT:
        return False
    of = GappedMoments.of if data.recipe.fills else Moments.of
    blocks = (kept.get() for kept in start.ahead if kept.count)
    moments = reduce(merged, (of(block.fitted, block.fitted_weights) for block in blocks)).completed()
    provenance = Audit().provenance(data)
    try:
        principal_components(Problem(data.recipe, data.coding, provenance, moments.margins, moments, rank=shape.width))
    except PcaError as error:
        return isinstance(error, UnresolvedError)
    return False


def _binned(model: Model, rows: Rows, count: int) -> Model:
    if count > model.n_samples:
        raise PcaError(f"--bins {count} is more than the {model.n_samples:,} rows.", "Use fewer bins.")
    scores = rows.kept(lambda run: model.whitened(model.projections(run)))
    rows.reserve(3 * 8 * model.n_samples, "sorting the scores for --bins")
    weights, width = scores.weights, len(model.components)
    columns = scores.slabs(lambda one, _: Bins.of(one[:, 0], count, weights), 1, width=width)
    return replace(model, bins=Bins.stacked(columns))
