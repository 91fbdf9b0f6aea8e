"""Aitchison's centred log-ratio: ln(C + x) less its row mean."""

import numpy as np

from pca_cli.core.errors import refuse_cells
from pca_cli.core.recipe import Recipe
from pca_cli.core.steps import Step
from pca_cli.core.steps.log import logarithm
from pca_cli.core.steps.snv import row_means


def apply(rows: np.ndarray, recipe: Recipe) -> np.ndarray:
    refuse_cells(rows < 0, rows, "{} is negative, which --normalize clr cannot take", "Correct it, or use --na.")
    logarithms = logarithm(rows, recipe)
    logarithms -= row_means(logarithms)[0]
    return logarithms


STEP = Step("CLR", apply)
