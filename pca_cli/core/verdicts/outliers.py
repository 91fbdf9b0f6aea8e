"""Hotelling's T² within the kept components, and the squared residual Q outside them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from pca_cli.core.errors import PcaError
from pca_cli.core.model import Model
from pca_cli.core.solvers.spectrum import NEGLIGIBLE
from pca_cli.core.verdicts.limits import gaussian_limits, stand_in, wide_t2_limit

ALPHA = 0.01


@dataclass(frozen=True, eq=False)
class Distances:
    """How n rows lie from a model."""

    t2: np.ndarray
    q: np.ndarray
    residuals: np.ndarray  # (n, m)
    departures: np.ndarray  # (n, constant columns): where a row leaves one by more than rounding

    @classmethod
    def of(cls, model: Model, standardised: np.ndarray, projections: np.ndarray, rounding: np.ndarray) -> Self:
        """`rounding` is that of the rows, which may be coarser than the model's."""
        residuals = projections @ model.patterns
        np.subtract(standardised, residuals, out=residuals)
        constant = np.flatnonzero(model.column_variance == 0)
        tolerance = 8 * (np.maximum(model.provenance.rounding, rounding) * np.abs(model.preparation.mean))[constant]
        departures = np.abs(residuals[:, constant]) > tolerance
        residuals[:, constant] *= departures
        t2 = np.einsum("ij,ij->i", projections, model.over_variance(projections))
        return cls(t2, np.einsum("ij,ij->i", residuals, residuals), residuals, departures)


def constants_bind(model: Model) -> bool:
    """Whether leaving a constant column is a fault by itself. If many are constant, they are only rarely used."""
    return 0 < len(model.columns) - model.shape[1] <= max(len(model.columns) / 5, 1)


@dataclass(frozen=True, eq=False)
class Limits:
    """`q` is infinite where nothing lies outside the kept components."""

    model: Model
    t2: float
    q: float

    @classmethod
    def of(cls, model: Model, alpha: float, new: bool = True) -> Self:
        """Limits that together flag `alpha` of clean Gaussian rows, either `new` or the fitted ones."""
        n, varying, k, values = model.free_shape[0], model.shape[1], model.k, _variances(model)
        if n - k < 2:
            rows = f"{n} {'effective ' * (model.effective_rows is not None)}rows"
            raise PcaError(f"{rows} are too few for outlier limits on {k} components.", "Use a smaller -k.")
        if len(values) >= n:  # so few equal rows would have had the same variance in fewer directions
            values = np.append(values[:k], values[k : n - 1] * (values[k:].sum() / values[k : n - 1].sum()))
            values[:k] = np.maximum(values[:k], values[k])
        t2, q = gaussian_limits(values, k, n, alpha, new, model.recipe.scale)
        if new and varying > n and k < len(values) == n - 1 and model.selected is None:
            t2 = wide_t2_limit(t2, values, k, (n, varying), alpha / 2, model.recipe.scale)
        if not new and model.effective_rows is not None:  # a row of little weight is as good as new
            t2, q = np.maximum([t2, q], gaussian_limits(values, k, n, alpha, True, model.recipe.scale))
        if len(values) < min(n - 1, varying):  # some columns follow from others, up to what a solver takes for zero
            q = max(q, 100 * NEGLIGIBLE * model.spectrum[0] * varying)
        if k == len(values) and varying < len(model.columns) and not constants_bind(model):
            q = t2 * values[-1]  # a rarely used column may stray as far as the weakest component
        return cls(replace(model, moments=None), float(t2), float(q) or np.inf)

    @classmethod
    def if_any(cls, model: Model, alpha: float, new: bool = True) -> Self | None:
        return cls.of(model, alpha, new) if model.method.has_limits and model.free_shape[0] - model.k >= 2 else None

    def culprits(self, projections: np.ndarray, distances: Distances) -> np.ndarray:
        """For each row outside the limits, the column whose correction helps most (Alcala and Qin, 2009); else -1."""
        model = self.model
        flagged = (distances.t2 > self.t2) | (distances.q > self.q)
        residuals = distances.residuals[flagged] / self.q
        slope = (model.over_variance(projections[flagged]) / self.t2 - residuals @ model.patterns.T) @ model.components
        culprits = np.full(len(flagged), -1)
        culprits[flagged] = (np.square(slope + residuals) / self._curvature).argmax(axis=1)
        if constants_bind(model):
            departed = distances.departures.any(axis=1)
            constant = np.flatnonzero(model.column_variance == 0)
            culprits[departed] = constant[distances.departures[departed].argmax(axis=1)]
        return culprits

    @cached_property
    def _curvature(self) -> np.ndarray:
        """(m,) how the two statistics, each over its limit, bend along each column."""
        weights, patterns = self.model.components, self.model.patterns
        unexplained = np.maximum(1 - np.einsum("ij,ij->j", weights, 2 * patterns - patterns @ patterns.T @ weights), 0)
        within = np.einsum("ij,ji->j", weights, self.model.over_variance(weights.T))
        curvature = within / self.t2 + unexplained / self.q
        return np.where(curvature > 0, curvature, np.inf)


def _variances(model: Model) -> np.ndarray:
    """All the positive variances, with a stand-in for those that iteration did not find."""
    if model.residual_spectrum is not None:  # a regression on some columns is a PCA in which they dwarf the others
        rest = model.residual_spectrum
        return np.append(np.full(model.k, 1e4 * rest[0] if len(rest) else model.explained_variance.min()), rest)
    known, (n, varying) = model.spectrum[model.spectrum > 0], model.shape
    if model.has_whole_spectrum:
        return known
    found = known[model.k :] / known[-1]
    left, squares = (model.discarded[:2] / known[-1]) ** [1, 2] - [found.sum(), found @ found]
    if left < 1e-9:
        return known
    return np.append(known, known[-1] * stand_in(left, squares, min(n - 1, varying) - len(known), max(n, varying)))
