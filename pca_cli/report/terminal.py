"""The look that all terminal tables share. Every cell is plain text, never markup."""

import io
import os
import sys
from collections.abc import Iterable
from typing import Any

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from pca_cli.core.errors import printable

WIDTH = 80
ACCENT = "cyan"


def render(parts: Iterable[RenderableType], plain: bool = False) -> list[str]:
    """As standard output would show them; in a pipe or if `plain`, without colour and without wrapping."""
    terminal = not plain and sys.stdout is not None and sys.stdout.isatty()
    styled = terminal and not os.environ.get("NO_COLOR")
    text = io.StringIO()
    _printed(parts, file=text, force_terminal=styled, width=None if terminal else 200)
    return [line.rstrip() + "\n" for line in text.getvalue().splitlines()]


def for_notebook(parts: Iterable[RenderableType], cautions: Iterable[str]) -> str:
    """As HTML, in which rich escapes the text."""
    warnings = (Text(f"caution: {printable(caution)}", "bold") for caution in cautions)
    console = _printed([*parts, *warnings], file=io.StringIO(), record=True, width=100, force_jupyter=False)
    return console.export_html(inline_styles=True, code_format="<pre>{code}</pre>")


def _printed(parts: Iterable[RenderableType], **settings: Any) -> Console:
    console = Console(markup=False, highlight=False, emoji=False, **settings)
    for part in parts:
        console.print(part)
    return console


def table(first: str, *others: str) -> Table:
    """Names on the left, then figures. A column with no heading is for bars."""
    made = Table(box=None, pad_edge=False, header_style="bold")
    made.add_column(first, no_wrap=True)
    for heading in others:
        made.add_column(heading, justify="right" if heading else "left", no_wrap=True)
    return made


def bar(share: float, width: int = 24, style: str = ACCENT) -> Text:
    whole, eighths = divmod(round(max(share, 0) * width * 8), 8)
    return Text("█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip(), style)


def fitted(start: str, items: Iterable[str], separator: str = ", ") -> str:
    """`start` and as many `items` as fit on a line, with an ellipsis if some do not."""
    line = start
    for number, item in enumerate(items):
        longer = line + (separator if number else "") + item
        if number and Text(longer).cell_len > WIDTH - 4:
            return f"{line}{separator}…"
        line = longer
    return line
