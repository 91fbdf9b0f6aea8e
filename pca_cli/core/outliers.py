"""Hotelling's T² within the kept components, and the squared residual Q outside them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pca_cli.core.errors import PcaError
from pca_cli.core.model import Model


@dataclass(frozen=True)
class Verdicts:
    """For n rows. `culprit` is the index of the column most responsible, or -1 for a row within the limits."""

    t2: np.ndarray
    q: np.ndarray
    culprit: np.ndarray


@dataclass(frozen=True)
class Limits:
    model: Model
    t2: float
    q: float

    @classmethod
    def of(cls, model: Model, alpha: float, new_rows: bool) -> Self:
        """Limits that together flag `alpha` of clean Gaussian rows, either new or the fitted ones."""
        from scipy import special

        n, k = model.n_samples, model.k
        free = n - k - 1
        if free < 1:
            raise PcaError(f"{n} rows are too few for outlier limits on {k} components.", "Use a smaller -k.")
        level = 1 - (alpha / 2 if model.discarded.all() else alpha)
        if new_rows:
            t2 = k * (n * n - 1) / (n * (n - k)) * special.fdtri(k, n - k, level)
        else:
            t2 = (n - 1) ** 2 / n * special.betaincinv(k / 2, free / 2, level)
        if not model.discarded.all():
            return cls(model, t2, np.inf)
        # Q is a weighted sum of χ²s. A shifted χ² with its first three moments (Imhof, 1961) has the right
        # tail even where a few weights dominate. Sampling inflates θ₂ and θ₃, which matters for wide tables.
        theta1 = model.discarded[0]
        theta2, theta3 = np.power(model.discarded[1:] / theta1, [2, 3])  # in units of θ₁
        theta2 = max(theta2 - 1 / n, 1 / max(len(model.mean) - k, 1))
        theta3 = np.clip(theta3 - 3 * theta2 / n - 1 / n**2, theta2**2, theta2**1.5)
        h = theta2**3 / theta3**2
        q = theta1 * (1 + (special.chdtri(h, 1 - level) - h) * theta3 / theta2)
        # The axes lean towards the fitted rows, so new rows lie further from them.
        return cls(model, t2, q * ((n - 1) / free) ** 2 * (1 + 1 / n) if new_rows else q)

    def judge(self, standardised: np.ndarray, projections: np.ndarray) -> Verdicts:
        """The culprit is the column whose correction helps most (Alcala and Qin, 2009)."""
        weights, patterns, variance = self.model.components, self.model.patterns, self.model.score_variance
        residuals = projections @ patterns
        np.subtract(standardised, residuals, out=residuals)
        t2 = np.square(projections) @ (1 / variance)
        q = np.einsum("ij,ij->i", residuals, residuals)
        flagged = (t2 > self.t2) | (q > self.q)
        slope = (projections[flagged] / variance) @ weights / self.t2 + residuals[flagged] / self.q
        unexplained = np.maximum(1 - np.einsum("ij,ij->j", weights, patterns), 0)
        curvature = (1 / variance) @ np.square(weights) / self.t2 + unexplained / self.q
        culprit = np.full(len(q), -1)
        culprit[flagged] = (np.square(slope) / np.where(curvature > 0, curvature, np.inf)).argmax(axis=1)
        return Verdicts(t2, q, culprit)
