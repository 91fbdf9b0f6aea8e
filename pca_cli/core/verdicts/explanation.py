"""What a reduction cost, and what its components mean."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from pca_cli.core.errors import listed, percent, quoted
from pca_cli.core.model import Model
from pca_cli.core.solvers import choose
from pca_cli.core.verdicts.drift import Drift
from pca_cli.core.verdicts.outliers import ALPHA, Limits

if TYPE_CHECKING:
    from pca_cli.core.view import View

SHARES = (0.8, 0.9, 0.95, 0.99)


def largest(sizes: np.ndarray, most: int | None = None) -> np.ndarray:
    """Their places, from the largest down. Ties stay in order, so that a report is the same on every machine."""
    return np.argsort(-sizes, kind="stable")[:most]


@dataclass(frozen=True, eq=False)
class Component:
    component: str
    variance: float
    ratio: float
    cumulative: float
    kept: bool


@dataclass(frozen=True, eq=False)
class Judged:
    """How the rows of a scatter lie to the limits. Of all rows, so many are `outside`."""

    limits: Limits
    outside: int
    t2: np.ndarray
    q: np.ndarray
    culprits: np.ndarray  # as from `Limits.culprits`
    worst: list[int]  # the places in the scatter of the worst of all rows, from the worst down


@dataclass(frozen=True, eq=False)
class Scatter:
    """A sample of the `rows` in a seeded order, then any of the worst outliers that it missed."""

    rows: int
    sampled: int
    ids: np.ndarray  # (n,) they rise with the input
    place: Callable[[int], str]  # from an id to "line 12"
    scores: np.ndarray  # (n, the view's axes)
    measured: np.ndarray  # (n, the first few measurements)
    texts: dict[str, list[str]]  # the cells of some other columns
    color: str | None = None
    label: str | None = None
    shape: str | None = None
    judged: Judged | None = None


@dataclass(frozen=True, eq=False)
class Grouping:
    """Each score's share of variance between the groups of a column, and what random groups would get."""

    shares: np.ndarray
    chance: float


@dataclass(frozen=True, eq=False)
class Explanation:
    """A model, and what any rows add to it."""

    model: Model
    alpha: float = ALPHA
    groups: dict[str, Grouping] = field(default_factory=dict)
    scatter: Scatter | None = None
    drift: Drift | None = None
    view: "View | None" = None  # for pictures

    @cached_property
    def limits(self) -> Limits | None:
        return Limits.if_any(self.model, self.alpha)

    @cached_property
    def names(self) -> list[str]:
        return self.model.score_names()

    @cached_property
    def spectrum(self) -> list[Component]:
        """The kept components, then the principal components that were not kept."""
        model, kept = self.model, len(self.names)
        variances = np.concatenate([model.explained_variance, model.spectrum[kept:] if model.selected is None else []])
        prefix = "PC" if model.kernel is None else "KPC"
        names = self.names + [f"{prefix}{i + 1}" for i in range(kept, len(variances))]
        ratios = variances / model.total_variance
        rows = zip(names, variances.tolist(), ratios.tolist(), np.minimum(np.cumsum(ratios), 1).tolist(), strict=True)
        return [Component(*row, kept=i < kept) for i, row in enumerate(rows)]

    @property
    def retained(self) -> float:
        return self.spectrum[len(self.names) - 1].cumulative

    @property
    def lost_to_bins(self) -> float | None:
        """As a share of the total variance."""
        bins = self.model.bins
        return None if bins is None else float(bins.lost @ self.model.explained_variance) / self.model.total_variance

    @cached_property
    def loadings(self) -> np.ndarray | None:
        """(k, m): the weights; after a rotation, the covariances with unit scores. A kernel has none."""
        kind = self.model.method.loadings
        return None if kind is None else self.model.components if kind == "weights" else self._unit_covariances

    @property
    def loadings_give_scores(self) -> bool:
        recipe = self.model.recipe
        return self.model.method.loadings == "weights" and not (recipe.whiten or recipe.unit or recipe.bins)

    @cached_property
    def contributions(self) -> np.ndarray | None:
        if self.loadings is None:
            return None
        squares = np.square(self.loadings)
        if self.model.method.paired:  # its weights are per unit of each column
            squares *= self.model.column_variance
        return squares / squares.sum(axis=1, keepdims=True)

    @cached_property
    def correlations(self) -> np.ndarray:
        """(k, m), of each score with each column; zero for a constant column."""
        return np.clip(self._unit_covariances / np.sqrt(self._divisors), -1, 1)

    @cached_property
    def column_retained(self) -> np.ndarray:
        """(m,) shares of each column's variance. A constant column loses nothing."""
        held = np.einsum("ij,ij->j", self.model.patterns, self.model.column_covariances) / self._divisors
        return np.where(self.model.column_variance > 0, np.clip(held, 0, 1), 1.0)

    @cached_property
    def variable_retained(self) -> np.ndarray:
        """The same for each of the user's columns."""
        variance = self.model.column_variance
        held, whole = self.model.coding.by_variable(np.array([self.column_retained * variance, variance]))
        return np.divide(held, whole, out=np.ones(len(held)), where=whole > 0)

    @cached_property
    def variable_contributions(self) -> np.ndarray | None:
        """With each category's summed over its levels, if there are any."""
        coding, shares = self.model.coding, self.contributions
        return coding.by_variable(shares) if coding.categories and shares is not None else None

    @cached_property
    def stands_for(self) -> dict[str, list[str]]:
        """For each selected column, those left out that it correlates with most, the closest first."""
        sizes, found = np.abs(self.correlations), {name: list[str]() for name in self.names}
        for j in largest(sizes.max(axis=0)).tolist():
            if self.model.columns[j] not in found and self.model.column_variance[j]:
                found[self.names[sizes[:, j].argmax()]].append(self.model.columns[j])
        return found

    @property
    def pca_retained(self) -> float:
        """What as many principal components would keep."""
        return min(float(self.model.spectrum[: self.model.k].sum()) / self.model.total_variance, 1.0)

    @cached_property
    def rules(self) -> dict[str, int | None]:
        """The k that each rule would choose; None if too little of the spectrum is known."""
        model = self.model
        values, total = model.spectrum, model.total_variance
        if not len(values) or model.selected is not None:
            return {}
        rules = {f"{share:.0%}": choose.reaching(values, total, share) for share in SHARES}
        varying = np.flatnonzero(model.column_variance)
        scatter = None if model.moments is None else model.moments.scatter[np.ix_(varying, varying)]
        recipe = replace(model.recipe, components="auto")
        auto = choose.wanted(values, total, model.free_shape, recipe, scatter) if model.has_whole_spectrum else None
        return {**rules, "auto": auto}

    def cautions(self) -> list[str]:
        """What can change a conclusion."""
        model, variances = self.model, self.model.column_variance
        share = variances.max() / variances.sum()
        if model.recipe.divides or model.method.paired or len(variances) <= 2 or share <= 0.5:
            return []
        name = quoted(model.columns[variances.argmax()])
        return [f"{name} holds {percent(share)} of the variance; if the units differ, use --scale"]

    def notes(self) -> list[str]:
        """What else a careful user would want to be told about the fit."""
        model, k, notes = self.model, self.model.k, []
        constant = [model.columns[j] for j in np.flatnonzero(model.column_variance == 0)]
        if model.recipe.divides and constant:
            notes.append(f"constant, so left at zero: {listed(constant)}")
        if model.selected is None and k < len(model.spectrum) and model.spectrum[k] > 0.95 * model.spectrum[k - 1]:
            notes.append(f"components {k} and {k + 1} have nearly equal variance, so the last axis kept is unstable")
        deficient = k < min(model.n_samples - 1, model.free_shape[1])
        if model.recipe.components == "all" and model.method.has_limits and deficient:
            notes.append(
                f"the rank is {k}: no other direction has a variance that can be told from zero beside the first"
            )
        return notes

    @cached_property
    def _unit_covariances(self) -> np.ndarray:
        return self.model.column_covariances / np.sqrt(self.model.score_variance)[:, None]

    @cached_property
    def _divisors(self) -> np.ndarray:
        return np.where(self.model.column_variance > 0, self.model.column_variance, np.inf)
