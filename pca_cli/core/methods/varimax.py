"""Components that are each about a few columns."""

import numpy as np

from pca_cli.core.errors import PcaError
from pca_cli.core.methods import Method
from pca_cli.core.model import Model
from pca_cli.core.problem import Problem
from pca_cli.core.solvers.principal import principal_components
from pca_cli.core.solvers.rotation import rotated


def fit(problem: Problem) -> Model:
    model = principal_components(problem)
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


METHOD = Method("Varimax", "RC", fit, loadings="covariances")
