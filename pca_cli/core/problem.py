"""What a method is given to fit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, TypeVar

import numpy as np

from pca_cli.core.coding import Coding
from pca_cli.core.errors import PcaError, counted
from pca_cli.core.model import Model, Provenance, free_shape
from pca_cli.core.moments import Margins, Moments, Weights
from pca_cli.core.preparation import Preparation
from pca_cli.core.recipe import Recipe
from pca_cli.core.solvers.spectrum import EPSILON, norms, oriented

T = TypeVar("T")

DIRECT_LIMIT = 2000  # up to this many rows or columns the whole spectrum is found
RUN_CELLS = 2_500_000  # so many can be multiplied at once, however little the memory


class Matrix(Protocol):
    """The usable rows after their row steps, wherever they lie. `size` is the bytes that a call of `function` adds."""

    def total(
        self, function: Callable[[np.ndarray, Weights], T], cells: int = 0, size: int = 0, sparse: bool = False
    ) -> T:
        """The merged results on runs of rows of at least about so many cells, with their weights.

        Only a `function` that takes `sparse` rows is given them as they are.
        """

    @property
    def sparse(self) -> bool: ...

    @property
    def by_rows(self) -> bool:
        """Whether slabs cost far more than runs of rows do."""

    def slabs(self, function: Callable[[np.ndarray, slice], T], step: int, size: int = 0) -> Iterator[T]:
        """The results on all the rows of `step` columns at a time."""

    def kept(self, function: Callable[[np.ndarray], np.ndarray]) -> "Matrix":
        """What `function` makes of the rows, computed once."""

    def mapped(self, function: Callable[[np.ndarray], np.ndarray]) -> "Matrix":
        """The same, computed on every visit. It has no slabs."""

    @property
    def weights(self) -> Weights:
        """Of the rows of a slab."""

    def drawn(self, count: int, seed: int) -> np.ndarray: ...

    def reserve(self, size: float, purpose: str) -> None:
        """Make room for so many bytes, or refuse."""


@dataclass(frozen=True, eq=False)
class Problem:
    """A fit whose columns have been measured. It has `moments`, or `rows`, or both."""

    recipe: Recipe
    coding: Coding
    provenance: Provenance
    margins: Margins
    moments: Moments | None = None
    rows: Matrix | None = None
    iterate: int = 0  # up to this k, iterating on the rows is quicker than a direct solve
    rank: int = 0  # so many components are known to exist, from a fit on some of the rows
    sketch: int = 0  # if not 0, at most so many components are wanted, and only roughly
    run_cells: int = RUN_CELLS  # the most that there is room to multiply at once
    factors: np.ndarray | None = None  # what has filled the gaps

    def __post_init__(self) -> None:
        margins = self.margins
        if margins.count < 2:
            raise too_few_rows(margins.count)
        if not 1e-300 < margins.mass.squares < 1e300:
            raise PcaError("the weights are too large or too small to square.", "Rescale them.")
        if margins.mass.effective < 1 + 1e-6:
            raise PcaError("one row has nearly all the weight, so there is no variance to explain.")
        if not np.isfinite(margins.squares.sum()):
            raise PcaError("the values are too large to square.", "Rescale those above 1e150, or use --na.")
        tiny = (margins.variance < 1e-300) & (margins.mean != 0) & (np.abs(margins.mean) < 1e-140)
        if tiny.any() and (self.recipe.divides or not self.varying[~tiny].any()):
            raise PcaError("the values are too small to square.", "Rescale those below 1e-150.")
        if not self.varying.any():
            raise PcaError("every measurement is constant, so there is no variance to explain.")

    @cached_property
    def varying(self) -> np.ndarray:
        """The columns that vary in more than their last few bits. The solvers see only these."""
        return np.sqrt(self.margins.variance) > self.provenance.rounding * np.abs(self.margins.mean)

    @cached_property
    def preparation(self) -> Preparation:
        margins, levels = self.margins, slice(self.coding.kept, None)
        squares = np.sqrt(margins.variance) if self.recipe.pareto else margins.variance
        squares[levels] = margins.mean[levels] * (margins.mass.total / margins.mass.freedom)  # as in MCA and FAMD
        scale = np.sqrt(np.where(self.varying & self.recipe.divides, squares, 1.0))
        return Preparation(self.recipe, self.coding, margins.mean, scale, self.factors)

    @property
    def noise(self) -> float:
        """The most variance that rounding the values to float64 can have put into a component."""
        return float(np.square(EPSILON / 2 * self.margins.mean / self.preparation.scale)[self.varying].sum())

    @cached_property
    def column_variance(self) -> np.ndarray:
        variance = self.margins.variance / np.square(self.preparation.scale)
        variance[: self.coding.kept * self.recipe.scale] = 1.0
        return np.where(self.varying, variance, 0.0)

    @property
    def total(self) -> float:
        return float(self.column_variance.sum())

    @property
    def shape(self) -> tuple[int, int]:
        return self.margins.count, int(self.varying.sum())

    @property
    def free_shape(self) -> tuple[int, int]:
        return free_shape(self.margins.mass.effective, self.varying, self.coding)

    @property
    def matrix(self) -> Matrix:
        assert self.rows is not None  # the plan keeps them for a method that needs them
        return self.rows

    @property
    def covariance(self) -> np.ndarray:
        """(m, m), of the standardised columns."""
        assert self.moments is not None
        weights = self.varying / self.preparation.scale
        covariance = self.moments.scatter * (weights / self.moments.mass.freedom)
        covariance *= weights[:, None]
        return covariance

    @property
    def lasting_moments(self) -> Moments | None:
        """The moments stay with the model unless they are huge or would give rows away."""
        lasting = len(self.varying) <= min(DIRECT_LIMIT, self.margins.count - 1)
        return self.moments.recentred() if self.moments is not None and lasting else None

    def reserve(self, size: float, purpose: str) -> None:
        if self.rows is not None:
            self.rows.reserve(size, purpose)

    def widened(self, vectors: np.ndarray) -> np.ndarray:
        """(k, m) from (k, varying columns)."""
        if self.varying.all():
            return vectors
        wide = np.zeros((len(vectors), len(self.varying)))
        wide[:, self.varying] = vectors
        return wide

    def model(self, values: np.ndarray, axes: np.ndarray, rest: np.ndarray | None = None, rank: int = 0) -> Model:
        """Principal components with `axes` (k, m). If `values` are only the first, `rest` stands for the others."""
        k = len(axes)
        if rest is None:
            size = min(self.margins.count - 1, axes.shape[1])
            values = np.concatenate([values, np.zeros(size)])[:size]
        return Model(
            preparation=self.preparation,
            provenance=self.provenance,
            n_samples=self.margins.count,
            column_variance=self.column_variance,
            components=axes * oriented(axes)[:, None] + 0.0,
            explained_variance=values[:k],
            total_variance=self.total,
            spectrum=values,
            discarded=norms(values[k:] if rest is None else rest),
            rank=min(max(k, rank, self.rank), self.shape[1]),
            moments=self.lasting_moments,
            effective_rows=None if self.recipe.weights is None else self.margins.mass.effective,
        )


def too_few_rows(count: int) -> PcaError:
    return PcaError(f"too few rows: the data has {counted(count, 'usable row')}, and a fit needs at least 2.")


def matrix_bytes(side: int, gaps: bool = False) -> int:
    """What it takes to sum and then decompose a square matrix."""
    return (14 if gaps else 5) * 8 * side**2
