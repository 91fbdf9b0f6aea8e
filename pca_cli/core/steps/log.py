"""ln(1 + x)."""

import numpy as np

from pca_cli.core.errors import refuse_cells
from pca_cli.core.recipe import Recipe
from pca_cli.core.steps import Step


def apply(rows: np.ndarray, recipe: Recipe) -> np.ndarray:
    refuse_cells(rows <= -1, rows, "{} is -1 or less, which --log cannot take", "Correct it, or use --na.")
    return np.log1p(rows)


STEP = Step("log", apply, lambda rows, _: np.expm1(rows))
