"""A panel as data. A renderer knows these types, and nothing of PCA."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

# The first seven are Okabe and Ito's, which stay apart for colour-blind readers. Shapes tell all of them apart.
COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999933"),
    *("#882255", "#332288", "#8C510A", "#EE3377", "#117733", "#AA4499", "#44AA99", "#666666"),
)
BLUE, RED, INK, GREY = COLOURS[0], COLOURS[5], "#333333", "#B8B8B8"


@dataclass(frozen=True, eq=False)
class Axis:
    title: str = ""
    ticks: Sequence[str] = ()  # names for the places 0, 1, …
    scale: Literal["plain", "percent", "log", "count"] = "plain"


@dataclass(frozen=True, eq=False)
class Mark:
    """`labels` go with the first points. Arrows start at the chart's origin; "text" draws its labels alone."""

    kind: Literal["line", "trend", "bars", "across", "dots", "arrows", "text"]
    x: np.ndarray
    y: np.ndarray
    colour: str = INK
    labels: Sequence[str] = ()
    name: str = ""  # in the legend
    dash: int = 0  # solid, dashed, dotted, dash-dotted


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    x: Axis
    y: Axis
    marks: Sequence[Mark] = ()
    note: str = ""
    rows: tuple[np.ndarray, np.ndarray] | None = None  # where each row of the scatter lies, in drawing order
    grid: np.ndarray | None = None  # (y ticks, x ticks), for a heat map about zero
    origin: tuple[float, float] | None = None
    equal: bool = False  # a unit is as long on both axes
