"""The look that all plots share, and saving them. Needs no display."""

import warnings
from collections.abc import Callable
from typing import IO, Any

import matplotlib
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000")
GREY = "#B8B8B8"

_STYLE: Any = {
    "text.parse_math": False,  # a column may be called $x_{$
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "pca",
}
_NO_DATES: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def save(draw: Callable[[Figure], None], file: IO[bytes], kind: str) -> None:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(layout="constrained", dpi=110)
        draw(figure)
        figure.savefig(file, format=kind, metadata=_NO_DATES.get(kind))
