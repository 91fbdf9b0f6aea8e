"""Turning the kept principal components within their own subspace: varimax and ICA."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pca_cli.core.errors import PcaError
from pca_cli.core.model import Model
from pca_cli.core.spectrum import oriented

ICA_STEPS = 500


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


def by_varimax(model: Model) -> Model:
    return rotated(model, varimax(model.components * np.sqrt(model.explained_variance)[:, None]))


def varimax(loadings: np.ndarray) -> np.ndarray:
    """Kaiser's (1958) normalised varimax rotation (k, k) of `loadings` (k, m).

    Each step turns disjoint pairs of components by their best angles. Unlike a gradient step, that
    also leaves a start that is the worst rotation, as two scaled columns always give.
    """
    k = len(loadings)
    lengths = np.linalg.norm(loadings, axis=0)
    loaded = lengths > 1e-12 * lengths.max()
    m = int(loaded.sum())
    both = np.hstack([loadings[:, loaded] / lengths[loaded], np.eye(k)])
    seats = np.arange(k + k % 2)  # a round-robin tournament, with a bye if k is odd
    for _ in range(5000):
        largest = 0.0
        for _ in range(len(seats) - 1):
            pairs = np.array([seats[: len(seats) // 2], seats[::-1][: len(seats) // 2]])
            first, second = pairs[:, (pairs < k).all(axis=0)]
            squares = np.square(both[first, :m] + 1j * both[second, :m])
            pull = np.square(squares).sum(axis=1) - np.square(squares.sum(axis=1)) / m
            angles = np.where(np.abs(pull) > 1e-12 * m, np.angle(pull) / 4, 0.0)
            turned = (both[first] + 1j * both[second]) * np.exp(-1j * angles)[:, None]
            both[first], both[second] = turned.real, turned.imag
            largest = max(largest, np.abs(angles).max(initial=0))
            seats[1:] = np.roll(seats[1:], 1)
        if largest < 1e-10:
            return both[:, m:]
    raise PcaError("the varimax rotation did not converge.", "Keep fewer components with -k.")


def ica_terms(whitened: np.ndarray, unmixing: np.ndarray) -> np.ndarray:
    """One block's share of FastICA's update: Σ g(Wz)zᵀ - Σ g′(Wz) W, for g = tanh."""
    g = whitened @ unmixing.T
    np.tanh(g, out=g)
    return g.T @ whitened - (len(g) - np.einsum("ij,ij->j", g, g))[:, None] * unmixing


def ica(terms: Callable[[np.ndarray], np.ndarray], k: int, seed: int) -> np.ndarray:
    """Symmetric FastICA (Hyvärinen, 1999). `terms(W)` sums `ica_terms` over all the rows."""
    unmixing = _nearest_rotation(np.random.default_rng(seed).standard_normal((k, k)))
    for step in range(ICA_STEPS):
        proposal = _nearest_rotation(terms(unmixing))
        agreement = np.einsum("ij,ij->i", proposal, unmixing)
        if np.abs(agreement).min() > 1 - 1e-9:
            return proposal
        # Full steps that have not settled by now are going round in circles, which half steps break.
        unmixing = proposal if step < 50 else _nearest_rotation(unmixing + np.sign(agreement)[:, None] * proposal)
    raise PcaError(
        f"ICA did not converge in {ICA_STEPS} steps; some of the {k} components may be Gaussian noise.",
        "Try a smaller -k, another --seed, or --method varimax.",
    )


def _nearest_rotation(matrix: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrix)
    return left @ right
