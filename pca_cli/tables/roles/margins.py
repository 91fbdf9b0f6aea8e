"""Columns that are made from their neighbours, as the margin of a pivot table is."""

import re
from collections.abc import Sequence

import numpy as np

from pca_cli.tables.table import Table
from pca_cli.tables.text.values.totals import MEANS, SUMS

PIVOT_MARGINS = ("All", "Grand Total")  # as pandas and spreadsheets name them; a plain Total may be meant
MOST_COLUMNS = 1000
_SUM, _MEAN = re.compile(rf"(?i)(?<![^\W_])(all|(sub)?({SUMS}))(?![^\W\d_])"), re.compile(f"(?i)all|overall|{MEANS}")


def margins(table: Table, measured: Sequence[int]) -> list[int]:
    """Those of the `measured` columns whose names and first rows both give them away."""
    names = [table.columns[j] for j in measured] if 2 < len(measured) <= MOST_COLUMNS else []
    if not (named := [i for i, name in enumerate(names) if _SUM.search(name) or _MEAN.fullmatch(name)]):
        return []
    values = np.column_stack([table.numbers(head[:200]) for head in table.head(measured)]).astype(float)
    values[np.isinf(values)] = np.nan
    found = []
    for i in named:
        rows = values[~np.isnan(values[:, i])]
        margin, left, right = rows[:, i : i + 1], rows[:, :i][:, ::-1], rows[:, i + 1 :]
        if len(set(margin.flat)) > 2 and (
            any(_sums_up(margin, parts, bool(_MEAN.fullmatch(names[i]))) for parts in (left, right))
            or (names[i] in PIVOT_MARGINS and i == len(names) - 1 and len(rows) > 4 and _amid(margin, left))
        ):
            found.append(measured[i])
    return found


def _sums_up(margin: np.ndarray, parts: np.ndarray, or_mean: bool) -> bool:
    """Whether the (n, 1) `margin` is the sum of the first two or more `parts`, but for rounding and a stray row."""
    sums, counts = np.nancumsum(parts, axis=1)[:, 1:], np.cumsum(~np.isnan(parts), axis=1)[:, 1:]
    made = np.hstack([sums, sums / counts.clip(1)]) if or_mean else sums
    near = np.abs(made - margin) <= np.minimum(0.01 * np.abs(margin), 0.05 * margin.std())
    return bool((near.mean(axis=0) > 0.9).any())


def _amid(margin: np.ndarray, parts: np.ndarray) -> bool:
    """A pivot table's mean weighs each cell by a count that it does not show, so only its bounds are known."""
    return bool(((parts <= margin).any(axis=1) & (parts >= margin).any(axis=1)).all())
