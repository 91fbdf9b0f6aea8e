"""Fitting on models: merging them, adding tables to them, or cutting a new k."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from pca_cli.core.coding import Category, Coding
from pca_cli.core.errors import PcaError, UsageError, listed
from pca_cli.core.model import Model
from pca_cli.core.moments import Moments
from pca_cli.core.problem import DIRECT_LIMIT, Problem
from pca_cli.core.recipe import CUT, SELECTION, Recipe, flags
from pca_cli.core.solvers import choose
from pca_cli.core.solvers.spectrum import ROUNDING, norms
from pca_cli.core.verdicts.drift import with_sample
from pca_cli.pipeline.fit import summarise
from pca_cli.pipeline.job import Job, picking
from pca_cli.pipeline.passes.census import open_dataset
from pca_cli.pipeline.passes.first import look_ahead
from pca_cli.pipeline.plan import plan_update
from pca_cli.pipeline.run.runtime import Runtime
from pca_cli.tables.names import locate

_SHAPING = ("method", "scale", "normalize", "log", "whiten", "unit", "total", "pseudocount", "pareto")
_REFIT = "Fit on all the tables at once."


def refit(models: Sequence[tuple[str, Model]], job: Job, runtime: Runtime) -> Model:
    """What a fit on all the rows would give. `models` come with their names; the first sets the options."""
    name, first = models[0]
    recipe, alone = _recipe(first, job), len(models) == 1 and not job.tables
    for other_name, other in models:
        _check_exact(other_name, other, alone)
    if alone and first.moments is None and first.covariances is None:
        return with_sample(_shortened(name, first, recipe), None, [first])

    coding = reduce(_with_levels_of, (other.coding for _, other in models[1:]), first.coding)
    if job.tables:
        known = replace(first, preparation=replace(first.preparation, coding=coding))
        # A format 1 model may know a table by the second fingerprint, which tells -0.0 from 0.0.
        data = replace(open_dataset(replace(job, recipe=recipe, model=known), runtime), carry=False, zeros=(0.0, -0.0))
        coding = data.coding
    moments, rounding = _moments(name, first, first, coding)
    counted = dict.fromkeys(first.provenance.fingerprints, name)
    skipped, sample = sum(model.provenance.rows_skipped for _, model in models), None
    for other_name, other in models[1:]:
        more, its_rounding = _moments(other_name, other, first, coding)
        moments, rounding = moments.merge(more), np.maximum(rounding, its_rounding)
        _count_once(counted, ((other_name, [each]) for each in other.provenance.fingerprints))
    if job.tables:
        done = summarise(look_ahead(data, runtime), plan_update(data.shape, runtime.resources), runtime)
        added, drawn, _ = done.result
        sample = drawn and drawn.values
        moments, rounding = moments if added is None else moments.merge(added), np.maximum(rounding, data.rounding)
        _count_once(counted, done.audit.fingerprints(data))
        skipped += done.audit.provenance(data).rows_skipped
    provenance = replace(first.provenance, rounding=rounding, rows_skipped=skipped, fingerprints=tuple(counted))
    provenance = replace(provenance, columns=tuple(coding.columns), against=tuple(coding.spread(_against(first))))
    saved = replace(recipe, **{option: getattr(first.recipe, option) for option in (*SELECTION, "missing")})
    rank = max(model.rank for _, model in models)
    model = first.method.fit(Problem(saved, coding, provenance, moments.margins, moments, rank=rank))
    if not alone:
        runtime.note("the axes have moved, so scores from the earlier model are not comparable")
    return with_sample(model, sample, [model for _, model in models])


def _with_levels_of(coding: Coding, other: Coding) -> Coding:
    found = locate(*([each.name for each in side.categories] for side in (coding, other)))
    levels = (() if at is None else other.categories[at].levels for at in found)
    return replace(coding, categories=list(map(Category.including, coding.categories, levels)))


def _recipe(model: Model, job: Job) -> Recipe:
    """The model's options with the new cut. An option may be repeated, but not changed."""
    given, free = job.recipe, CUT | picking(model, job.reading)
    if not (given.fills or model.recipe.fills):  # the other policies fit the same rows
        free |= given.given & {"missing"}
    if changed := {name for name in given.given - free if getattr(given, name) != getattr(model.recipe, name)}:
        raise UsageError(
            f"the model fixes its options and columns, so {flags(changed)} cannot be changed.",
            "Leave it out, or fit on the tables afresh.",
        )
    chosen: dict[str, Any] = dict.fromkeys(SELECTION - {"include"}, ()) | {name: getattr(given, name) for name in free}
    recipe = replace(model.recipe, **chosen, given=frozenset())
    recipe.check_method()
    return recipe if given.given & CUT else replace(recipe, components=model.k)


def _check_exact(name: str, model: Model, alone: bool) -> None:
    recipe = model.recipe
    obstacles = {
        f"--method {recipe.method}, which needs the rows": model.method.revisits,
        "--bins, whose edges need the rows": recipe.bins is not None,
        "--missing mean, and more rows would change what filled its gaps": recipe.missing == "mean" and not alone,
        "--missing estimate, whose filling depends on all the rows and on k": recipe.missing == "estimate",
        "--top, and more rows may make other columns vary most": recipe.top is not None and not alone,
        "--max-missing, and more rows may leave out other columns": recipe.max_missing is not None and not alone,
        "--sample, and a sample of all the rows would be another": recipe.sample is not None and not alone,
    }
    for obstacle, present in obstacles.items():
        if present:
            raise PcaError(f"the result cannot be exact: {name} was fitted with {obstacle}.", _REFIT)


def _moments(name: str, model: Model, first: Model, coding: Coding) -> tuple[Moments, np.ndarray]:
    """The moments and the rounding of `model`, for the columns of the `coding`."""
    if model.moments is None:
        raise PcaError(
            f"{name} keeps no moments: that takes more rows than columns, and at most {DIRECT_LIMIT:,} columns.", _REFIT
        )
    differing = {option for option in _SHAPING if getattr(model.recipe, option) != getattr(first.recipe, option)}
    differing |= {"weights"} if (model.effective_rows is None) != (first.effective_rows is None) else set()
    if differing:
        raise PcaError(f"{name} was fitted with other options than the first model: {flags(differing)}.", _REFIT)
    ours, theirs = coding.variables, model.coding.variables
    pairs = enumerate(locate(ours, theirs))
    found = [at for j, at in pairs if at is not None and (j < coding.kept) == (at < model.coding.kept)]
    if not len(found) == len(ours) == len(theirs):
        odd = sorted({*first.columns} ^ {*model.columns})
        raise PcaError(f"{name} has other columns than the first model; only one of them has {listed(odd)}.", _REFIT)
    if not np.array_equal(np.isin(theirs, _against(model))[found], np.isin(ours, _against(first))):
        raise PcaError(f"{name} was fitted with other options than the first model: --against.", _REFIT)
    order = found[: coding.kept]
    for category, at in zip(coding.categories, found[coding.kept :], strict=True):
        own, start = model.coding.categories[at - coding.kept].codes, model.coding.spans[at - coding.kept].start
        order += [start + own[key] if key in own else -1 for key in category.codes]
    return model.moments.reordered(order), np.append(model.provenance.rounding, ROUNDING)[order]


def _against(model: Model) -> list[str]:
    second = model.coding.by_variable(np.isin(model.columns, model.provenance.against).astype(int))
    return [model.coding.variables[j] for j in np.flatnonzero(second).tolist()]


def _count_once(counted: dict[str, str], more: Iterable[tuple[str, Sequence[str]]]) -> None:
    for name, fingerprints in more:
        for fingerprint in counted.keys() & fingerprints:
            raise PcaError(
                f"a table would be counted twice: {counted[fingerprint]} already has the rows of {name}.",
                "If this is a retry, the first try succeeded.",
            )
        counted[fingerprints[0]] = name


def _shortened(name: str, model: Model, recipe: Recipe) -> Model:
    """Without moments, a model can still give up its last components."""
    k = choose.wanted(model.spectrum, model.total_variance, model.free_shape, recipe)
    if not isinstance(recipe.components, int) and model.has_whole_spectrum:
        k = min(k, int(np.count_nonzero(model.spectrum)))
    if k > model.k or (recipe.components == "auto" and not model.has_whole_spectrum):
        raise PcaError(f"{name} keeps no moments, so it cannot give more than its {model.k} components.", _REFIT)
    powers = np.array([1, 2, 3])
    return replace(
        model,
        preparation=replace(model.preparation, recipe=replace(model.recipe, components=k, variance=None)),
        sample_distances=None,
        components=model.components[:k],
        explained_variance=model.explained_variance[:k],
        discarded=(model.discarded**powers + norms(model.explained_variance[k:]) ** powers) ** (1 / powers),
    )
