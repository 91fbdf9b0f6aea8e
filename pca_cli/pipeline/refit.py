"""Fitting on models: merging them, adding tables to them, or cutting a new k."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from pca_cli.core import choose, rotation, solve
from pca_cli.core.errors import PcaError, UsageError, listed
from pca_cli.core.model import Model
from pca_cli.core.moments import Moments
from pca_cli.core.recipe import CUT, SELECTION, Recipe, flags
from pca_cli.core.solve import DIRECT_LIMIT, Problem
from pca_cli.core.spectrum import norms
from pca_cli.pipeline import cluster, routes
from pca_cli.pipeline.dataset import Dataset
from pca_cli.pipeline.opening import Request
from pca_cli.pipeline.rows import Rows
from pca_cli.pipeline.runtime import Runtime
from pca_cli.tables.names import locate
from pca_cli.tables.reading import Reading

_SHAPING = ("method", "scale", "normalize", "log", "whiten")
_REFIT = "Fit on all the tables at once."


def refit(
    models: Sequence[tuple[str, Model]], tables: Sequence[str], given: Recipe, reading: Reading, runtime: Runtime
) -> Model:
    """What a fit on all the rows would give. `models` come with their names; the first sets the options."""
    name, first = models[0]
    recipe = _recipe(first, given, reading)
    alone = len(models) == 1 and not tables
    for other_name, other in models:
        _check_exact(other_name, other, alone)
    if alone and first.moments is None and recipe.method == "pca":
        return _shortened(name, first, recipe)

    moments = _moments(name, first, first)
    counted = dict.fromkeys(first.provenance.fingerprints, name)
    skipped = first.provenance.rows_skipped
    for other_name, other in models[1:]:
        moments = moments.merge(_moments(other_name, other, first))
        _count_once(counted, ((each, other_name) for each in other.provenance.fingerprints))
        skipped += other.provenance.rows_skipped
    if tables:
        data = Dataset.open(tables, Request(reading, recipe, first.columns, fingerprint=True), runtime)
        cluster.note_if_local(data)
        if (added := routes.moments_of(Rows(data))) is not None:
            moments = moments.merge(added)
        _count_once(counted, data.fingerprints)
        skipped += data.provenance.rows_skipped
    provenance = replace(first.provenance, rows_skipped=skipped, fingerprints=tuple(counted))
    with runtime.solving():
        saved = replace(
            recipe, columns=first.recipe.columns, exclude=first.recipe.exclude, missing=first.recipe.missing
        )
        model = solve.from_moments(Problem(saved, provenance, moments.margins), moments)
    if not alone:
        runtime.note("the axes have moved, so scores from the earlier model are not comparable")
    return rotation.by_varimax(model) if recipe.method == "varimax" else model


def _recipe(model: Model, given: Recipe, reading: Reading) -> Recipe:
    """The model's options with the new cut. An option may be repeated, but not changed."""
    free = CUT | (SELECTION if reading.transpose else set())
    if "mean" not in (given.missing, model.recipe.missing):  # the other policies fit the same rows
        free |= given.given & {"missing"}
    if changed := {name for name in given.given - free if getattr(given, name) != getattr(model.recipe, name)}:
        raise UsageError(
            f"the model fixes its options and columns, so {flags(changed)} cannot be changed.",
            "Leave it out, or fit on the tables afresh.",
        )
    recipe = replace(model.recipe, **{name: getattr(given, name) for name in free}, given=frozenset())
    recipe.check_method()
    return recipe if given.given & CUT else replace(recipe, components=model.k)


def _check_exact(name: str, model: Model, alone: bool) -> None:
    recipe = model.recipe
    obstacles = {
        f"--method {recipe.method}, which needs the rows": recipe.method in ("ica", "kernel"),
        "--bins, whose edges need the rows": recipe.bins is not None,
        "--missing mean, and more rows would change what filled its gaps": recipe.missing == "mean" and not alone,
        "--sample, and a sample of all the rows would be another": recipe.sample is not None and not alone,
    }
    for obstacle, present in obstacles.items():
        if present:
            raise PcaError(f"the result cannot be exact: {name} was fitted with {obstacle}.", _REFIT)


def _moments(name: str, model: Model, first: Model) -> Moments:
    """Those of `model`, in the column order of `first`."""
    if model.moments is None:
        raise PcaError(
            f"{name} keeps no moments: that takes more rows than columns, and at most {DIRECT_LIMIT:,} columns.", _REFIT
        )
    if differing := {option for option in _SHAPING if getattr(model.recipe, option) != getattr(first.recipe, option)}:
        raise PcaError(f"{name} was fitted with other options than the first model: {flags(differing)}.", _REFIT)
    found = locate(first.columns, model.columns)
    order = [at for at in found if at is not None]
    if not len(order) == len(first.columns) == len(model.columns):
        odd = sorted(set(first.columns) ^ set(model.columns))
        raise PcaError(f"{name} has other columns than the first model; only one of them has {listed(odd)}.", _REFIT)
    if not np.array_equal(
        np.isin(model.columns, model.provenance.against)[order], np.isin(first.columns, first.provenance.against)
    ):
        raise PcaError(f"{name} was fitted with other options than the first model: --against.", _REFIT)
    return model.moments.reordered(order)


def _count_once(counted: dict[str, str], more: Iterable[tuple[str, str]]) -> None:
    for fingerprint, name in more:
        if fingerprint in counted:
            raise PcaError(
                f"a table would be counted twice: {counted[fingerprint]} already has the rows of {name}.",
                "If this is a retry, the first try succeeded.",
            )
        counted[fingerprint] = name


def _shortened(name: str, model: Model, recipe: Recipe) -> Model:
    """Without moments, a model can still give up its last components."""
    k = choose.wanted(model.spectrum, model.total_variance, model.shape, recipe)
    if not isinstance(recipe.components, int) and model.has_whole_spectrum:
        k = min(k, int(np.count_nonzero(model.spectrum)))
    if k > model.k or (recipe.components == "auto" and not model.has_whole_spectrum):
        raise PcaError(f"{name} keeps no moments, so it cannot give more than its {model.k} components.", _REFIT)
    powers = np.array([1, 2, 3])
    return replace(
        model,
        recipe=recipe,
        components=model.components[:k],
        explained_variance=model.explained_variance[:k],
        discarded=(model.discarded**powers + norms(model.explained_variance[k:]) ** powers) ** (1 / powers),
    )
