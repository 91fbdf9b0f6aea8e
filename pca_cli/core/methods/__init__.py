"""The methods, each a module here with a METHOD."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from pca_cli.core.model import Model
    from pca_cli.core.problem import Problem
    from pca_cli.core.recipe import Recipe

# The values of --method, each with the options that are its alone. They load on use, so --help needs no NumPy.
METHODS = {"pca": (), "varimax": (), "ica": (), "cca": ("against",), "kernel": ("gamma", "landmarks"), "select": ()}


@dataclass(frozen=True, eq=False)
class Method:
    title: str
    prefix: str  # of the scores' names
    fit: "Callable[[Problem], Model]"
    start: Literal["spectrum", "moments", "margins"] = "spectrum"  # what the first pass must lead to
    revisits: bool = False  # it goes through the rows again, so its models cannot merge
    loadings: Literal["weights", "covariances"] | None = "weights"  # with the columns; None if it is not linear
    paired: bool = False  # it has a score for each of two blocks, in order of their correlation
    selects: bool = False  # its scores are some of the columns themselves
    refuses: Mapping[str, str] = field(default_factory=dict)  # options that cannot be right with it, and why

    @property
    def has_limits(self) -> bool:
        return self.loadings is not None and not self.paired


def method_of(recipe: "Recipe") -> Method:
    return _loaded(recipe.method)


@cache
def _loaded(name: str) -> Method:
    return import_module(f"{__name__}.{name}").METHOD
