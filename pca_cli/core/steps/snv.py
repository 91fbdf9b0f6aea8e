"""The standard normal variate: each row less its mean, over its standard deviation."""

import numpy as np

from pca_cli.core.errors import refuse_cells
from pca_cli.core.recipe import Recipe
from pca_cli.core.solvers.spectrum import ROUNDING
from pca_cli.core.steps import Step
from pca_cli.core.steps.total import row_sums


def row_means(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n, 1) each: the means of the cells that are present, and how many those are."""
    present = rows.shape[1] - np.count_nonzero(np.isnan(rows), axis=1, keepdims=True)
    return row_sums(rows) / np.maximum(present, 1), present


def apply(rows: np.ndarray, recipe: Recipe) -> np.ndarray:
    means, present = row_means(rows)
    centred = rows - means
    deviations = np.sqrt(row_sums(np.square(centred)) / np.maximum(present - 1, 1))
    if (flat := deviations <= ROUNDING * np.sqrt(present) * np.abs(means)).any():
        wrong = flat & ~np.isnan(rows) & (recipe.fills | (present == rows.shape[1]))
        problem = "the row is {} throughout, so --normalize snv has no spread to divide by"
        refuse_cells(wrong, rows, problem, "Remove it.")
    centred /= np.where(flat, 1, deviations)
    return centred


STEP = Step("SNV", apply)
