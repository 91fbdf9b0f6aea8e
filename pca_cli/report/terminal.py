"""The look that all terminal tables share. Every cell is plain text, never markup."""

import io
import os
import sys
from collections.abc import Iterable

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

WIDTH = 80
ACCENT = "cyan"


def render(parts: Iterable[RenderableType], plain: bool = False) -> list[str]:
    """As standard output would show them; in a pipe or if `plain`, without colour and without wrapping."""
    terminal = not plain and sys.stdout is not None and sys.stdout.isatty()
    styled = terminal and not os.environ.get("NO_COLOR")
    text = io.StringIO()
    console = Console(
        file=text, markup=False, highlight=False, emoji=False, force_terminal=styled, width=None if terminal else 200
    )
    for part in parts:
        console.print(part)
    return [line.rstrip() + "\n" for line in text.getvalue().splitlines()]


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


def fitted(start: str, items: Iterable[str], separator: str) -> str:
    """`start` and as many `items` as fit on a line, with an ellipsis if some do not."""
    line = start
    for number, item in enumerate(items):
        longer = line + (separator if number else "") + item
        if number and Text(longer).cell_len > WIDTH - 4:
            return f"{line}{separator}…"
        line = longer
    return line
