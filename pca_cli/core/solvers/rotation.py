"""Turning the kept principal components within their own subspace."""

from dataclasses import replace

import numpy as np

from pca_cli.core.model import Model
from pca_cli.core.solvers.spectrum import oriented


def rotated(model: Model, rotation: np.ndarray) -> Model:
    """Apply an orthogonal `rotation` (k, k) to the whitened scores, and order them by variance."""
    deviations = np.sqrt(model.explained_variance)[:, None]
    loadings = rotation @ (model.components * deviations)
    variances = np.square(loadings).sum(axis=1)
    order = np.argsort(-np.round(variances / variances.max(), 12), kind="stable")
    factor = (oriented(loadings) * np.sqrt(variances))[:, None]
    return replace(
        model,
        components=(factor * (rotation @ (model.components / deviations)))[order],
        covariances=(factor * loadings)[order],
        explained_variance=variances[order],
    )
