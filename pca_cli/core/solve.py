"""From summaries of the rows to a model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pca_cli.core import choose, spectrum
from pca_cli.core.cca import canonical_pairs, own_blocks
from pca_cli.core.errors import PcaError, counted
from pca_cli.core.kernel import Kernel, Similarities
from pca_cli.core.model import Model, Provenance
from pca_cli.core.moments import Margins, Moments
from pca_cli.core.recipe import Recipe
from pca_cli.core.spectrum import EPSILON, NEGLIGIBLE, Spectrum, oriented

DIRECT_LIMIT = 2000  # up to this many rows or columns the whole spectrum is found
CHEAP = 256  # up to this size, solving once more for the sake of the unkept variances takes no time

SecondPass = Callable[[np.ndarray], np.ndarray]


class UnresolvedError(PcaError):
    """The moments alone cannot give a wanted component."""


@dataclass(frozen=True)
class Problem:
    """A fit whose columns have been measured. The solvers see only the columns that vary."""

    recipe: Recipe
    provenance: Provenance
    margins: Margins

    def __post_init__(self) -> None:
        if self.margins.count < 2:
            raise too_few_rows(self.margins.count)
        if not np.isfinite(self.margins.squares.sum()):
            raise PcaError("the values are too large to square.", "Rescale those above 1e150, or use --na.")
        if not self.varying.any():
            raise PcaError("every measurement is constant, so there is no variance to explain.")

    @cached_property
    def varying(self) -> np.ndarray:
        # Dividing by each row's size leaves a constant share constant only up to rounding.
        rounding = 8 * EPSILON * self.margins.mean if self.recipe.normalize else 0
        return self.margins.variance > np.square(rounding)

    @property
    def noise(self) -> float:
        """The most variance that rounding the values to float64 can have put into a component."""
        return float(np.square(EPSILON / 2 * self.margins.mean / self.scale)[self.varying].sum())

    @cached_property
    def scale(self) -> np.ndarray:
        return np.sqrt(np.where(self.varying & self.recipe.scale, self.margins.variance, 1.0))

    @cached_property
    def column_variance(self) -> np.ndarray:
        return np.where(self.varying, 1.0 if self.recipe.scale else self.margins.variance, 0.0)

    @property
    def total(self) -> float:
        return float(self.column_variance.sum())

    @property
    def shape(self) -> tuple[int, int]:
        return self.margins.count, int(self.varying.sum())

    def covariance(self, moments: Moments) -> np.ndarray:
        """(m, m), of the standardised columns."""
        covariance = moments.scatter / ((moments.count - 1) * self.scale)
        covariance /= self.scale[:, None]
        return covariance

    def widened(self, vectors: np.ndarray) -> np.ndarray:
        """(k, m) from (k, varying columns)."""
        wide = np.zeros((len(vectors), len(self.varying)))
        wide[:, self.varying] = vectors
        return wide

    def decompose(self, matrix: np.ndarray, second_pass: SecondPass | None) -> tuple[Spectrum, int]:
        """The spectrum of a covariance or Gram `matrix` from the first solver that will do, and k."""
        most = min(self.shape[0] - 1, self.shape[1])
        for found in self._attempts(matrix, second_pass):
            found = replace(found, resolved=min(found.resolved, most), final=found.final or found.resolved >= most)
            k = choose.wanted(found.values, self.total, self.shape, self.recipe)
            if (granted := choose.granted(found, k, self.recipe)) is not None:
                return found, granted
        if found.values[found.resolved] < NEGLIGIBLE * found.values[0] and not isinstance(self.recipe.components, int):
            return found, found.resolved
        raise UnresolvedError(
            f"the moments cannot resolve component {found.resolved + 1}: its variance is zero or tiny.",
            f"Use -k {found.resolved} or less, or fit on the tables themselves, as files.",
        )

    def _attempts(self, matrix: np.ndarray, second_pass: SecondPass | None) -> Iterator[Spectrum]:
        plain = spectrum.plain(matrix)
        if plain.final or len(matrix) > CHEAP:
            yield plain
        yield spectrum.graded(matrix) or plain
        if second_pass is not None:
            yield spectrum.refined(matrix, second_pass, self.noise)

    def model(self, values: np.ndarray, axes: np.ndarray, rest: np.ndarray | None = None) -> Model:
        """Principal components with `axes` (k, m). If `values` are only the first, `rest` stands for the others."""
        k = len(axes)
        if rest is None:
            size = min(self.margins.count - 1, axes.shape[1])
            values = np.concatenate([values, np.zeros(size)])[:size]
        return Model(
            recipe=self.recipe,
            provenance=self.provenance,
            n_samples=self.margins.count,
            mean=self.margins.mean,
            scale=self.scale,
            column_variance=self.column_variance,
            components=axes * oriented(axes)[:, None] + 0.0,
            explained_variance=values[:k],
            total_variance=self.total,
            spectrum=values,
            discarded=spectrum.norms(values[k:] if rest is None else rest),
        )


def too_few_rows(count: int) -> PcaError:
    return PcaError(f"too few rows: the data has {counted(count, 'usable row')}, and a fit needs at least 2.")


def from_moments(problem: Problem, moments: Moments, second_pass: SecondPass | None = None) -> Model:
    """Principal components or canonical pairs. The moments stay with the model unless they would give rows away."""
    covariance = problem.covariance(moments)
    if problem.recipe.method == "cca":
        model = _canonical(problem, covariance)
    else:
        if not problem.varying.all():
            covariance = covariance[np.ix_(problem.varying, problem.varying)]
        found, k = problem.decompose(covariance, second_pass)
        model = problem.model(found.values, problem.widened(found.vectors[:k]))
    m = len(model.columns)
    return replace(model, moments=moments.recentred()) if m <= DIRECT_LIMIT and m < moments.count else model


def _canonical(problem: Problem, covariance: np.ndarray) -> Model:
    second = np.isin(problem.provenance.columns, problem.provenance.against)
    k = problem.recipe.components
    covariance = covariance * problem.varying * problem.varying[:, None]
    pairs = canonical_pairs(covariance, second, problem.margins.count, k if isinstance(k, int) else None)
    covariances = pairs.weights @ covariance
    return replace(
        problem.model(
            np.square(covariances * own_blocks(second, len(pairs.correlations))).sum(axis=1),
            pairs.weights,
            rest=np.empty(0),
        ),
        components=pairs.weights,
        covariances=covariances,
        canonical_correlations=pairs.correlations,
        spectrum=np.empty(0),
    )


def from_similarities(problem: Problem, kernel: Kernel, summary: Similarities) -> Model:
    """Kernel components."""
    moments, whitener = summary.moments, kernel.whitener()
    found = spectrum.plain(whitener.T @ moments.scatter @ whitener / (moments.count - 1))
    total = float(found.values.sum())
    if total < 1e-9:
        raise PcaError("the kernel finds all the rows alike.", "Raise --gamma.")
    # Whitening magnifies the rounding in the moments, so fewer components can be trusted.
    found = replace(found, resolved=int((found.values > 1e-6 * found.values[0]).sum()), final=True)
    wanted = choose.wanted(found.values, total, (moments.count, len(found.values)), problem.recipe)
    axes = found.vectors[: choose.granted(found, wanted, problem.recipe)] @ whitener.T
    model = problem.model(found.values, axes)
    return replace(
        model,
        total_variance=total,
        covariances=model.components @ summary.products / (moments.count - 1),
        kernel=replace(kernel, centre=moments.mean),
    )
