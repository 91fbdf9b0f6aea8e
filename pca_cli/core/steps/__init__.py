"""Row steps: what is done to each row by itself, before anything is learnt from the columns."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from numpy import ndarray

    from pca_cli.core.recipe import Recipe

# The values of --normalize. Each is a module here with a STEP, loaded on use so that --help needs no NumPy.
NORMALIZATIONS = ("total", "l2", "hellinger", "snv", "clr")


@dataclass(frozen=True, eq=False)
class Step:
    """Both functions take and give (n, m) float64, with NaN in the gaps."""

    title: str
    apply: "Callable[[ndarray, Recipe], ndarray]"
    invert: "Callable[[ndarray, Recipe], ndarray] | None" = None
    keeps_zeros: "Callable[[Recipe], bool]" = lambda _: False  # if so, `apply` takes sparse rows too


def steps_of(recipe: "Recipe") -> list[Step]:
    names = (recipe.normalize, recipe.log and "log")
    return [import_module(f"{__name__}.{name}").STEP for name in names if name]
