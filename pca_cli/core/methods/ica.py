"""Independent signals that were mixed together."""

from collections.abc import Callable

import numpy as np

from pca_cli.core.errors import PcaError
from pca_cli.core.methods import Method
from pca_cli.core.model import Model
from pca_cli.core.moments import Weights
from pca_cli.core.problem import Problem
from pca_cli.core.solvers.principal import principal_components
from pca_cli.core.solvers.rotation import rotated

ICA_STEPS = 500


def fit(problem: Problem) -> Model:
    model = principal_components(problem)
    whitener = model.components.T / np.sqrt(model.explained_variance)
    whitened = problem.matrix.kept(lambda rows: model.preparation.standardise(rows) @ whitener)

    def terms(unmixing: np.ndarray) -> np.ndarray:
        return whitened.total(lambda rows, weights: ica_terms(rows, weights, unmixing))

    return rotated(model, ica(terms, model.k, problem.recipe.seed))


def ica_terms(whitened: np.ndarray, weights: Weights, unmixing: np.ndarray) -> np.ndarray:
    """One block's share of FastICA's update: Σ g(Wz)zᵀ - Σ g′(Wz) W, for g = tanh."""
    g = whitened @ unmixing.T
    np.tanh(g, out=g)
    weighted, mass = (g, len(g)) if weights is None else (g * weights[:, None], weights.sum())
    return weighted.T @ whitened - (mass - np.einsum("ij,ij->j", weighted, g))[:, None] * unmixing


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


METHOD = Method("ICA", "IC", fit, revisits=True, loadings="covariances")
