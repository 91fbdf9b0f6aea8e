"""A fitted reduction: prepare the columns, apply a kernel map if any, multiply by a matrix."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from pca_cli.core.bins import Bins
from pca_cli.core.methods import Method, method_of
from pca_cli.core.moments import Moments
from pca_cli.core.preparation import Preparation
from pca_cli.core.recipe import Recipe
from pca_cli.core.steps.l2 import unit_rows

if TYPE_CHECKING:
    from pca_cli.core.methods.kernel import Kernel


@dataclass(frozen=True)
class Provenance:
    """What a model was fitted on, besides the numbers."""

    columns: tuple[str, ...]
    rounding: np.ndarray  # (m,) the share of a value that is only its last few bits
    carried: tuple[str, ...] = ()
    against: tuple[str, ...] = ()  # the second block of a cca
    rows_skipped: int = 0
    fingerprints: tuple[str, ...] = ()

    @property
    def unnamed_width(self) -> int:
        """How many columns the tables had, if they had no header; else 0."""
        numbered = {name for name in self.columns + self.carried if name[:1] == "V" and name[1:].isdecimal()}
        whole = numbered.issuperset(self.columns) and numbered == {f"V{j + 1}" for j in range(len(numbered))}
        return len(numbered) if whole else 0


@dataclass(frozen=True)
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
    def k(self) -> int:
        """What -k counts: scores, or pairs of them."""
        return len(self.components) // (2 if self.method.paired else 1)

    @property
    def shape(self) -> tuple[int, int]:
        """The rows, and the columns or kernel features that vary."""
        return self.n_samples, int(np.count_nonzero(self.column_variance if self.kernel is None else self.spectrum))

    @property
    def has_whole_spectrum(self) -> bool:
        return len(self.spectrum) >= min(self.shape[0] - 1, self.shape[1])

    def score_names(self, prefix: str | None = None) -> list[str]:
        prefix = self.method.prefix if prefix is None else prefix
        sides = "XY" if self.method.paired else [""]
        return [f"{prefix}{side}{number}" for side in sides for number in range(1, self.k + 1)]

    @cached_property
    def score_variance(self) -> np.ndarray:
        """(k,) variances of the projections, before whitening."""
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
        patterns = self.covariances / self.score_variance[:, None]
        if self.method.paired:  # each block is rebuilt from its own scores
            second = np.isin(self.columns, self.provenance.against)
            patterns *= np.repeat([~second, second], self.k, axis=0)
        return patterns

    def transform(self, rows: np.ndarray) -> np.ndarray:
        """(n, m) raw measurements to (n, k) scores."""
        return self.scores(self.project(self.preparation.apply(rows)))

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
        if self.bins is not None:
            scores = self.bins.decode(scores)
        if self.recipe.whiten:
            scores = scores * np.sqrt(self.score_variance)
        return self.preparation.invert(scores @ self.patterns)
