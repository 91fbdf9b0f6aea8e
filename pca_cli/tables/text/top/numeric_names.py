"""Telling numbers that name columns (0, 1, 2; years; wavelengths) from a first row of measurements."""

import re
from collections.abc import Sequence

import numpy as np


def are_names(cells: Sequence[str], rows: Sequence[Sequence[str]], labelled: bool) -> bool | None:
    """Whether `cells` name the columns of `rows`; None if both readings are sensible.

    `labelled` says that the row also has text, as a header has above a column of labels.
    """
    first, below = values_of(cells, rows)
    m, steps = len(first), np.diff(first)
    if m < 2 or np.isnan(first).any():
        return False
    known = below[~np.isnan(below)]
    high, low = np.fmax.reduce(below, initial=-np.inf), np.fmin.reduce(below, initial=np.inf)

    integers = bool((first % 1 == 0).all())
    unlike, apart = strangeness(first, below)
    strange = unlike or apart
    counting = integers and bool((steps == 1).all())
    years = integers and 1800 <= first.min() <= first.max() <= 2200

    if counting and first[0] == 0:  # pandas' default names
        return True if strange or m > 3 else None if m == 3 else False
    if years and (strange or _mostly((known < 1800) | (known > 2200))):
        return True if strange or counting or m > 2 else None
    if (steps > 0).all() or (steps < 0).all():
        # Order means nothing if the rows below have it too, and little if the row is short.
        alone = len(below) > 0 and np.mean((np.diff(below) * steps > 0).all(axis=1)) < 0.5
        even = m > 3 and np.ptp(steps) <= 0.01 * abs(steps[0])
        if sum(map(bool, (apart, unlike, even, years, alone and m > 4, alone and m > 11))) > 1:
            return True
        outside = len(below) > 4 and alone and np.mean((first > high) | (first < low)) > 0.5
        level = ((first >= 0) | (first % 1 == 0)).all()  # as doses, hours and percentiles are
        doubtful = strange or outside or (level and _rounder(cells, [cell for row in rows for cell in row]))
        return None if (doubtful and m + labelled > 2) or (counting and labelled and len(below) > 0) else False
    identifiers = integers and len(set(first)) == m > 3
    ordered = m > 5 and (steps >= 0).all() and len(below) > 4 and np.mean((np.diff(below) >= 0).all(axis=1)) < 0.1
    replicates = (
        labelled and integers and m > 3 and len(set(first)) > 1 and (unlike or (ordered and len(set(first)) > 2))
    )
    return None if replicates or (identifiers and (apart or (unlike and m > 7))) else False


def values_of(cells: Sequence[str], rows: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
    values = np.array([[_value(cell) for cell in row] for row in (cells, *rows)])
    return values[0], values[1:]


def strangeness(first: np.ndarray, below: np.ndarray) -> tuple[bool, bool]:
    """Whether a row has whole numbers above fractions, and whether it lies far from the rows below."""
    high, low = np.fmax.reduce(below, initial=-np.inf), np.fmin.reduce(below, initial=np.inf)
    unlike = (first % 1 == 0).all() and _mostly(below[~np.isnan(below)] % 1 != 0)
    return bool(unlike), bool(len(below) > 2 and np.mean(np.maximum(first - high, low - first) > high - low) > 0.5)


def _rounder(cells: Sequence[str], others: Sequence[str]) -> bool:
    """Whether all the cells end at an earlier digit than nearly all the others, more than chance would have it."""

    def last_digit(cell: str) -> float:
        whole, _, fraction = re.sub(r"[^0-9.]", "", cell.replace(",", ".")).partition(".")
        digits = (whole + fraction).rstrip("0")
        return len(digits) - len(whole) - 0.5 * digits.endswith("5") if digits else -np.inf

    finest, below = max(map(last_digit, cells)), [last_digit(cell) for cell in others if not np.isnan(_value(cell))]
    return len(below) > 5 and np.mean(np.array(below) <= finest) ** len(cells) < 0.02


def _mostly(flags: np.ndarray) -> bool:
    return bool(flags.sum() > 0.8 * flags.size)


def _value(cell: str) -> float:
    try:
        value = float(cell.replace(",", ".").replace("−", "-").strip("%$€£ "))
    except ValueError:
        return np.nan
    return value if abs(value) < 1e300 else np.nan
