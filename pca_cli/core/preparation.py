"""All that lies between a file's columns and the solver's."""

from dataclasses import dataclass

import numpy as np

from pca_cli.core.recipe import Recipe
from pca_cli.core.steps import steps_of


def stepped(rows: np.ndarray, recipe: Recipe) -> np.ndarray:
    """The row steps, which need nothing that a fit has learnt."""
    for step in steps_of(recipe):
        rows = step.apply(rows.astype(np.float64, copy=False), recipe)
    return rows


@dataclass(frozen=True)
class Preparation:
    """The recipe's row steps, then (rows - mean) / scale."""

    recipe: Recipe
    mean: np.ndarray  # (m,)
    scale: np.ndarray  # (m,)

    def apply(self, rows: np.ndarray) -> np.ndarray:
        return self.standardise(stepped(rows, self.recipe))

    def standardise(self, rows: np.ndarray, columns: slice = slice(None)) -> np.ndarray:
        """A new array, for rows that have had their steps. Gaps take the mean if the recipe fills them."""
        centred = rows - self.mean[columns]
        if self.recipe.scale:
            centred /= self.scale[columns]
        if self.recipe.missing == "mean":
            np.copyto(centred, 0.0, where=np.isnan(centred))
        return centred

    def invert(self, standardised: np.ndarray) -> np.ndarray:
        """In place, as far back as the steps can be undone."""
        rows = standardised
        if self.recipe.scale:
            rows *= self.scale
        rows += self.mean
        for step in reversed(steps_of(self.recipe)):
            rows = rows if step.invert is None else step.invert(rows, self.recipe)
        return rows
