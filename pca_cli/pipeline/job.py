"""What a command is asked to work on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from pca_cli.core.errors import UsageError
from pca_cli.core.model import Model
from pca_cli.core.recipe import CUT, SAMPLING, SELECTION, Recipe, flags
from pca_cli.core.solvers.gaps import Estimate
from pca_cli.tables.reading import Reading


@dataclass(frozen=True, eq=False)
class Job:
    """`tables` are paths of files, pipes and folders, or DataFrames. A `model` fixes their columns and options."""

    tables: Sequence[object]
    reading: Reading
    recipe: Recipe
    model: Model | None = None
    keep: bool = False  # the measurements are carried too
    keys: bool = True  # so are the keys of Hive folders
    shown: Sequence[str] = ()  # and these, which a picture needs as the table has them
    selected_only: bool = False  # of the model's columns, only those that it selects are needed

    @classmethod
    def of(cls, tables: Sequence[object], reading: Reading, given: Recipe, model: Model | None = None) -> Self:
        """To fit with the `given` options, or to apply `model` with those of them that concern this run alone."""
        if model is None:
            given.check_method()
            return cls(tables, reading, given)
        own = SAMPLING | picking(model, reading)
        if refused := given.given - own - {"missing"}:
            hint = "Cut a new one with: pca fit MODEL -k N -o NEW.npz" if refused <= CUT else ""
            raise UsageError(f"{flags(refused)} cannot be given beside a model, which holds its own fit options.", hint)
        recipe = replace(model.recipe, **{name: getattr(given, name) for name in SAMPLING | SELECTION - {"include"}})
        recipe = replace(recipe, include=given.include or recipe.include)
        recipe = replace(recipe, missing=given.missing or recipe.missing)
        preparation = replace(model.preparation, recipe=recipe)
        if given.missing == "estimate" and preparation.factors is None:
            if not model.method.has_limits or model.method.selects:
                raise UsageError(f"--missing estimate needs principal components, and this is a {recipe.method} model.")
            preparation = replace(preparation, factors=Estimate.of(model).filling.factors)
        return cls(tables, reading, recipe, replace(model, preparation=preparation))


def picking(model: Model, reading: Reading) -> frozenset[str]:
    """The flags that choose columns beside a model: the samples before a turn, or columns that have no names."""
    return SELECTION if reading.transpose else frozenset({"columns"} if model.unnamed_width else ())
