"""A fitted reduction: prepare the columns, apply a kernel map if any, multiply by a matrix."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from pca_cli.core.bins import Bins
from pca_cli.core.coding import Coding, unnamed
from pca_cli.core.methods import Method, method_of
from pca_cli.core.moments import Moments
from pca_cli.core.preparation import Preparation, stepped
from pca_cli.core.recipe import Recipe
from pca_cli.core.sparse import Sparse
from pca_cli.core.steps import steps_of
from pca_cli.core.steps.l2 import unit_rows

if TYPE_CHECKING:
    from pca_cli.core.methods.kernel import Kernel


@dataclass(frozen=True, eq=False)
class Provenance:
    """What a model was fitted on, besides the numbers."""

    columns: tuple[str, ...]
    rounding: np.ndarray  # (m,) the share of a value that is only its last few bits
    carried: tuple[str, ...] = ()
    against: tuple[str, ...] = ()  # the second block of a cca
    rows_skipped: int = 0
    fingerprints: tuple[str, ...] = ()
    weighted_by: str | None = None


def free_shape(rows: float, varying: np.ndarray, coding: Coding) -> tuple[int, int]:
    """The shape of a plain table with as much freedom: weights cost rows, and a category's levels add up to 1."""
    return max(round(rows), 2), int(varying.sum() - sum(varying[span].any() for span in coding.spans))


@dataclass(frozen=True, eq=False)
class Model:
    """For m columns and k scores. Variances are those of the standardised columns."""

    preparation: Preparation
    provenance: Provenance
    n_samples: int
    column_variance: np.ndarray  # (m,)
    components: np.ndarray  # (k, m), or (k, landmarks)
    explained_variance: np.ndarray  # (k,)
    total_variance: float
    spectrum: np.ndarray  # the variances of the principal components, kept or not, as far as known
    discarded: np.ndarray  # the 1-, 2- and 3-norm of the variances that are not kept
    rank: int  # so many components are known to exist
    covariances: np.ndarray | None = None  # (k, m), of scores with columns; implied for principal components
    canonical_correlations: np.ndarray | None = None
    kernel: "Kernel | None" = None
    bins: Bins | None = None
    moments: Moments | None = None
    sample_distances: np.ndarray | None = None  # (2, s) T² and Q of a sample of the training rows
    effective_rows: float | None = None  # if they have weights
    selected: np.ndarray | None = None  # (k,) the columns that are the scores
    residual_spectrum: np.ndarray | None = None  # of what those leave unexplained

    @property
    def coding(self) -> Coding:
        return self.preparation.coding

    @property
    def recipe(self) -> Recipe:
        return self.preparation.recipe

    @property
    def method(self) -> Method:
        return method_of(self.recipe)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.provenance.columns

    @property
    def unnamed_width(self) -> int:
        """How many columns the tables had, if they had no header; else 0."""
        inputs = self.coding.inputs
        numbered = {name for name in (*inputs, *self.provenance.carried) if name[:1] == "V" and name[1:].isdecimal()}
        whole = numbered.issuperset(inputs) and numbered == set(unnamed(len(numbered)))
        return len(numbered) if whole else 0

    @property
    def k(self) -> int:
        """What -k counts: scores, or pairs of them."""
        return len(self.components) // (2 if self.method.paired else 1)

    @property
    def shape(self) -> tuple[int, int]:
        """The rows, and the columns or kernel features that vary."""
        return self.n_samples, int(np.count_nonzero(self.column_variance if self.kernel is None else self.spectrum))

    @property
    def free_shape(self) -> tuple[int, int]:
        rows, columns = free_shape(self.effective_rows or self.n_samples, self.column_variance > 0, self.coding)
        return rows, columns if self.kernel is None else self.shape[1]

    @property
    def has_whole_spectrum(self) -> bool:
        return len(self.spectrum) >= min(self.shape[0] - 1, self.shape[1])

    def score_names(self, prefix: str | None = None) -> list[str]:
        if self.selected is not None and prefix is None:
            return [self.columns[j] for j in self.selected.tolist()]
        prefix = self.method.prefix if prefix is None else prefix
        sides = "XY" if self.method.paired else [""]
        return [f"{prefix}{side}{number}" for side in sides for number in range(1, self.k + 1)]

    @cached_property
    def score_variance(self) -> np.ndarray:
        """(k,) variances of the projections, before whitening."""
        if self.selected is not None:
            return self.column_variance[self.selected]
        return np.ones(len(self.components)) if self.method.paired else self.explained_variance

    @cached_property
    def column_covariances(self) -> np.ndarray:
        """(k, m) covariances of the projections with the standardised columns."""
        return self.components * self.explained_variance[:, None] if self.covariances is None else self.covariances

    @cached_property
    def patterns(self) -> np.ndarray:
        """(k, m) least-squares map from projections back to standardised rows."""
        if self.covariances is None:
            return self.components
        patterns = self.over_variance(self.covariances.T).T
        if self.method.paired:  # each block is rebuilt from its own scores
            second = np.isin(self.columns, self.provenance.against)
            patterns *= np.repeat([~second, second], self.k, axis=0)
        return patterns

    def over_variance(self, projections: np.ndarray) -> np.ndarray:
        """(n, k) times the inverse of the projections' covariance matrix."""
        return projections / self.score_variance if self.selected is None else projections @ self._precision

    @cached_property
    def _precision(self) -> np.ndarray:
        return np.linalg.inv(self.column_covariances[:, self.selected])

    def transform(self, rows: np.ndarray) -> np.ndarray:
        """Raw rows of the coding's numbers to (n, k) scores."""
        if self.selected is not None:
            return self.coding.apply(rows)[:, self.selected]
        return self.scores(self.projections(self.preparation.coded(rows)))

    def projections(self, rows: np.ndarray) -> np.ndarray:
        """Of coded rows. Sparse ones, which no kernel takes, are never centred themselves."""
        if not (isinstance(rows, Sparse) or (self._near_zero and rows.dtype == np.float64)):
            return self.project(self.preparation.standardise(rows))
        weights, offset = self._affine
        projections = rows @ weights
        projections -= offset
        return projections

    @cached_property
    def is_affine(self) -> bool:
        """Whether `transform` makes nothing as large as its float64 input."""
        return self._near_zero and self.coding.top is None and not steps_of(self.recipe)

    @cached_property
    def _affine(self) -> tuple[np.ndarray, np.ndarray]:
        weights = np.ascontiguousarray((self.components / self.preparation.scale).T)
        return weights, self.preparation.mean @ weights

    @cached_property
    def _near_zero(self) -> bool:
        """Whether centring after the product costs no more than a digit or two."""
        if self.kernel is not None or self.recipe.fills:
            return False
        return bool((np.square(self.preparation.mean) @ np.square(self._affine[0]) < 100 * self.score_variance).all())

    def project(self, standardised: np.ndarray) -> np.ndarray:
        """(n, m) to (n, k), before whitening and binning."""
        if self.kernel is not None:
            return self.kernel.project(standardised, self.components)
        return standardised @ self.components.T

    def whitened(self, projections: np.ndarray) -> np.ndarray:
        return projections / np.sqrt(self.score_variance) if self.recipe.whiten else projections

    def scores(self, projections: np.ndarray) -> np.ndarray:
        scores = self.whitened(projections)
        scores = unit_rows(scores) if self.recipe.unit else scores
        return scores if self.bins is None else self.bins.encode(scores)

    def reconstruct(self, scores: np.ndarray) -> np.ndarray:
        """(n, k) scores to (n, m) measurements."""
        if self.selected is not None:
            known = self.preparation.standardise(stepped(scores, self.recipe), self.selected)
            rows = self.preparation.invert(known @ self.patterns)
            rows[:, self.selected] = np.where(np.isnan(scores), rows[:, self.selected], scores)
            return rows
        if self.bins is not None:
            scores = self.bins.decode(scores)
        if self.recipe.whiten:
            scores = scores * np.sqrt(self.score_variance)
        return self.preparation.invert(scores @ self.patterns)
