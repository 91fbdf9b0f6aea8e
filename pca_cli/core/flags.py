"""An option is declared once, on a field or a parameter: `top: Annotated[int | None, Flag("N", "Keep…")] = None`.

The command line, the check of its value and its entry in Python's help are made from that.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, get_args

from pca_cli.core.errors import UsageError


@dataclass(frozen=True)
class Flag:
    metavar: str  # what to type after it; nothing for a switch
    help: str
    names: str = ""  # where they are more or other than its own
    panel: str | None = None  # of --help
    least: int | None = None  # for a whole number
    choices: Collection[str] = ()
    parse: Callable[[str], Any] | None = None  # for text that is more than a word or a number

    def check(self, name: str, value: Any) -> None:
        if self.choices and value not in (None, *self.choices):
            raise UsageError(f"{dashed(name)} must be one of {', '.join(self.choices)}.")
        whole = isinstance(value, Integral)
        if self.least is not None and value is not None and not (whole and value >= self.least):
            raise UsageError(f"{dashed(name)} must be a whole number from {self.least} up, not {value}.")


def flag_of(annotation: Any) -> Flag | None:
    return next((each for each in get_args(annotation) if isinstance(each, Flag)), None)


def check_fields(options: Any) -> None:
    for field in fields(options):
        if (value := getattr(options, field.name)) is not field.default and (flag := flag_of(field.type)):
            flag.check(field.name, value)


def dashed(name: str) -> str:
    return f"--{name}".replace("_", "-")
