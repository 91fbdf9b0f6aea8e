"""Measuring how a table's neighbourhoods fare as its dimensions are cut."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pca_cli.core import geometry
from pca_cli.core.errors import PcaError, UsageError, counted
from pca_cli.core.geometry import Level, Survival
from pca_cli.core.model import Model
from pca_cli.core.recipe import Recipe
from pca_cli.pipeline import cluster
from pca_cli.pipeline.dataset import Dataset
from pca_cli.pipeline.fit import fit
from pca_cli.pipeline.opening import Request
from pca_cli.pipeline.runtime import Runtime
from pca_cli.tables.reading import Reading


@dataclass(frozen=True)
class Probe:
    dimensions: Sequence[int]  # if none: powers of two, and then all
    neighbours: int


def survival(
    tables: Sequence[str], model: Model | None, recipe: Recipe, reading: Reading, probe: Probe, runtime: Runtime
) -> Survival:
    """With no model, the axes are those of the sample."""
    dimensions, neighbours = probe.dimensions, probe.neighbours
    request = Request(reading, recipe) if model is None else Request.beside(model, reading, recipe)
    if model is not None and model.recipe.method == "cca":
        raise UsageError("curse needs components in order of variance, which cca does not give.")
    recipe = replace(request.recipe, components="all")
    data = Dataset.open(tables, replace(request, recipe=recipe, carry=False), runtime)
    cluster.note_local(runtime, "curse")
    blocks = list(data.read())
    if (rows := sum(block.count for block in blocks)) <= neighbours + 1:
        raise PcaError(
            f"too few rows: {counted(rows, 'usable row')} cannot tell {neighbours} neighbours from the rest.",
            "Use fewer --neighbours.",
        )
    most = len(data.names) if model is None else model.k
    if dimensions and max(dimensions) > most:
        raise PcaError(f"--dims {max(dimensions)} is more than the {most:,} dimensions that there are.")
    dimensions = dimensions or [*(2**i for i in range((min(most, rows - 1) - 1).bit_length())), most]
    model = model or fit(data)[0]

    points = np.concatenate([model.standardise(block.fitted, block.gaps) for block in blocks])
    with runtime.solving():
        scores = model.scores(model.project(points))
    scores = scores if model.bins is None else model.bins.decode(scores)
    points, scores = points - np.median(points, axis=0), scores - np.median(scores, axis=0)
    found = list(runtime.map(lambda k: geometry.neighbourhoods(scores[:, :k].copy(), neighbours), dimensions))
    with runtime.solving():
        recalls = geometry.recall(points, [each.nearest for each in found])
        intrinsic = geometry.intrinsic_dimension(points)
    levels = [
        Level(
            k,
            min(float(model.explained_variance[:k].sum()) / model.total_variance, 1),
            each.contrast,
            each.hubness,
            recall,
        )
        for k, each, recall in zip(dimensions, found, recalls.tolist(), strict=True)
    ]
    return Survival(rows, len(data.names), neighbours, intrinsic, levels)
