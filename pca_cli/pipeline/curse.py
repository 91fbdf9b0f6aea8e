"""Measuring how a table's neighbourhoods fare as its dimensions are cut."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pca_cli.core.errors import PcaError, UsageError, counted
from pca_cli.core.problem import matrix_bytes
from pca_cli.core.verdicts.explanation import Explanation
from pca_cli.core.verdicts.geometry import intrinsic_dimension
from pca_cli.core.verdicts.neighbours import Search, Survival
from pca_cli.pipeline.data.sampling import Draw, Reservoir
from pca_cli.pipeline.fit import fit
from pca_cli.pipeline.job import Job
from pca_cli.pipeline.passes.census import begin, open_dataset
from pca_cli.pipeline.passes.first import first_pass
from pca_cli.pipeline.passes.work import Work
from pca_cli.pipeline.plan import keeping
from pca_cli.pipeline.run.runtime import Runtime
from pca_cli.tables.block import Block

SAMPLE, QUERIES = 2000, 200  # a small table's rows are all queries


@dataclass(frozen=True, eq=False)
class Probe:
    dimensions: Sequence[int]  # if none: powers of two, and then all
    neighbours: int


def survival(job: Job, probe: Probe, runtime: Runtime) -> Survival:
    """One pass gives the axes and a sample, and a second finds the neighbours of some of the sample."""
    model, given, neighbours = job.model, job.recipe, probe.neighbours
    if model is not None and model.method.paired:
        raise UsageError(f"curse needs components in order of variance, which {given.method} does not give.")
    if model is None and given.missing == "estimate":
        raise UsageError(
            "--missing estimate fills gaps from the kept components, and curse keeps them all.",
            "Fit a model with -k N, and give curse that.",
        )
    recipe = replace(given, sample=None, components="all")
    data = open_dataset(replace(job, recipe=recipe), runtime, scoring=model is not None)
    data = replace(data, carry=given.stratify is not None)
    start = begin(data, runtime)
    data, width = start.data, len(start.data.names)
    most = width if model is None else model.k
    if probe.dimensions and max(probe.dimensions) > most:
        raise PcaError(f"--dims {max(probe.dimensions)} is more than the {most:,} dimensions that there are.")
    largest = most if runtime.resources.fits(matrix_bytes(most)) else 513
    dimensions = probe.dimensions or [*(2**i for i in range((largest - 1).bit_length())), most]
    draw = partial(Draw.of, max(min(SAMPLE, 800_000 // width), QUERIES, 2 * neighbours + 2), given.seed)
    if model is None:
        sketch = max((k for k in dimensions if k < width or recipe.whiten), default=1)
        fitted = fit(start, runtime, revisit=True, also=partial(_drawn, draw, data.shape.rows), sketch=sketch)
        model, audit, rows, drawn = fitted.model, fitted.audit, fitted.rows, fitted.extra
    else:
        work = Work(partial(_drawn, draw, data.shape.rows))
        done = first_pass(start, work, runtime, keeping(data.shape))
        audit, rows, drawn = done.audit, done.rows, done.result
    assert rows is not None
    count = audit.usable
    if given.sample is not None and given.sample < audit.read:
        rows = rows.sample(Reservoir(given.sample, given.seed, runtime.store), given.stratify)
        drawn, count = rows.reduce(Work(partial(_drawn, draw, 0))), sum(kept.count for kept in rows.stored or ())
    if (sample := drawn and drawn.rows()) is None or len(sample.values) <= neighbours + 1:
        raise PcaError(
            f"too few rows: {counted(count, 'usable row')} cannot tell {neighbours} neighbours from the rest.",
            "Use fewer --neighbours.",
        )
    runtime.caution(*Explanation(model).cautions())
    dimensions = [k for k in dimensions if probe.dimensions or k == most or k < min(count - 1, most)]
    whole = count == len(sample.values)
    queries = sample.places if whole else sample.places[: int(np.clip(4e9 / count / width, QUERIES, 500))]
    search = Search(model, dimensions, sample.values.astype(float) if whole else sample.values, queries, neighbours)
    nearest = Work(lambda block: search.candidates((usable := block.only_usable()).values, usable.ids))
    rows.each(nearest, search.absorb, apart=False)
    metric = "cosine" if recipe.unit else "Euclidean"
    intrinsic = intrinsic_dimension(search.sample[0] - search.middles[0])
    levels = list(runtime.map(partial(search.level, count), range(len(dimensions))))
    return Survival(count, audit.usable, len(queries), width, neighbours, metric, intrinsic, levels)


def _drawn(draw: "partial[Draw]", rows: int, block: Block) -> Draw:
    return draw(rows, block.bare())
