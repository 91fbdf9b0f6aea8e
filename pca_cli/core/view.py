"""The axes that a picture can show: a model's scores, then the components that it did not keep."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from pca_cli.core.errors import PcaError
from pca_cli.core.model import Model
from pca_cli.core.moments import Margins
from pca_cli.core.problem import Matrix, Problem
from pca_cli.core.solvers.principal import UnresolvedError, principal_components
from pca_cli.core.solvers.spectrum import oriented

MOST_AXES = 10


@dataclass(frozen=True, eq=False)
class View:
    """d axes, of which the first are the model's scores at the positions `kept`."""

    model: Model
    kept: list[int]
    names: list[str]
    weights: np.ndarray  # (d, m), or (d, landmarks)
    covariances: np.ndarray  # (d, m), with the standardised columns
    explained: np.ndarray  # (d,)
    pair: tuple[int, int]  # the two that were asked for
    lone: bool = False  # only one component is known, so the second axis is a row's distance from it

    @classmethod
    def of(
        cls, model: Model, axes: tuple[int, int], least: int = 2, rows: Matrix | None = None, iterate: int = 0
    ) -> Self:
        """With the two `axes`, counted from 1, and at `least` so many if the moments or the fitted `rows` give them."""
        pair, order = [number - 1 for number in axes], _order(model)
        parts = [_axes(model, order)]
        if (count := max(least, max(pair) + 1)) > len(order):
            parts += _unkept(model, count, rows, iterate)
        names, weights, covariances, explained = (np.concatenate(each) for each in zip(*parts, strict=True))
        model = replace(model, moments=None)
        if len(names) == 1 and sorted(pair) == [0, 1]:
            rest = max(model.total_variance - explained[0], 0) if model.spectrum[1:].any() else 0
            weights, covariances = (np.pad(each, ((0, 1), (0, 0))) for each in (weights, covariances))
            both = [names[0], f"distance from {names[0]}"]
            return cls(model, order, both, weights, covariances, np.append(explained, rest), (pair[0], pair[1]), True)
        if max(pair) >= len(names):
            refit = rows is None and np.count_nonzero(model.spectrum) > len(names)
            raise PcaError(
                f"--axes asks for component {max(pair) + 1}, but "
                + (f"the model keeps {len(names)} and no moments." if refit else f"the rank is {len(names)}."),
                f"Fit it again with -k {max(pair) + 1}." if refit else "",
            )
        chosen = sorted({*range(min(len(names), MOST_AXES)), *pair})
        kept, places = [order[i] for i in chosen if i < len(order)], (chosen.index(pair[0]), chosen.index(pair[1]))
        return cls(model, kept, names[chosen].tolist(), weights[chosen], covariances[chosen], explained[chosen], places)

    @cached_property
    def variance(self) -> np.ndarray:
        """(d,) of the projections."""
        variance = np.ones(len(self.names)) if self.model.method.paired else self.explained.copy()
        variance[: len(self.kept)] = self.model.score_variance[self.kept]
        return variance

    @cached_property
    def correlations(self) -> np.ndarray:
        """(d, m)."""
        sizes = np.sqrt(self.variance)[:, None] * np.sqrt(self.model.column_variance)
        return np.clip(self.covariances / np.where(sizes > 0, sizes, np.inf), -1, 1)

    @cached_property
    def units(self) -> tuple[np.ndarray, np.ndarray]:
        """The factors and offsets (d,) from projections to scores. A selected column gets its own unit back."""
        model, factors, offsets = self.model, np.ones(len(self.names)), np.zeros(len(self.names))
        if model.selected is not None:
            columns = model.selected[self.kept]
            factors[: len(columns)] = model.preparation.scale[columns]
            offsets[: len(columns)] = model.preparation.mean[columns]
        elif model.recipe.whiten:
            factors /= np.sqrt(np.where(self.variance > 0, self.variance, 1))
        return factors, offsets

    def scores(self, standardised: np.ndarray, projections: np.ndarray) -> np.ndarray:
        """(n, d), given the model's own `projections`. Kept scores are those of `transform`, before any bins."""
        model, more = self.model, self.weights[len(self.kept) :]
        if self.lone:
            others = np.linalg.norm(standardised - projections @ model.patterns, axis=1, keepdims=True)
        else:
            others = replace(model, components=more).project(standardised) if len(more) else projections[:, :0]
        scores = np.hstack([projections[:, self.kept], others]) * self.units[0] + self.units[1]
        if model.recipe.unit:
            lengths = np.linalg.norm(model.whitened(projections), axis=1, keepdims=True)
            scores /= np.where(lengths > 0, lengths, 1)
        return scores


def _order(model: Model) -> list[int]:
    """Canonical scores go pair by pair, so that axes 1 and 2 are the first pair."""
    return np.arange(len(model.components)).reshape(-1, model.k).T.ravel().tolist()


def _axes(model: Model, chosen: list[int], prefix: str | None = None) -> tuple[np.ndarray, ...]:
    names = np.array(model.score_names(prefix), object)
    return tuple(each[chosen] for each in (names, model.components, model.column_covariances, model.explained_variance))


def _unkept(model: Model, count: int, rows: Matrix | None, iterate: int) -> list[tuple[np.ndarray, ...]]:
    """The axes after the model's own, up to about `count` in all, from a fit that keeps more."""
    method, moments = model.method, model.moments
    if moments is not None:
        margins, rows = moments.margins, None
    elif rows is not None:
        rows = rows.kept(model.preparation.filled) if model.recipe.missing == "estimate" else rows
        margins = rows.total(Margins.of)
    else:
        return []
    recipe = replace(model.recipe, components="all", variance=None)
    problem = Problem(recipe, model.coding, model.provenance, margins, moments, rows, iterate)
    if not method.has_limits:
        wider = method.fit(problem)
        return [_axes(wider, _order(wider)[len(model.components) :])]
    try:
        wider = principal_components(replace(problem, sketch=0 if method.selects else count))
    except UnresolvedError:
        fewer = min(count, len(model.columns)) - 1
        return _unkept(model, fewer, rows, iterate) if fewer > model.k and not method.selects else []
    if model.selected is None:
        return [_axes(wider, list(range(model.k, wider.k)), "PC")]
    # The principal components of what the selected columns leave unexplained.
    roots = np.sqrt(wider.explained_variance)[:, None] * wider.components
    _, singular, axes = np.linalg.svd(roots - roots[:, model.selected] @ model.patterns, full_matrices=False)
    values = np.square(singular[: max(min(wider.k, count) - model.k, 0)])
    axes = (axes * oriented(axes)[:, None])[: len(values)]
    names = np.array([f"residual PC{i + 1}" for i in range(len(values))], object)
    return [(names, axes - axes @ model.patterns.T @ model.components, values[:, None] * axes, values)]
