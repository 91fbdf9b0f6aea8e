"""What a reduction cost, and what its components mean."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pca_cli.core import choose
from pca_cli.core.errors import listed, quoted
from pca_cli.core.model import Model

SHARES = (0.8, 0.9, 0.95, 0.99)


@dataclass(frozen=True)
class Component:
    component: str
    variance: float
    ratio: float
    cumulative: float
    kept: bool


@dataclass(frozen=True)
class Scatter:
    """The scores (n, k) of a sample of the `rows`, and each one's label in the column `color`."""

    scores: np.ndarray
    rows: int
    color: str | None = None
    labels: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # of the rows, if there are few


@dataclass(frozen=True)
class Grouping:
    """Each score's share of variance between the groups of a column, and what random groups would get."""

    shares: np.ndarray
    chance: float


@dataclass(frozen=True)
class Evidence:
    """What the rows add to a model."""

    retained: float | None = None
    groups: dict[str, Grouping] = field(default_factory=dict)
    scatter: Scatter | None = None


@dataclass(frozen=True)
class Explanation:
    model: Model
    evidence: Evidence = field(default_factory=Evidence)

    @cached_property
    def names(self) -> list[str]:
        return self.model.score_names()

    @cached_property
    def spectrum(self) -> list[Component]:
        """The kept components, then the principal components that were not kept."""
        model, kept = self.model, len(self.names)
        variances = np.concatenate([model.explained_variance, model.spectrum[kept:]])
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
        if self.model.recipe.method in ("varimax", "ica"):
            return self._unit_covariances
        return self.model.components if self.model.kernel is None else None

    @cached_property
    def contributions(self) -> np.ndarray | None:
        if self.loadings is None:
            return None
        squares = np.square(self.loadings)
        if self.model.recipe.method == "cca":  # its weights are per unit of each column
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
    def rules(self) -> dict[str, int | None]:
        """The k that each rule would choose; None if too little of the spectrum is known."""
        model = self.model
        values, total = model.spectrum, model.total_variance
        if not len(values):
            return {}
        rules = {f"{share:.0%}": choose.reaching(values, total, share) for share in SHARES}
        return {**rules, "auto": choose.above_noise(values, *model.shape) if model.has_whole_spectrum else None}

    def cautions(self) -> list[str]:
        """What a careful user would want to be told about the fit."""
        model, notes = self.model, []
        variances, k = model.column_variance, model.k
        if model.recipe.scale and not variances.all():
            notes.append(
                f"constant, so left at zero: {listed([model.columns[j] for j in np.flatnonzero(variances == 0)])}"
            )
        share = variances.max() / variances.sum()
        if not model.recipe.scale and model.recipe.method != "cca" and len(variances) > 2 and share > 0.5:
            name = quoted(model.columns[variances.argmax()])
            notes.append(f"{name} holds {percent(share)} of the variance; if the units differ, use --scale")
        if k < len(model.spectrum) and model.spectrum[k] > 0.95 * model.spectrum[k - 1]:
            notes.append(f"components {k} and {k + 1} have nearly equal variance, so the last axis kept is unstable")
        return notes

    @cached_property
    def _unit_covariances(self) -> np.ndarray:
        return self.model.column_covariances / np.sqrt(self.model.score_variance)[:, None]

    @cached_property
    def _divisors(self) -> np.ndarray:
        return np.where(self.model.column_variance > 0, self.model.column_variance, np.inf)


def percent(share: float) -> str:
    """To one decimal, but never 0% or 100% for a share that is not."""
    if 1e-14 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 - 1e-14 else f"{share:.1%}"
