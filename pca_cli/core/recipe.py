"""The options of a fit, and which of them go together."""

import math
from dataclasses import dataclass, field
from typing import Any, Self

from pca_cli.core.errors import UsageError
from pca_cli.core.methods import METHODS, method_of
from pca_cli.core.steps import NORMALIZATIONS

POLICIES = ("drop", "mean", "estimate", "error")

CUT = frozenset({"components", "variance"})
SAMPLING = frozenset({"sample", "stratify", "seed"})
SELECTION = frozenset({"columns", "exclude", "include"})


@dataclass(frozen=True)
class Recipe:
    """Each field is the flag of the same name; `given` holds the names of those that the user set."""

    components: int | str | None = None
    variance: float | None = None
    scale: bool = False
    normalize: str | None = None
    log: bool = False
    whiten: bool = False
    columns: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    missing: str | None = None  # None drops rows too, but refuses to drop most of them
    method: str = "pca"
    against: tuple[str, ...] = ()
    gamma: float | None = None
    landmarks: int = 1000
    sample: int | None = None
    stratify: str | None = None
    seed: int = 0
    bins: int | None = None
    unit: bool = False
    include: tuple[str, ...] = ()
    max_missing: float | None = None
    total: float = 1e6
    pseudocount: float = 1.0
    top: int | None = None
    pareto: bool = False
    categories: tuple[str, ...] = ()
    weights: str | None = None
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
        for name, choices in {"method": METHODS, "missing": POLICIES, "normalize": NORMALIZATIONS}.items():
            if getattr(self, name) not in (None, *choices):
                raise UsageError(f"--{name} must be one of {', '.join(choices)}.")
        for name, least in {"landmarks": 2, "sample": 1, "bins": 2, "seed": 0, "top": 1}.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and least <= value < 2**63):
                raise UsageError(f"--{name} must be a whole number from {least} up, not {value}.")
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


def flags(names: frozenset[str] | set[str]) -> str:
    return ", ".join("-k" if name == "components" else f"--{name}".replace("_", "-") for name in sorted(names))


def _component_count(text: str) -> int | str:
    if text in ("auto", "all"):
        return text
    if text.isdecimal() and int(text) > 0:
        return int(text)
    if text.startswith(("0.", ".")):
        raise UsageError(f"-k counts components, and {text} looks like a share.", f"Use --variance {text}.")
    raise UsageError(f"-k takes a whole number from 1 up, auto or all, not {text}.")
