"""How many components to keep."""

import numpy as np

from pca_cli.core.errors import RankError
from pca_cli.core.recipe import Recipe
from pca_cli.core.solvers.spectrum import Spectrum, correlation_axes

TIE = 1e-12  # a share this near counts as reached
CLEAR = 4.0  # a gap that chance would give once in e⁴ times


def reaching(values: np.ndarray, total: float, share: float) -> int | None:
    """The fewest of the falling `values` that hold `share` of `total`, if they do."""
    enough = np.cumsum(values) / total >= share - TIE
    return int(enough.argmax()) + 1 if enough.any() else None


def foreseen(estimates: np.ndarray, share: float, most: int) -> int:
    """How many components to look for next, given rising estimates of the first few shares of the variance.

    The search widens by doubling, and not at all if even a level spectrum would need more than `most`.
    """
    if not len(estimates):
        return 8
    if k := reaching(estimates, 1, share):
        return k
    shortfall = share - estimates.sum()
    # The later estimates are the least settled, so the level is read a quarter of the way down.
    hopeless = len(estimates) > 100 and shortfall > most * estimates[len(estimates) // 4]
    return most + 1 if hopeless or len(estimates) > 6 * most else min(max(8, len(estimates) // 4), most)


def above_noise(values: np.ndarray, shape: tuple[int, int], scatter: np.ndarray | None = None) -> int:
    """How many of a whole spectrum stand above its noise. At least one.

    Gavish and Donoho's (2014) threshold takes the median for noise, and all noise for equal, so a clear gap overrules
    it: the first above a tail as level as equal noise, or else the last above a mild slope. For that second look the
    noise is evened out, given the `scatter` of the columns that vary.
    """
    short, long = sorted((shape[0] - 1, shape[1]))
    if 2 * (rank := int(np.count_nonzero(values[:short]))) <= short:
        return rank
    values, beta = values[:rank] / values[0], short / long
    factor = (0.56 * beta**3 - 0.95 * beta**2 + 1.82 * beta + 1.43) ** 2
    gaps = _gaps(values)
    scatter = scatter if scatter is not None and rank == len(scatter) <= 500 else None
    if scatter is not None and correlation_axes(scatter)[1][-1] < (1.1 + beta**0.5) ** 2:
        gaps = {k: surprise for k, surprise in gaps.items() if surprise > 2 * CLEAR}  # unrelated columns of any sizes
    for k, surprise in gaps.items():
        level = values[k:].var() / values[k:].mean() ** 2 < (1.1 * (rank - k) + 13) / long  # John's (1971) test
        alone = values[k - 1] > 2 * values[k] and max(gaps.values()) < CLEAR  # a short tail can show no more
        if level and surprise > (1.6 if alone else CLEAR):
            return max(k, int((values > factor * np.median(values)).sum()))
    if scatter is not None and rank <= shape[0] / 2:
        values = _evened(scatter)
    clear = [k for k, surprise in _gaps(values).items() if surprise > CLEAR]
    if clear and values[clear[-1]] < 8 * factor * np.median(values[clear[-1] :]):
        return clear[-1]
    return max(1, int((values > factor * np.median(values)).sum()))


def _gaps(values: np.ndarray) -> dict[int, float]:
    """For each k after which the variance drops by a third, -ln P of so wide a gap if it were like the next nine."""
    gaps = np.log(values[:-1] / values[1:])
    below = {k + 1: gaps[k + 1 : k + 10] for k in np.flatnonzero(gaps[:-1] > np.log(1.5)).tolist()}
    return {k: len(near) * np.log1p(gaps[k - 1] / max(near.sum(), 1e-9)) for k, near in below.items()}


def _evened(scatter: np.ndarray) -> np.ndarray:
    """The spectrum with each column in units of its own noise, which is what the others cannot predict of it."""
    sizes, values, vectors = correlation_axes(scatter)
    weights = np.sqrt(np.square(vectors) @ (1 / np.maximum(values, 1e-12))) / sizes
    return np.maximum(np.linalg.eigvalsh(scatter * weights * weights[:, None])[::-1], 1e-3)


def wanted(
    values: np.ndarray, total: float, shape: tuple[int, int], recipe: Recipe, scatter: np.ndarray | None = None
) -> int:
    """The k that `recipe` asks for, given the variances and the table's free shape."""
    if isinstance(recipe.components, int):
        return recipe.components
    if recipe.components == "auto":
        # Unrelated categories give many variances near 1, which may well stand above a gap.
        unrelated = (1 + np.sqrt(shape[1] / shape[0])) ** 2 if recipe.categories else 0
        return max(min(above_noise(values, shape, scatter), int((values > unrelated).sum())), 1)
    return (recipe.share and reaching(values, total, recipe.share)) or shape[1]


def granted(spectrum: Spectrum, k: int, recipe: Recipe) -> int | None:
    """`k` cut down to the rank, or None if it takes a more careful solver to tell."""
    if k <= spectrum.resolved:
        return k
    if not spectrum.final:
        return None
    if isinstance(recipe.components, int):
        rank = spectrum.resolved
        raise RankError(f"-k {k} is more than the rank of the data, {rank}.", f"Use -k {rank} or less, or -k all.")
    return spectrum.resolved
