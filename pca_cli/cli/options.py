"""From declared flags to Typer's options, and from what was typed to a command's arguments.

A parameter of a command is a flag, or a dataclass whose fields are flags or such dataclasses.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, get_args, get_origin

import typer

from pca_cli.core.errors import UsageError, quoted
from pca_cli.core.flags import Flag, dashed, flag_of

_PANELS = (None, "Fit", "Preparing", "Outliers", "Methods", "Sampling", "Reading", "Running")
_INPUTS = typer.Argument(
    metavar="INPUT", show_default=False, help="Tables, folders of tables, models (.npz), or - for standard input."
)


def for_typer(command: Callable[..., int], without: Collection[str] = ()) -> Callable[..., None]:
    """`command` takes the paths and then its flags, and gives the exit status."""

    @wraps(command)
    def spread(paths: list[str] | None, **typed: Any) -> None:
        try:
            raise typer.Exit(command(paths or [], **_arguments(command, typed)))
        except BrokenPipeError:  # Typer would make this status 1
            raise typer.Exit(141) from None

    flags = sorted(_flags(command), key=lambda each: _PANELS.index(each[1].panel))
    paths = Parameter("paths", Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[list[str] | None, _INPUTS])
    parameters = [paths, *(_option(parameter, flag) for parameter, flag in flags if parameter.name not in without)]
    spread.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return spread


def _flags(taker: Any) -> Iterator[tuple[Parameter, Flag]]:
    for parameter in signature(taker).parameters.values():
        if flag := flag_of(parameter.annotation):
            yield parameter, flag
        elif is_dataclass(parameter.annotation):
            yield from _flags(parameter.annotation)


def _option(parameter: Parameter, flag: Flag) -> Parameter:
    """To Typer a value is text, and None if it was not given."""
    kind = list[str] if get_origin(parameter.annotation.__origin__) is tuple else str if flag.metavar else bool
    option = typer.Option(
        *(flag.names or dashed(parameter.name)).split(),
        metavar=flag.metavar,
        help=flag.help,
        rich_help_panel=flag.panel,
        show_default=False,
        autocompletion=(lambda: list(flag.choices)) if flag.choices else None,
    )
    default = Parameter.empty if parameter.default is Parameter.empty else None
    return Parameter(parameter.name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind | None, option])


def _arguments(taker: Any, typed: dict[str, Any]) -> dict[str, Any]:
    arguments = {}
    for name, parameter in signature(taker).parameters.items():
        kind = parameter.annotation
        if (flag := flag_of(kind)) and typed.get(name) is not None:
            arguments[name] = _value(name, flag, kind.__origin__, typed[name])
            flag.check(name, arguments[name])
        elif is_dataclass(kind) and any(_flags(kind)):
            arguments[name] = getattr(kind, "of", kind)(**_arguments(kind, typed))  # type: ignore[operator]
    return arguments


def _value(name: str, flag: Flag, kind: Any, typed: Any) -> Any:
    if flag.parse is not None:
        return flag.parse(typed)
    if isinstance(typed, list):
        return tuple(typed)
    kinds = get_args(kind) or (kind,)
    try:
        return typed if str in kinds else kinds[0](typed)
    except ValueError:
        raise UsageError(f"{dashed(name)} takes a {'whole ' * (int in kinds)}number, not {quoted(typed)}.") from None
