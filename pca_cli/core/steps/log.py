"""ln(C + x), for the pseudocount C."""

import numpy as np

from pca_cli.core.errors import refuse_cells
from pca_cli.core.recipe import Recipe
from pca_cli.core.steps import Step


def logarithm(rows: np.ndarray, recipe: Recipe) -> np.ndarray:
    count, flag = recipe.pseudocount, "--log" if recipe.log else "--normalize clr"
    problem = f"{{}} is {0 - count:g} or less, which {flag} cannot take"
    refuse_cells(rows <= -count, rows, problem, "Correct it, raise --pseudocount, or use --na.")
    return np.log1p(rows) if count == 1 else np.log(rows + count)


def invert(rows: np.ndarray, recipe: Recipe) -> np.ndarray:
    return np.expm1(rows) if recipe.pseudocount == 1 else np.exp(rows) - recipe.pseudocount


STEP = Step("log", logarithm, invert, lambda recipe: recipe.pseudocount == 1)
