"""Telling numbers that name columns (0, 1, 2; years; wavelengths) from a first row of measurements."""

import re
from collections.abc import Sequence

import numpy as np


class Figures:
    """The numbers of a first row, beside those of the rows below it."""

    def __init__(self, rows: Sequence[Sequence[str]]) -> None:
        self.rows, values = rows, np.array([[_value(cell) for cell in row] for row in rows])
        self.first, self.below = first, below = values[0], values[1:]
        self.known, self.steps = below[~np.isnan(below)], np.diff(first)
        high, low = np.fmax.reduce(below, initial=-np.inf), np.fmin.reduce(below, initial=np.inf)
        beyond = np.maximum(first - high, low - first)
        self.integers = bool((first % 1 == 0).all())
        self.unlike = self.integers and _over(0.8, self.known % 1 != 0)  # whole numbers above fractions
        self.outside, self.apart = _over(0.5, beyond > 0), len(below) > 2 and _over(0.5, beyond > high - low)
        self.ordered = bool((self.steps > 0).all() or (self.steps < 0).all())
        # Order means nothing if the rows below have it too.
        self.alone = self.ordered and _over(0.5, ~(np.diff(below) * self.steps > 0).all(axis=1))

    @property
    def number_the_columns(self) -> bool:
        """Whether they count, as small whole numbers might by chance. A spreadsheet turns (1) into -1."""
        first, small = np.abs(self.first), np.isin(self.known, range(len(self.first) + 2))
        counting = len(first) > 2 and first[0] in (1, 2, 3) and (np.diff(first) == 1).all()
        return bool(counting and self.alone and len(self.below) > 4 and (len(first) > 7 or _over(0.5, ~small)))

    def are_names(self, labelled: bool) -> bool | None:
        """None if both readings are sensible. A `labelled` row also has text, as a header has above labels."""
        first, below, steps, m = self.first, self.below, self.steps, len(self.first)
        if m < 2 or np.isnan(first).any():
            return False
        strange, counting = self.unlike or self.apart, self.integers and bool((steps == 1).all())
        years = self.integers and 1800 <= first.min() <= first.max() <= 2200
        if counting and first[0] == 0:  # pandas' default names
            return True if strange or m > 3 else None if m == 3 else False
        if years and (strange or _over(0.8, (self.known < 1800) | (self.known > 2200))):
            return True if strange or counting or m > 2 else None
        if self.ordered:  # which means little if the row is short
            even = m > 3 and np.ptp(steps) <= 0.01 * abs(steps[0])
            if sum(map(bool, (self.apart, self.unlike, even, years, self.alone and m > 4, self.alone and m > 11))) > 1:
                return True
            level = ((first >= 0) | (first % 1 == 0)).all()  # as doses, hours and percentiles are
            doubtful = strange or (len(below) > 4 and self.alone and self.outside) or (level and self._rounder())
            return None if (doubtful and m + labelled > 2) or (counting and labelled and len(below) > 0) else False
        distinct, enough = len(set(first)), m > 3 and len(below) > 4
        identifiers = self.integers and distinct == m > 3 and (self.apart or (self.unlike and m > 7))
        grouped = enough and m > 5 and (steps >= 0).all() and _over(0.9, ~(np.diff(below) >= 0).all(axis=1))
        replicates = self.integers and m > 3 and ((self.unlike and distinct > 1) or (grouped and distinct > 2))
        masses = enough and (first % 1 != 0).all() and (self.known % 1 == 0).all()  # above counts
        return None if identifiers or masses or (labelled and replicates) else False

    def _rounder(self) -> bool:
        """Whether all its cells end at an earlier digit than nearly all the others, more than chance would have it."""
        finest = max(map(_last_digit, self.rows[0]))
        below = [_last_digit(cell) for row in self.rows[1:] for cell in row if not np.isnan(_value(cell))]
        return len(below) > 5 and np.mean(np.array(below) <= finest) ** len(self.first) < 0.02


def _last_digit(cell: str) -> float:
    whole, _, fraction = re.sub(r"[^0-9.]", "", cell.replace(",", ".")).partition(".")
    digits = (whole + fraction).rstrip("0")
    return len(digits) - len(whole) - 0.5 * digits.endswith("5") if digits else -np.inf


def _over(share: float, flags: np.ndarray | np.bool) -> bool:
    return bool(flags.sum() > share * flags.size)


def _value(cell: str) -> float:
    try:
        value = float(cell.replace(",", ".").replace("−", "-").strip("%$€£ "))
    except ValueError:
        return np.nan
    return value if abs(value) < 1e300 else np.nan
