"""The terminal's summary as a piece of a notebook."""

import io
from collections.abc import Iterable, Sequence

from rich.console import Console, RenderableType
from rich.text import Text

from pca_cli.core.errors import printable


def html(parts: Iterable[RenderableType], cautions: Sequence[str]) -> str:
    """rich escapes the text."""
    console = Console(
        file=io.StringIO(), record=True, markup=False, highlight=False, emoji=False, width=100, force_jupyter=False
    )
    for part in (*parts, *(Text(f"caution: {printable(caution)}", "bold") for caution in cautions)):
        console.print(part)
    return console.export_html(inline_styles=True, code_format="<pre>{code}</pre>")
