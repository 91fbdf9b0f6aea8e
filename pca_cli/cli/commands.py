"""Two departures from Typer's habits."""

from collections.abc import Callable
from functools import partial
from typing import Any

from typer.core import TyperCommand, TyperGroup


class _Plain:
    def get_params(self, context: Any) -> Any:
        parameters = super().get_params(context)  # type: ignore[misc]
        for parameter in (parameter for parameter in parameters if "display_type_rich" not in vars(parameter)):
            shown = parameter.metavar if parameter.param_type_name == "option" else None
            parameter.display_type_rich = lambda ctx, shown=shown: shown  # what to type, never a Python type
            parameter.process_value = partial(_lazily, parameter, parameter.process_value)
        return parameters


class Command(_Plain, TyperCommand):
    pass


class Group(_Plain, TyperGroup):
    pass


def _lazily(parameter: Any, process: Callable[[Any, Any], Any], context: Any, value: Any) -> Any:
    """Typer would load pydantic, a quarter of a small run, to find that text is text."""
    needed = parameter.required if value is None else parameter.callback is not None
    return process(context, value) if needed else value
