"""What happens to measurements before the axes are applied."""

from collections.abc import Sequence

import numpy as np

from pca_cli.core.recipe import Normalize


def row_sizes(rows: np.ndarray, normalize: Normalize) -> np.ndarray:
    """What to divide each of (n, m) rows by. A row of zeros stays zero; gaps count as nothing."""
    filled = np.where(np.isnan(rows), 0.0, rows)
    sizes = filled.sum(axis=1) / 1e6 if normalize == "total" else np.sqrt(np.einsum("ij,ij->i", filled, filled))
    unsized = np.flatnonzero(sizes == 0)
    sizes[unsized[~filled[unsized].any(axis=1)]] = 1
    return sizes


def shifted(parts: Sequence[np.ndarray], origin: np.ndarray) -> np.ndarray:
    """The rows of all `parts` less `origin`, in one new array."""
    centred = np.empty_like(parts[0], shape=(sum(map(len, parts)), len(origin)), dtype=np.float64)
    for part, end in zip(parts, np.cumsum([len(part) for part in parts]), strict=True):
        np.subtract(part, origin, out=centred[end - len(part) : end])
    return centred


def standardise(parts: Sequence[np.ndarray], mean: np.ndarray, scale: np.ndarray, gaps: bool) -> np.ndarray:
    """(rows - mean) / scale. If there are `gaps`, they take the mean."""
    centred = shifted(parts, mean)
    if (scale != 1).any():
        centred /= scale
    if gaps:
        np.copyto(centred, 0.0, where=np.isnan(centred))
    return centred
