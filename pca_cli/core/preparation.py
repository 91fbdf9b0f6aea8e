"""All that lies between a file's columns and the solver's."""

from dataclasses import dataclass

import numpy as np

from pca_cli.core.coding import Coding
from pca_cli.core.recipe import Recipe
from pca_cli.core.steps import steps_of

PIECE_CELLS = 1 << 18


def stepped(rows: np.ndarray, recipe: Recipe) -> np.ndarray:
    """The row steps, which need nothing that a fit has learnt."""
    for step in steps_of(recipe) if rows.shape[1] else ():
        rows = step.apply(rows.astype(np.float64, copy=False), recipe)
    return rows


@dataclass(frozen=True, eq=False)
class Preparation:
    """The recipe's row steps, the coding, then (rows - mean) / scale, and the filling of gaps."""

    recipe: Recipe
    coding: Coding
    mean: np.ndarray  # (m,)
    scale: np.ndarray  # (m,)
    factors: np.ndarray | None = None  # (r, m) loadings in units of the noise, which estimate the gaps

    def coded(self, rows: np.ndarray) -> np.ndarray:
        """Raw rows of numbers, through the steps and the coding. Unless it is filled, any gap costs the whole row."""
        coded = self.coding.apply(stepped(rows, self.recipe))
        if self.coding.top is not None and not self.recipe.fills:
            coded[np.isnan(rows).any(axis=1)] = np.nan
        return coded

    def standardise(self, rows: np.ndarray, columns: slice | np.ndarray = slice(None)) -> np.ndarray:
        """A new array, for these `columns` of rows that have been coded. Gaps are filled if the recipe says so."""
        centred = rows - self.mean[columns]
        if self.recipe.divides:
            centred /= self.scale[columns]
        if self.recipe.fills and (gaps := np.isnan(centred)).any():
            np.copyto(centred, 0.0, where=gaps)
            if self.recipe.missing == "estimate" and self.factors is not None:
                _estimate(centred, gaps, self.factors[:, columns])
        return centred

    def filled(self, rows: np.ndarray) -> np.ndarray:
        """Coded rows with what `standardise` puts in their gaps."""
        return np.where(np.isnan(rows), self.standardise(rows) * self.scale + self.mean, rows)

    def invert(self, standardised: np.ndarray) -> np.ndarray:
        """In place, as far back as the steps can be undone. A level comes back as its likelihood."""
        rows = standardised
        if self.recipe.divides:
            rows *= self.scale
        rows += self.mean
        numbers = rows[:, : self.coding.kept]
        for step in reversed(steps_of(self.recipe)):
            if step.invert is not None:
                numbers[:] = step.invert(numbers, self.recipe)
        return rows


def _estimate(rows: np.ndarray, gaps: np.ndarray, factors: np.ndarray) -> None:
    """Add to the gaps, which are zero, their expected values given the other cells (Tipping and Bishop, 1999)."""
    holed, (rank, width) = np.flatnonzero(gaps.any(axis=1)), factors.shape
    step = max(1, PIECE_CELLS // factors.size)
    for some in (holed[start : start + step] for start in range(0, len(holed), step)):
        absent, present = gaps[some], rows[some]
        seen = (np.logical_not(absent).astype(np.float64)[:, None, :] * factors).reshape(-1, width)
        information = (seen @ factors.T).reshape(-1, rank, rank) + np.eye(rank)
        scores = np.linalg.solve(information, (present @ factors.T)[:, :, None])[:, :, 0]
        rows[some] = present + absent * (scores @ factors)
