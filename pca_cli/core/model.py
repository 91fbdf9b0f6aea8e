"""A fitted reduction: prepare the columns, apply a kernel map if any, multiply by a matrix."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pca_cli.core.bins import Bins
from pca_cli.core.cca import own_blocks
from pca_cli.core.kernel import Kernel
from pca_cli.core.moments import Moments
from pca_cli.core.prepare import standardise
from pca_cli.core.recipe import Recipe

PREFIXES = {"pca": "PC", "varimax": "RC", "ica": "IC", "cca": "C", "kernel": "KPC"}


@dataclass(frozen=True)
class Provenance:
    """What a model was fitted on, besides the numbers."""

    columns: tuple[str, ...]
    carried: tuple[str, ...] = ()
    against: tuple[str, ...] = ()  # the second block of a cca
    rows_skipped: int = 0
    fingerprints: tuple[str, ...] = ()


@dataclass(frozen=True)
class Model:
    """For m columns and k scores. Variances are those of the standardised columns."""

    recipe: Recipe
    provenance: Provenance
    n_samples: int
    mean: np.ndarray  # (m,)
    scale: np.ndarray  # (m,)
    column_variance: np.ndarray  # (m,)
    components: np.ndarray  # (k, m), or (k, landmarks)
    explained_variance: np.ndarray  # (k,)
    total_variance: float
    spectrum: np.ndarray  # the variances of the principal components, kept or not, as far as known
    discarded: np.ndarray  # the 1-, 2- and 3-norm of the variances that are not kept
    covariances: np.ndarray | None = None  # (k, m), of scores with columns; implied for principal components
    canonical_correlations: np.ndarray | None = None
    kernel: Kernel | None = None
    bins: Bins | None = None
    moments: Moments | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return self.provenance.columns

    @property
    def k(self) -> int:
        """What -k counts: scores, or pairs of them for cca."""
        return len(self.components) // (2 if self.recipe.method == "cca" else 1)

    @property
    def shape(self) -> tuple[int, int]:
        """The rows, and the columns or kernel features that vary."""
        return self.n_samples, int(np.count_nonzero(self.column_variance if self.kernel is None else self.spectrum))

    @property
    def has_whole_spectrum(self) -> bool:
        return len(self.spectrum) >= min(self.shape[0] - 1, self.shape[1])

    def score_names(self, prefix: str | None = None) -> list[str]:
        prefix = PREFIXES[self.recipe.method] if prefix is None else prefix
        sides = "XY" if self.recipe.method == "cca" else [""]
        return [f"{prefix}{side}{number}" for side in sides for number in range(1, self.k + 1)]

    @property
    def score_variance(self) -> np.ndarray:
        """(k,) variances of the projections, before whitening."""
        return np.ones(len(self.components)) if self.recipe.method == "cca" else self.explained_variance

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
        if self.recipe.method == "cca":  # each block is rebuilt from its own scores
            patterns *= own_blocks(np.isin(self.columns, self.provenance.against), self.k)
        return patterns

    def standardise(self, rows: np.ndarray, gaps: bool = False) -> np.ndarray:
        return standardise([rows], self.mean, self.scale, gaps)

    def project(self, standardised: np.ndarray) -> np.ndarray:
        """(n, m) to (n, k), before whitening and binning."""
        if self.kernel is not None:
            return self.kernel.project(standardised, self.components)
        return standardised @ self.components.T

    def whitened(self, projections: np.ndarray) -> np.ndarray:
        return projections / np.sqrt(self.score_variance) if self.recipe.whiten else projections

    def scores(self, projections: np.ndarray) -> np.ndarray:
        scores = self.whitened(projections)
        return scores if self.bins is None else self.bins.encode(scores)

    def reconstruct(self, scores: np.ndarray) -> np.ndarray:
        """(n, k) scores to (n, m) measurements."""
        if self.bins is not None:
            scores = self.bins.decode(scores)
        if self.recipe.whiten:
            scores = scores * np.sqrt(self.score_variance)
        rows = scores @ (self.patterns * self.scale)
        rows += self.mean
        return np.expm1(rows) if self.recipe.log else rows
