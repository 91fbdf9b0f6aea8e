"""Catching the totals and subtotals that a spreadsheet leaves among the rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pca_cli.core.moments import column_sums
from pca_cli.tables import arrays
from pca_cli.tables.text.cells import Cells

_SUMS = "totals?|totale|totaal|totaux|sum|summe|gesamt|insgesamt|итого|всего|合計|合计|总计|小計|小计"
_MEANS = "mean|average|avg|mittelwert|moyenne|promedio"
_NAMES = "somme|suma|soma"  # totals in some languages, and places or people in others
_ANY = f"{_SUMS}|{_MEANS}|{_NAMES}"
_WORD = f"(?:grand |sub-?|sous-|zwischen|gesamt)?(?:{_ANY})"
_LABEL = rf"(?i)^[ *(]*{_WORD}(?:[ :(-].{{0,50}}|[*).]+)?$|^.{{1,50}}[ -]{_WORD}[ :)]*$"
TOTAL = re.compile(rf"(grand |sub-?)?({_SUMS})\W*", re.I)
_SUM, _MEAN, _NAME = (re.compile(words, re.I) for words in (_SUMS, _MEANS, _NAMES))
COLUMNS, FOOT, MOST_MARKS = 32, 4, 200  # so many measurements are added up, and so many rows looked at


@dataclass(frozen=True)
class Row:
    """One that may be a total, with the `count` and the `sums` of all the rows above it."""

    place: int
    label: str
    values: np.ndarray
    count: int
    sums: np.ndarray


@dataclass(frozen=True)
class Ledger:
    """The sums of some rows, with the first of them, the last few, and those `marked` by their label."""

    count: int
    sums: np.ndarray
    first: Row
    last: tuple[Row, ...]
    marked: tuple[Row, ...]

    @classmethod
    def of(cls, values: np.ndarray, places: np.ndarray, texts: Cells, marks: dict[int, str]) -> Self:
        """`texts` are the other cells of the rows, and `marks` their `labels`."""
        values, count = values[:, :COLUMNS], len(values)
        if np.isnan(sums := column_sums(values)).any():
            sums = column_sums(values := np.nan_to_num(values))
        ends, marked = [0, *range(max(count - FOOT, 0), count)], sorted(marks)[:MOST_MARKS]
        cells = texts.glimpse(ends, range(min(texts.shape[1], 4))) if texts.shape[1] else []
        names = {row: next(filter(None, cells[i :: len(ends)]), "") for i, row in enumerate(ends)} | marks
        running = np.cumsum(values, axis=0) if marked else None

        def row(i: int) -> Row:
            above = 0 * sums if not i else sums - values[i:].sum(axis=0) if running is None else running[i - 1]
            return Row(int(places[i]), names[i], values[i].copy(), i, above)

        return cls(count, sums, row(0), tuple(map(row, ends[1:])), tuple(map(row, marked)))

    def merge(self, other: Self) -> Self:
        def moved(rows: Sequence[Row]) -> tuple[Row, ...]:
            return tuple(replace(row, count=row.count + self.count, sums=row.sums + self.sums) for row in rows)

        marked = self.marked + moved(other.marked[: MOST_MARKS - len(self.marked)])
        last = (self.last + moved(other.last))[-FOOT:]
        return type(self)(self.count + other.count, self.sums + other.sums, self.first, last, marked)

    def totals(self) -> Iterator[Row]:
        """The rows that their figures give away, or at the end of the table their label alone."""
        nothing = 0 * self.sums
        edges = [Row(0, "", nothing, -1, nothing), *self.marked, Row(0, "", nothing, self.count, self.sums)]
        subtotals = nothing
        for number, (before, row, after) in enumerate(zip(edges, edges[1:], edges[2:], strict=False)):
            runs = [_between(before, row), _between(row, after), (row.count - number, row.sums - subtotals)]
            if any(count > 1 and _sums_up(row, sums, count) for count, sums in runs):
                yield row
            subtotals = subtotals + row.values
        common = [row.label for row in self.marked]
        for row in self.last:
            named = TOTAL.fullmatch(row.label) and common.count(row.label) < max(3, min(self.count, 200) / 5)
            if row.count > 1 and (named or self._adds_up(row, row.sums, row.count)):
                yield row
        named = TOTAL.fullmatch(self.first.label) and len(self.marked) == 1 and self.count > 2
        if (named and _agree(self.first.values, self.sums - self.first.values, 0.1)) or self._adds_up(
            self.first, self.sums - self.first.values, self.count - 1
        ):
            yield self.first

    def _adds_up(self, row: Row, sums: np.ndarray, count: int) -> bool:
        """Among a few small numbers a row can be the sum by chance, so a few rows need a label, or lack one."""
        if row.label.lower() == "all" or (not row.label and self.first.label):
            return count > 1 and (
                _agree(row.values, sums, 1e-3) or (count > 3 and _agree(row.values, sums / count, 1e-6))
            )
        return count >= 5 and int((np.abs(row.values) > 1).sum()) >= 2 and _agree(row.values, sums, 1e-4)


def labels(texts: Cells) -> dict[int, str]:
    """The rows that have a total's label in any column, with that label."""
    found: dict[int, str] = {}
    for column in (texts.columns([j]).flat for j in reversed(range(min(texts.shape[1], 50)))):
        whole = arrays.joined(column)
        if (
            0 < len(whole) < 200 * len(column)
            and arrays.matches(arrays.from_layout(np.array([0, len(whole)]), whole), f"(?i){_ANY}")[0]
        ):
            rows = np.flatnonzero(arrays.matches(column, _LABEL))
            found |= zip(rows.tolist(), map(str.strip, arrays.take(column, rows).to_pylist()), strict=True)
    return found


def is_plainly_a_total(label: str) -> bool:
    """Without its figures, which a name or a label such as "mean radius" would need."""
    return bool(_SUM.search(label) or _MEAN.fullmatch(label))


def _between(first: Row, second: Row) -> tuple[int, np.ndarray]:
    return second.count - first.count - 1, second.sums - first.sums - first.values


def _sums_up(row: Row, sums: np.ndarray, count: int) -> bool:
    tolerance = 0 if _NAME.search(row.label) else 0.01 if _MEAN.fullmatch(row.label) else 0.002
    return _agree(row.values, sums, 1e-3) or _agree(row.values, sums / count, tolerance)


def _agree(row: np.ndarray, expected: np.ndarray, tolerance: float) -> bool:
    stated = row != 0
    return bool((np.abs(row - expected) <= tolerance * np.abs(row))[stated].sum() > 0.6 * stated.sum())
