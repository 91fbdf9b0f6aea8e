"""Each row rescaled to the same sum. A row of zeros stays zero."""

import numpy as np

from pca_cli.core.errors import refuse_cells
from pca_cli.core.recipe import Recipe
from pca_cli.core.steps import Step


def row_sums(rows: np.ndarray) -> np.ndarray:
    """(n, 1), of the cells that are present."""
    sums = rows @ np.ones(rows.shape[1], rows.dtype)
    if len(holed := np.flatnonzero(np.isnan(sums))):
        sums[holed] = np.nansum(rows[holed], axis=1)
    return sums[:, None]


def with_sum(rows: np.ndarray, total: float) -> np.ndarray:
    sizes = row_sums(rows) / total
    if (sizes <= 0).any():
        refuse_cells((rows < 0) & (sizes <= 0), rows, "{} leaves the row no positive total", "Try --normalize l2.")
    return rows / np.where(sizes > 0, sizes, 1)


def apply(rows: np.ndarray, recipe: Recipe) -> np.ndarray:
    return with_sum(rows, recipe.total)


STEP = Step("normalised", apply, keeps_zeros=lambda _: True)
