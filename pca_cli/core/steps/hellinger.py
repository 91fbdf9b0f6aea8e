"""√(x / row sum) (Legendre and Gallagher, 2001). A row of zeros stays zero."""

import numpy as np

from pca_cli.core.errors import refuse_cells
from pca_cli.core.recipe import Recipe
from pca_cli.core.steps import Step
from pca_cli.core.steps.total import with_sum


def apply(rows: np.ndarray, recipe: Recipe) -> np.ndarray:
    refuse_cells(rows < 0, rows, "{} is negative, which --normalize hellinger cannot take", "Correct it, or use --na.")
    return np.sqrt(with_sum(rows, 1))


STEP = Step("Hellinger", apply, keeps_zeros=lambda _: True)
