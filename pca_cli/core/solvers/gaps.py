"""Estimating gaps by regularised iterative PCA (Josse and Husson, 2012).

Fit on the filled rows, fill them from the fit, and go round again. Given a fit, each row's filling is solved for
outright, so all that is handed from one round to the next is the fit, and Anderson's (1965) mixing speeds that up.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pca_cli.core.errors import PcaError, counted
from pca_cli.core.model import Model
from pca_cli.core.moments import Margins, Moments
from pca_cli.core.preparation import Preparation
from pca_cli.core.problem import Problem
from pca_cli.core.solvers.principal import principal_components

MOST_ROUNDS, FREE_ROUNDS, MEMORY = 500, 12, 8  # a k that follows from a share is chosen anew in the free rounds
TOLERANCE = 1e-7  # of each column's standard deviation


@dataclass(frozen=True, eq=False)
class Estimate:
    """Standardised rows as `loadings` (r, m) times unit scores, plus equal `noise` with this standard deviation."""

    preparation: Preparation
    loadings: np.ndarray
    noise: float

    @classmethod
    def of(cls, model: Model) -> Self:
        """From the kept components, with missMDA's figure for the noise. Some of the variance must be left for it."""
        n, p = model.n_samples, model.free_shape[1]
        _, sizes, axes = np.linalg.svd(model.column_covariances / np.sqrt(model.score_variance)[:, None], False)
        k, values = max(min(model.k, p - 1, n - 2), 1), np.square(sizes)
        left = model.discarded[0] + values[k:].sum()
        variance = n * p / min(p, n - 1) * left / max((n - 1 - k) * (p - k), 1)
        variance = max(min([variance, *model.spectrum[k : k + 1]]), 1e-9 * values[k - 1])
        loadings = np.sqrt(np.maximum(values[:k] - variance, 0))[:, None] * axes[:k]
        return cls(model.preparation, loadings, float(np.sqrt(variance)))

    @property
    def filling(self) -> Preparation:
        return replace(self.preparation, factors=self.loadings / self.noise)

    def towards(self, other: Self) -> Self:
        """Turned to lie as near as it can to `other`, which changes nothing that it says."""
        left, _, right = np.linalg.svd(other.loadings @ self.loadings.T)
        return replace(self, loadings=left @ right @ self.loadings)

    def place(self, origin: Self, sizes: np.ndarray) -> np.ndarray:
        """As a vector, for columns with standard deviations of about these `sizes`."""
        mean, scale = self.preparation.mean - origin.preparation.mean, self.preparation.scale
        parts = [mean / sizes, np.log(scale / origin.preparation.scale), *(self.loadings * (scale / sizes))]
        return np.append(parts, self.noise / origin.noise)

    def at(self, place: np.ndarray, sizes: np.ndarray) -> Self:
        """The reverse of `place`, with this one as the origin."""
        parts, start = place[:-1].reshape(-1, len(sizes)), self.preparation
        moved = replace(start, mean=start.mean + parts[0] * sizes, scale=start.scale * np.exp(parts[1]))
        return type(self)(moved, parts[2:] * (sizes / moved.scale), max(abs(place[-1]), 1e-6) * self.noise)


def estimated(start: Problem) -> Problem:
    """From a problem whose gaps have the column means, one whose gaps have been estimated."""
    sizes = np.sqrt(np.where(start.varying, start.margins.variance, 1))
    tolerance = max(TOLERANCE, 1e-15 * np.abs(start.margins.mean / sizes)[start.varying].max())
    model = principal_components(start)
    origin = guess = Estimate.of(model)
    trail: list[tuple[np.ndarray, np.ndarray]] = []
    for number in range(MOST_ROUNDS):
        problem = _filled(start, guess.filling)
        cut = start.recipe if number < FREE_ROUNDS else replace(start.recipe, components=model.k, variance=None)
        try:
            found = Estimate.of(model := principal_components(replace(problem, recipe=cut)))
        except PcaError:  # the filling has collapsed into fewer dimensions
            break
        if len(found.loadings) != len(guess.loadings):
            guess, trail = found, []
            continue
        place = found.towards(guess).place(origin, sizes)
        step = place - guess.place(origin, sizes)
        if np.abs(step).max() < tolerance:
            return replace(problem, factors=guess.filling.factors)
        trail = trail if trail and step @ step < trail[-1][1] @ trail[-1][1] else []
        trail = [*trail[-MEMORY:], (place, step)]
        guess, problem = origin.at(_mixed(trail), sizes), start  # which lets the filled rows go
    raise PcaError(
        f"the estimates of the gaps did not converge, with {counted(model.k, 'component')}.",
        "Keep fewer with -k, leave out the emptiest columns with --max-missing, or use --missing mean.",
    )


def _filled(problem: Problem, filling: Preparation) -> Problem:
    if problem.moments is None:
        rows = problem.matrix.kept(filling.filled)
        return replace(problem, margins=rows.total(Margins.of), rows=rows)
    rows = problem.matrix.mapped(filling.filled)
    moments = rows.total(Moments.of, 3 * problem.moments.scatter.size // 2, 2 * problem.moments.scatter.nbytes)
    return replace(problem, margins=moments.margins, moments=moments, rows=rows)


def _mixed(trail: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """The blend of the last places whose steps most nearly cancel."""
    places, steps = map(np.array, zip(*trail, strict=True))
    blend = np.linalg.lstsq(np.diff(steps, axis=0).T, steps[-1], rcond=1e-8)[0]
    leap = blend @ np.diff(places, axis=0)
    return places[-1] - leap / max(1, 4 * np.abs(leap).max())
