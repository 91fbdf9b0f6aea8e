"""How rows are told apart: by group, on a scale, and by name."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pca_cli.core.errors import shortened
from pca_cli.core.verdicts.explanation import Scatter
from pca_cli.report.charts.chart import COLOURS

OTHERS = len(COLOURS)  # the code of rows in none of the largest groups


@dataclass(frozen=True, eq=False)
class Key:
    """`values` (n,) are codes of the `groups`, or without groups, numbers on a scale."""

    title: str
    values: np.ndarray
    groups: Sequence[str] = ()

    @classmethod
    def of(cls, title: str, cells: Sequence[str], scale: bool = True) -> Self:
        tally, title = Counter(cells), shortened(title, 40) or "column 1"
        numbers = _numbers(list(tally))
        if numbers is not None and scale and len(tally) > OTHERS:
            return cls(title, np.array([numbers[cell] for cell in cells]))
        names = sorted((name for name, _ in tally.most_common(OTHERS)), key=_in_counting_order)
        names = names if numbers is None else sorted(names, key=lambda name: np.nan_to_num(numbers[name], nan=np.inf))
        codes = {name: code for code, name in enumerate(names)}
        groups = [shortened(name, 28) or "(empty)" for name in names]
        others = [f"{len(tally) - OTHERS:,} others"] * (len(tally) > OTHERS)
        return cls(title, np.array([codes.get(cell, OTHERS) for cell in cells]), groups + others)


@dataclass(frozen=True, eq=False)
class Looks:
    color: Key | None = None
    shape: Key | None = None

    @classmethod
    def of(cls, scatter: Scatter | None) -> Self:
        """Unless a second column takes them, the shapes repeat the colours' groups."""
        if scatter is None:
            return cls()
        color = None if scatter.color is None else Key.of(scatter.color, scatter.texts[scatter.color])
        if scatter.shape is None or (scatter.shape == scatter.color and color and color.groups):
            return cls(color, color if color and color.groups else None)
        return cls(color, Key.of(scatter.shape, scatter.texts[scatter.shape], scale=False))


def naming_column(scatter: Scatter) -> str | None:
    """--label, or else the first column whose cells all differ and are not measurements."""
    if scatter.label is not None:
        return scatter.label
    for name, cells in scatter.texts.items():
        if len(set(cells)) == len(cells) and (all(map(str.isdecimal, cells)) or _numbers(cells) is None):
            return name
    return None


def row_names(scatter: Scatter, rows: Sequence[int], width: int = 24) -> list[str]:
    """A row without a name goes by its place in the file, and a long path by its last part."""
    column = naming_column(scatter)
    names = ((column is not None and scatter.texts[column][i]) or scatter.place(int(scatter.ids[i])) for i in rows)
    return [shortened(name.rpartition("/")[2] if name.count("/") > 2 else name, width) for name in names]


def _in_counting_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _numbers(cells: Sequence[str]) -> dict[str, float] | None:
    try:
        values = np.array([cell if cell not in ("", "NA") else "nan" for cell in cells], float)
    except ValueError:
        return None
    return dict(zip(cells, np.where(np.isfinite(values), values, np.nan).tolist(), strict=True))
