"""Eigenvalues and eigenvectors of a covariance matrix, with a count of how many can be trusted.

Forming AᵀA squares the condition number, so there are three solvers of rising cost. The caller
takes the first that resolves the components it wants.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

EPSILON = float(np.finfo(np.float64).eps)
ROUNDING = 8 * EPSILON  # a column that varies by less than this share of its mean is constant
SINGLE_ROUNDING = 3 * float(np.finfo(np.float32).eps)
TRUSTED = 1e-8  # above this share of the first, an eigenvalue of AᵀA is right to 1e-6 with room to spare
NEGLIGIBLE = 1e-13  # below this share, an eigenvalue of AᵀA cannot be told from zero
LARGE = 1700  # from this size, leaving out most eigenvectors saves more than importing SciPy costs
SPARE = 16  # eigenvectors beyond those wanted

Wanted = Callable[[np.ndarray], int]
Projected = Callable[[np.ndarray], np.ndarray]  # the covariance of the rows times a basis


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Falling `values` (r,) and unit `vectors` (at least those wanted, p). The first `resolved` are right to 1e-6.

    If `final`, the rest are zero as far as float64 can tell, and `resolved` is the numerical rank.
    """

    values: np.ndarray
    vectors: np.ndarray
    resolved: int
    final: bool


def plain(covariance: np.ndarray, slips: np.ndarray | None = None, wanted: Wanted | None = None) -> Spectrum:
    """A symmetric eigendecomposition. If the matrix was made in float32, its diagonal is off by the shares `slips`.

    Of a large matrix, only the vectors that are `wanted`, given the values, are found, and a few more.
    """
    if wanted is not None and len(covariance) > LARGE:
        values, vectors = _first_vectors(covariance, wanted)
    else:
        values, vectors = np.linalg.eigh(covariance)
        values, vectors = _cleaned(values[::-1]), vectors.T[::-1]
    trusted = values > TRUSTED * values[0]
    if slips is not None:
        trusted &= _errors(covariance, values, vectors, slips) < 1e-6 * values
    resolved = int(np.cumprod(trusted).sum())
    return Spectrum(values, vectors, resolved, final=resolved == len(values))


def sharpened(
    rough: Spectrum, k: int, covariance: np.ndarray, slips: np.ndarray, covariance_in: Projected
) -> Spectrum | None:
    """The first k of a spectrum of limited precision, from a pass over the rows in its leading directions only.

    That Rayleigh-Ritz step leaves errors of the second order. None if even those are too large.
    """
    size, values = min(k + SPARE, len(rough.values)), rough.values
    errors = _errors(covariance, values, rough.vectors, slips)
    left = (errors[:k, None] * errors[size:] / (values[:k, None] - values[size:])).sum(axis=1)
    if not left.max() < 1e-7 * values[k - 1]:
        return None
    inner = plain(covariance_in(rough.vectors[:size].T))
    vectors = np.vstack([inner.vectors @ rough.vectors[:size], rough.vectors[size:]])
    return Spectrum(np.append(inner.values, values[size:]), vectors, min(k, inner.resolved), final=False)


def graded(covariance: np.ndarray) -> Spectrum | None:
    """For columns of very different size; None if they are nearly collinear as well.

    A well-conditioned correlation matrix fixes every eigenvalue to high relative accuracy, however
    the columns are scaled (Demmel and Veselić, 1992).
    """
    sizes, values, vectors = correlation_axes(covariance)
    if values[0] < TRUSTED * values[-1]:
        return None
    return _from_root(np.sqrt(values)[:, None] * vectors.T * sizes, floor=1e-24)


def refined(covariance: np.ndarray, covariance_in: Projected, noise: float) -> Spectrum:
    """As accurate as an SVD of the rows, at the cost of a second pass.

    In the basis chosen here the weak directions are columns of their own, so the strong ones no longer drown them.
    `noise` is the variance of the rounding already in the data.
    """
    sizes, _, axes = correlation_axes(covariance)
    inner_sizes, values, vectors = correlation_axes(covariance_in(axes / sizes[:, None]))
    root = (np.sqrt(values)[:, None] * vectors.T * inner_sizes) @ axes.T * sizes
    return _from_root(root, floor=1e-20, noise=noise)


def precision(slips: np.ndarray) -> float:
    """How far an entry may be off, as a share of the product of its two columns' sizes.

    The diagonal's errors are the largest. The factor covers the worst of a thousand eigenvalues.
    """
    return 2.5 * float(np.sqrt(np.mean(np.square(slips))))


def zero_below(largest: float, floor: float, noise: float) -> float:
    """The variance under which a component is rounding: the solver's `floor` share, or the data's `noise`."""
    return float(np.clip(noise, floor * largest, NEGLIGIBLE / 10 * largest))


def norms(values: np.ndarray) -> np.ndarray:
    """The 1-, 2- and 3-norm, which is all that the outlier limits need of the discarded variances."""
    top = values.max(initial=0) or 1.0
    powers = np.array([1.0, 2.0, 3.0])
    return top * ((values / top) ** powers[:, None]).sum(axis=1) ** (1 / powers)


def oriented(loadings: np.ndarray) -> np.ndarray:
    """For each row of (k, m), the sign that makes its largest entry positive; the first wins a tie."""
    sizes = np.abs(loadings) / np.linalg.norm(loadings, axis=1, keepdims=True)
    leader = (sizes >= sizes.max(axis=1, keepdims=True) - 1e-9).argmax(axis=1)
    return np.where(loadings[np.arange(len(loadings)), leader] < 0, -1.0, 1.0)


def correlation_axes(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The standard deviations, and the rising eigenvalues and eigenvectors of the correlations."""
    sizes = np.sqrt(covariance.diagonal())
    sizes = np.where(sizes > 0, sizes, np.sqrt(np.finfo(np.float64).tiny))
    values, vectors = np.linalg.eigh(covariance / sizes / sizes[:, None])
    return sizes, np.maximum(values, 0), vectors


def _cleaned(values: np.ndarray) -> np.ndarray:
    return np.where(values > EPSILON * np.sqrt(len(values)) * values[0], values, 0.0)


def _first_vectors(covariance: np.ndarray, wanted: Wanted) -> tuple[np.ndarray, np.ndarray]:
    """All the eigenvalues and the first eigenvectors, from one tridiagonal form, in half the time of them all."""
    from scipy.linalg import eigh_tridiagonal, lapack

    size, unit = len(covariance), covariance.diagonal().max()
    reflectors, *bands, factors, _ = lapack.dsytrd(covariance.T / unit, lower=1, lwork=64 * size, overwrite_a=1)
    values = _cleaned(eigh_tridiagonal(*bands, eigvals_only=True, lapack_driver="sterf")[::-1] * unit)
    count = min(wanted(values) + SPARE, size)
    few = {"select": "i", "select_range": (size - count, size - 1), "lapack_driver": "stemr"}
    try:
        vectors = eigh_tridiagonal(*bands, **(few if 6 * count < size else {}))[1][:, -count:]
    except np.linalg.LinAlgError:  # a range may cut through ties
        vectors = eigh_tridiagonal(*bands)[1][:, -count:]
    vectors[1:] = lapack.dormqr("L", "N", reflectors[1:, :-1], factors, vectors[1:], 128 * size)[0]
    return values, vectors.T[::-1]


def _errors(covariance: np.ndarray, values: np.ndarray, vectors: np.ndarray, slips: np.ndarray) -> np.ndarray:
    """Of each eigenvalue.

    Unrelated errors of the entries add up like the variances of the columns. Where columns repeat one value, the
    entries all slip one way, and the eigenvalue with them.
    """
    weights, others = np.square(vectors), len(covariance) - len(vectors)
    sums = weights @ covariance.diagonal()
    rest = max((covariance.trace() - sums.sum()) / max(others, 1), sums[-SPARE:].max())  # where no vector is known
    shared = np.append(weights @ slips, np.full(others, slips.mean()))
    return precision(slips) * np.append(sums, np.full(others, rest)) + 2.5 * values * np.abs(shared)


def _from_root(root: np.ndarray, floor: float, noise: float = 0) -> Spectrum:
    """The spectrum of RᵀR from an SVD of R, which is most accurate with the largest columns first."""
    order = np.argsort(-np.linalg.norm(root, axis=0), kind="stable")
    vectors = np.linalg.svd(root[:, order])[2][:, np.argsort(order)]
    values = np.square(root @ vectors.T).sum(axis=0)
    falling = np.argsort(-values, kind="stable")
    values = np.where(values > zero_below(values.max(), floor, noise), values, 0.0)[falling]
    return Spectrum(values, vectors[falling], int(np.count_nonzero(values)), final=True)
