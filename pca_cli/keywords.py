"""The keywords of the Python calls. These are the types that a caller may pass, which are looser than the fields'."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import wraps
from inspect import Parameter, cleandoc, signature
from typing import Any, Literal, ParamSpec, TypedDict, TypeVar, get_args

import numpy as np

from pca_cli.core.flags import flag_of
from pca_cli.core.recipe import Recipe
from pca_cli.tables.reading import Reading

Path = str | os.PathLike[str]
Columns = str | Sequence[str | int] | None
Policy = Literal["drop", "mean", "estimate", "error"] | None
P = ParamSpec("P")
T = TypeVar("T")


class ReadingKeywords(TypedDict, total=False):
    delimiter: str | None
    decimal: str | None
    quote: str | None
    encoding: str
    header: bool | None
    header_rows: int | None
    skip: int
    rows: int | None
    na: str | float | Sequence[str | float]
    parse_numbers: bool
    totals: Literal["drop", "keep"] | None
    sheet: str | int | None
    layer: str | None
    transpose: bool
    annotate: Path | None


class ScoringKeywords(ReadingKeywords, total=False):
    columns: Columns
    exclude: Columns
    include: Columns
    missing: Policy


class FitKeywords(ScoringKeywords, total=False):
    components: int | Literal["auto", "all"] | None
    variance: float | None
    scale: bool
    whiten: bool
    unit: bool
    categories: Columns
    weights: str | None
    max_missing: float | None
    normalize: Literal["total", "l2", "hellinger", "snv", "clr"] | None
    total: float | None
    log: bool
    pseudocount: float | None
    top: int | None
    pareto: bool
    method: Literal["pca", "varimax", "ica", "cca", "kernel", "select"] | None
    against: Columns
    gamma: float | None
    landmarks: int | None
    bins: int | None
    sample: int | None
    stratify: str | None
    seed: int | None


def spelled_out(function: Callable[P, T]) -> Callable[P, T]:
    """Show `help` each keyword that the last parameter unpacks, with its flag's text, and refuse any other."""
    *own, keywords = signature(function).parameters.values()
    types, lines = get_args(keywords.annotation)[0].__annotations__, [cleandoc(function.__doc__ or ""), ""]
    for field in (*fields(Recipe), *fields(Reading)):
        if field.name in types and (flag := flag_of(field.type)):
            default = None if type(None) in get_args(types[field.name]) else field.default
            own.append(Parameter(field.name, Parameter.KEYWORD_ONLY, default=default, annotation=types[field.name]))
            lines.append(f"{field.name}{f'={flag.metavar}' * bool(flag.metavar)}: {flag.help}")
    whole = signature(function).replace(parameters=own)

    @wraps(function)
    def checked(*arguments: P.args, **options: P.kwargs) -> T:
        if unknown := sorted(options.keys() - whole.parameters.keys()):
            raise TypeError(f"{function.__qualname__}() got an unexpected keyword argument {unknown[0]!r}")
        return function(*arguments, **options)

    checked.__signature__, checked.__doc__ = whole, "\n".join(lines)  # type: ignore[attr-defined]
    return checked


def sorted_out(options: Mapping[str, Any]) -> tuple[Reading, Recipe]:
    given = {name: value for name, value in options.items() if name in ReadingKeywords.__annotations__}
    recipe = Recipe.of(**{name: value for name, value in options.items() if name not in given})
    na, sheet = given.get("na", ()), given.get("annotate")
    given |= {"na": tuple(map(str, [na] if np.isscalar(na) else na)), "annotate": sheet and os.fspath(sheet)}
    return Reading(**given), recipe
