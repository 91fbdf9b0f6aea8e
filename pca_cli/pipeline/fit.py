"""Fitting a model on rows: the principal components, then what the method makes of them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from pca_cli.core import rotation, solve
from pca_cli.core.bins import Bins
from pca_cli.core.errors import PcaError
from pca_cli.core.kernel import Kernel, Similarities, median_gamma
from pca_cli.core.model import Model
from pca_cli.core.prepare import standardise
from pca_cli.core.recipe import Recipe
from pca_cli.pipeline import cluster, routes
from pca_cli.pipeline.dataset import Dataset
from pca_cli.pipeline.opening import Request
from pca_cli.pipeline.rows import Rows, batches
from pca_cli.pipeline.runtime import Runtime
from pca_cli.pipeline.sampling import Reservoir
from pca_cli.pipeline.store import Kept, slab
from pca_cli.pipeline.summary import matrix_bytes
from pca_cli.tables.reading import Reading
from pca_cli.tables.table import Block

LANDMARK_SALT = 1 << 32


def fit_tables(tables: Sequence[object], recipe: Recipe, reading: Reading, runtime: Runtime) -> Model:
    """A model to keep, with a fingerprint of each table."""
    recipe.check_method()
    data = Dataset.open(tables, Request(reading, recipe, fingerprint=True), runtime)
    model, _ = fit(data)
    if len(model.provenance.fingerprints) < len(data.fingerprints):
        runtime.note("some of the tables hold the same rows, and each is counted")
    return model


def fit(data: Dataset, revisit: bool = False) -> tuple[Model, Rows]:
    """The model, and the rows, which can be gone through again if `revisit`."""
    recipe = data.recipe
    rows = Rows(data, revisit)
    cluster.note_if_local(data)
    model = _kernel(rows) if recipe.method == "kernel" else routes.linear_model(rows)
    if recipe.method == "varimax":
        model = rotation.by_varimax(model)
    elif recipe.method == "ica":
        model = _ica(model, rows)
    return (model if recipe.bins is None else _binned(model, rows, recipe.bins)), rows


def _stored_scores(model: Model, rows: Rows) -> list[Kept]:
    def scores(block: Block) -> np.ndarray:
        return model.whitened(model.project(model.standardise(block.fitted, block.gaps)))

    cluster.note_local(rows.runtime, "the pass over the scores")
    return [rows.runtime.store.keep(part) for part in rows.runtime.map(scores, rows)]


def _ica(model: Model, rows: Rows) -> Model:
    whitened = _stored_scores(replace(model, recipe=replace(model.recipe, whiten=True)), rows)

    def terms(unmixing: np.ndarray) -> np.ndarray:
        def share(pieces: list[Kept]) -> np.ndarray:
            return np.sum([rotation.ica_terms(piece.get(), unmixing) for piece in pieces], axis=0)

        return reduce(np.add, rows.runtime.map(share, (whitened[i : i + 8] for i in range(0, len(whitened), 8))))

    return rotation.rotated(model, rotation.ica(terms, model.k, model.recipe.seed))


def _kernel(rows: Rows) -> Model:
    recipe, runtime, width = rows.data.recipe, rows.runtime, len(rows.data.names)
    rows.prefer_rereading()
    reservoir = Reservoir(recipe.landmarks, recipe.seed, LANDMARK_SALT)
    rows.data.observers.append(lambda block: reservoir.add(replace(block, carried=[]), only_usable=True))
    problem = routes.measure(rows)
    standardised = partial(standardise, mean=problem.margins.mean, scale=problem.scale, gaps=recipe.missing == "mean")
    drawn = reservoir.result()
    assert drawn is not None  # `measure` has found rows
    landmarks = standardised([drawn.values])
    size = matrix_bytes(len(landmarks)) + 8 * landmarks.nbytes
    runtime.reserve(size, f"a kernel with {len(landmarks):,} landmarks on {width:,} columns")
    kernel = Kernel(landmarks, recipe.gamma or median_gamma(landmarks), np.zeros(len(landmarks)))
    runs = (standardised([block.fitted for block in run]) for run in batches(rows, 1 << 19))
    pieces = (piece for run in runs for piece in kernel.pieces(run))
    summary = reduce(Similarities.merge, runtime.map(kernel.summarise, pieces, 35_000_000 + size // 6))
    with runtime.solving():
        return solve.from_similarities(problem, kernel, summary)


def _binned(model: Model, rows: Rows, count: int) -> Model:
    if count > model.n_samples:
        raise PcaError(f"--bins {count} is more than the {model.n_samples:,} rows.", "Use fewer bins.")
    scores = [(kept, None) for kept in _stored_scores(model, rows)]
    rows.runtime.reserve(3 * 8 * model.n_samples, "sorting the scores for --bins")
    columns = range(len(model.components))
    cuts = rows.runtime.map(
        lambda j: Bins.of(slab(scores, slice(j, j + 1))[:, 0], count), columns, 16 * model.n_samples
    )
    return replace(model, bins=Bins.stacked(list(cuts)))
