"""Each row rescaled to a sum of one million. A row of zeros stays zero."""

import numpy as np

from pca_cli.core.errors import refuse_cells
from pca_cli.core.recipe import Recipe
from pca_cli.core.steps import Step


def apply(rows: np.ndarray, recipe: Recipe) -> np.ndarray:
    sizes = np.nansum(rows, axis=1, keepdims=True) / 1e6
    if (sizes <= 0).any():
        refuse_cells((sizes <= 0) & (rows < 0), rows, "{} leaves the row no positive total", "Try --normalize l2.")
    return rows / np.where(sizes > 0, sizes, 1)


STEP = Step("normalised", apply)
