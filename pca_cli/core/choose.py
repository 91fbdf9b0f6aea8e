"""How many components to keep."""

import numpy as np

from pca_cli.core.errors import PcaError
from pca_cli.core.recipe import Recipe
from pca_cli.core.spectrum import Spectrum

TIE = 1e-12  # a share this near counts as reached


def reaching(values: np.ndarray, total: float, share: float) -> int | None:
    """The fewest of the falling `values` that hold `share` of `total`, if they do."""
    enough = np.cumsum(values) / total >= share - TIE
    return int(enough.argmax()) + 1 if enough.any() else None


def foreseen(estimates: np.ndarray, total: float, share: float, most: int) -> int:
    """How many components to look for next, given rising estimates of the first few variances.

    The search widens by doubling, and not at all if even a level spectrum would need more than `most`.
    """
    if not len(estimates):
        return 8
    if k := reaching(estimates, total, share):
        return k
    shortfall = share * total - estimates.sum()
    # The later estimates are the least settled, so the level is read a quarter of the way down.
    hopeless = len(estimates) > 100 and shortfall > most * estimates[len(estimates) // 4]
    return most + 1 if hopeless or len(estimates) > 6 * most else min(max(8, len(estimates) // 4), most)


def above_noise(values: np.ndarray, rows: int, columns: int) -> int:
    """Gavish and Donoho's (2014) threshold for unknown noise, on a whole spectrum. At least one."""
    short, long = sorted((rows - 1, columns))
    singular, beta = np.sqrt(values[:short]), short / long
    omega = 0.56 * beta**3 - 0.95 * beta**2 + 1.82 * beta + 1.43
    return max(1, int((singular > omega * np.median(singular)).sum()))


def wanted(values: np.ndarray, total: float, shape: tuple[int, int], recipe: Recipe) -> int:
    """The k that `recipe` asks for, given the variances. `shape` counts rows and varying columns."""
    most = min(shape[0] - 1, shape[1])
    if isinstance(recipe.components, int):
        return recipe.components
    if recipe.components == "auto":
        return above_noise(values, *shape)
    return (recipe.share and reaching(values, total, recipe.share)) or most


def granted(spectrum: Spectrum, k: int, recipe: Recipe) -> int | None:
    """`k` cut down to the rank, or None if it takes a more careful solver to tell."""
    if k <= spectrum.resolved:
        return k
    if not spectrum.final:
        return None
    if isinstance(recipe.components, int):
        rank = spectrum.resolved
        raise PcaError(f"-k {k} is more than the rank of the data, {rank}.", f"Use -k {rank} or less, or -k all.")
    return spectrum.resolved
