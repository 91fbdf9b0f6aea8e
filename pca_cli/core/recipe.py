"""The options of a fit, and which of them go together."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, Self

from pca_cli.core.errors import UsageError
from pca_cli.core.flags import Flag, check_fields, dashed
from pca_cli.core.methods import METHODS, method_of
from pca_cli.core.steps import NORMALIZATIONS

POLICIES = ("drop", "mean", "estimate", "error")

CUT = frozenset({"components", "variance"})
SAMPLING = frozenset({"sample", "stratify", "seed"})
SELECTION = frozenset({"columns", "exclude", "include"})

Names = tuple[str, ...]
_fit, _prepare = partial(Flag, panel="Fit"), partial(Flag, panel="Preparing")
_method, _sample = partial(Flag, panel="Methods"), partial(Flag, panel="Sampling")


@dataclass(frozen=True)
class Recipe:
    """`given` holds the names of the options that the user set."""

    components: Annotated[
        int | str | None, _fit("N", "Keep N components; auto: those above the noise; all: the rank.", "-k --components")
    ] = None
    variance: Annotated[float | None, _fit("F", "Keep the fewest that hold this share. Default 0.9.")] = None
    columns: Annotated[
        Names, _fit("COLS", "The measurements: names, positions, ranges (2:13), globs (px*).", "-c --columns")
    ] = ()
    exclude: Annotated[Names, _fit("COLS", "Columns to carry, not measure.", "-x --exclude")] = ()
    include: Annotated[Names, _fit("COLS", "Also measure these, which are carried by default.")] = ()
    scale: Annotated[bool, _fit("", "Divide each column by its standard deviation.")] = False
    whiten: Annotated[bool, _fit("", "Give the scores variance 1.")] = False
    unit: Annotated[bool, _fit("", "Rescale each row of scores to length 1, for cosine search.")] = False
    categories: Annotated[Names, _prepare("COLS", "Measure these by their levels; auto: text with up to 50.")] = ()
    weights: Annotated[str | None, _prepare("COL", "Weigh the rows by this column.")] = None
    missing: Annotated[
        str | None, _prepare("POLICY", "For gaps: drop (the default), mean, estimate or error.", choices=POLICIES)
    ] = None  # drops rows too, but refuses to drop most of them
    max_missing: Annotated[float | None, _prepare("F", "Leave out the columns with a larger share of gaps.")] = None
    normalize: Annotated[
        str | None, _prepare("HOW", f"Rescale each row: {', '.join(NORMALIZATIONS)}.", choices=NORMALIZATIONS)
    ] = None
    total: Annotated[float, _prepare("N", "The row sum for total. Default one million.")] = 1e6
    log: Annotated[bool, _prepare("", "Then take ln(1 + x), for counts.")] = False
    pseudocount: Annotated[float, _prepare("C", "What --log and clr add. Default 1.")] = 1.0
    top: Annotated[int | None, _prepare("N", "Then keep the N columns that vary most.", least=1)] = None
    pareto: Annotated[bool, _prepare("", "Divide each column by √ of its standard deviation.")] = False
    method: Annotated[str, _method("NAME", f"{', '.join(METHODS)}. Default pca.", choices=METHODS)] = "pca"
    against: Annotated[Names, _method("COLS", "The second block of columns, for cca.")] = ()
    gamma: Annotated[float | None, _method("G", "The kernel is exp(-G·d²). Default 1 / median d².")] = None
    landmarks: Annotated[int, _method("N", "Rows that the kernel is built on. Default 1000.", least=2)] = 1000
    bins: Annotated[int | None, _method("N", "Turn scores into codes 0…N-1 of equal frequency.", least=2)] = None
    sample: Annotated[int | None, _sample("N", "Work on N rows drawn at random.", least=1)] = None
    stratify: Annotated[str | None, _sample("COL", "Draw in proportion to this column's groups.")] = None
    seed: Annotated[int, _sample("S", "Seed for all that is random. Default 0.", least=0)] = 0
    given: frozenset[str] = field(default=frozenset(), compare=False)

    @classmethod
    def of(cls, **options: Any) -> Self:
        """Check the options. None and False stand for an option that was not given."""
        given = {name: value for name, value in options.items() if value is not None and value is not False}
        given = {
            name: value.item() if hasattr(value, "dtype") and not value.ndim else value for name, value in given.items()
        }
        given |= {"categories": "auto"} if given.get("categories") is True else {}
        for name in given.keys() & {"weights", "stratify"}:
            if not isinstance(given[name], str | int):
                raise UsageError(f"--{name} takes the name of a column of the table.")
            given[name] = str(given[name])
        for name in given.keys() & {*SELECTION, "against", "categories"}:
            value = given[name]
            given[name] = (str(value),) if isinstance(value, str | int) else tuple(map(str, value))
        if "components" in given:
            given["components"] = _component_count(str(given["components"]))
        recipe = cls(**given | {"scale": True} if given.get("categories") else given, given=frozenset(given))
        recipe._check_values()
        return recipe

    def _check_values(self) -> None:
        check_fields(self)
        if huge := [name for name, value in vars(self).items() if isinstance(value, int) and value >= 2**63]:
            raise UsageError(f"{flags(huge)} must be under 2^63.")
        if self.variance is not None and not 0 < self.variance <= 1:
            raise UsageError(f"--variance is a share above 0 and at most 1, such as 0.95, not {self.variance:g}.")
        for name in ("gamma", "total"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise UsageError(f"--{name} must be a positive number, not {value:g}.")
        if not 0 <= self.pseudocount < math.inf:
            raise UsageError(f"--pseudocount must be a number from 0 up, not {self.pseudocount:g}.")
        if self.max_missing is not None and not 0 <= self.max_missing <= 1:
            raise UsageError(f"--max-missing is a share from 0 to 1, such as 0.2, not {self.max_missing:g}.")
        if self.given >= CUT:
            raise UsageError("-k and --variance both say how many components to keep.", "Give one of them.")
        if self.stratify is not None and self.sample is None:
            raise UsageError("--stratify needs --sample N.")
        if self.unit and self.bins is not None:
            raise UsageError("--unit and --bins do not go together: codes have no length.")
        if self.pareto and self.scale:
            other = "--categories, which implies --scale" if self.categories else "--scale"
            raise UsageError(f"--pareto does not go with {other}: each sets the size of the columns.")
        if self.log and self.normalize in ("snv", "clr"):
            raise UsageError(f"--log does not go with --normalize {self.normalize}, which makes values negative.")

    def check_method(self) -> None:
        """Refuse the options that the method or the steps have no use for."""
        if "total" in self.given and self.normalize != "total":
            raise UsageError("--total needs --normalize total.")
        if "pseudocount" in self.given and not (self.log or self.normalize == "clr"):
            raise UsageError("--pseudocount needs --log or --normalize clr.")
        for name, reason in method_of(self).refuses.items():
            if getattr(self, name):
                raise UsageError(f"--{name} does not go with --method {self.method}: {reason}.")
        if self.missing == "estimate" and not method_of(self).has_limits:
            raise UsageError(
                f"--missing estimate fills gaps from principal components, and {self.method} keeps none.",
                "Use --missing mean.",
            )
        for method, options in METHODS.items():
            if self.method != method and (own := self.given.intersection(options)):
                raise UsageError(f"{flags(own)} needs --method {method}.")
        if method_of(self).paired and (self.variance is not None or self.components == "auto"):
            raise UsageError(
                f"{self.method} orders its pairs by correlation, not by variance.", "Count them with -k N."
            )

    @property
    def fills(self) -> bool:
        return self.missing in ("mean", "estimate")

    @property
    def divides(self) -> bool:
        """Whether the columns are given another size."""
        return self.scale or self.pareto

    @property
    def share(self) -> float | None:
        """The share of the variance to reach, if that is what decides k."""
        if self.components is not None or self.variance == 1:
            return None
        return self.variance or 0.9


def flags(names: Iterable[str]) -> str:
    return ", ".join("-k" if name == "components" else dashed(name) for name in sorted(names))


def _component_count(text: str) -> int | str:
    if text in ("auto", "all"):
        return text
    if text.isdecimal() and int(text) > 0:
        return int(text)
    if text.startswith(("0.", ".")):
        raise UsageError(f"-k counts components, and {text} looks like a share.", f"Use --variance {text}.")
    raise UsageError(f"-k takes a whole number from 1 up, auto or all, not {text}.")
