"""Canonical correlation analysis (Hotelling, 1936): whiten each block, then one SVD."""

from dataclasses import dataclass

import numpy as np

from pca_cli.core.errors import PcaError, counted
from pca_cli.core.spectrum import oriented


@dataclass(frozen=True)
class Pairs:
    """Falling `correlations` (k,), and `weights` (2k, m) that give unit variance: the first block's k first."""

    correlations: np.ndarray
    weights: np.ndarray


def canonical_pairs(covariance: np.ndarray, second: np.ndarray, rows: int, k: int | None) -> Pairs:
    """The first `k` pairs, or all. `second` (m,) marks the columns of the second block."""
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
    return Pairs(np.minimum(correlations[:k], 1), np.vstack([signs * x, signs * y]))


def own_blocks(second: np.ndarray, k: int) -> np.ndarray:
    """(2k, m) mask of the columns in each score's own block."""
    return np.repeat([~second, second], k, axis=0)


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
