"""Canonical correlation analysis (Hotelling, 1936): whiten each block, then one SVD."""

from dataclasses import replace

import numpy as np

from pca_cli.core.errors import PcaError, counted
from pca_cli.core.methods import Method
from pca_cli.core.model import Model
from pca_cli.core.problem import Problem
from pca_cli.core.solvers.spectrum import oriented


def fit(problem: Problem) -> Model:
    second = np.isin(problem.provenance.columns, problem.provenance.against)
    covariance, k = problem.covariance, cut if isinstance(cut := problem.recipe.components, int) else None
    correlations, weights = canonical_pairs(covariance, second, problem.margins.count, k)
    covariances = weights @ covariance
    own = np.repeat([~second, second], len(correlations), axis=0)
    model = problem.model(np.square(covariances * own).sum(axis=1), weights, rest=np.empty(0))
    return replace(
        model, components=weights, covariances=covariances, canonical_correlations=correlations, spectrum=np.empty(0)
    )


def canonical_pairs(covariance: np.ndarray, second: np.ndarray, rows: int, k: int | None) -> tuple[np.ndarray, ...]:
    """The first `k` correlations, or all, and weights (2k, m) that give unit variance: the first block's k first.

    `second` (m,) marks the columns of the second block.
    """
    x, y = _whitener(covariance, ~second), _whitener(covariance, second)
    if x.shape[1] + y.shape[1] >= rows:
        raise PcaError(
            f"too few rows for cca: with {rows:,} rows, {len(second):,} columns correlate perfectly by chance.",
            "Use more rows than columns, or reduce each block first.",
        )
    left, correlations, right = np.linalg.svd(x.T @ covariance @ y, full_matrices=False)
    if k is not None and k > len(correlations):
        raise PcaError(f"-k {k} is more than the rank of the smaller block: {counted(len(correlations), 'pair')}.")
    x, y = (x @ left).T[:k], (right @ y.T)[:k]
    signs = oriented(x)[:, None]
    return np.minimum(correlations[:k], 1), np.vstack([signs * x, signs * y])


def _whitener(covariance: np.ndarray, block: np.ndarray) -> np.ndarray:
    """(m, r) map to r uncorrelated unit scores of the block, leaving out what is collinear."""
    varying = np.flatnonzero(block & (covariance.diagonal() > 0))
    if not len(varying):
        raise PcaError("cca needs a column that varies on each side of --against.")
    sizes = np.sqrt(covariance.diagonal()[varying])[:, None]
    values, vectors = np.linalg.eigh(covariance[np.ix_(varying, varying)] / sizes / sizes.T)
    real = values > 1e-11 * values[-1]
    whitener = np.zeros((len(block), real.sum()))
    whitener[varying] = vectors[:, real] / np.sqrt(values[real]) / sizes
    return whitener


METHOD = Method("CCA", "C", fit, start="moments", paired=True)
