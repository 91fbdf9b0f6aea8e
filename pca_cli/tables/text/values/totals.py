"""Catching the totals and subtotals that a spreadsheet leaves among the rows."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pca_cli.core.errors import PcaError
from pca_cli.core.moments import column_sums
from pca_cli.tables import arrays
from pca_cli.tables.block import Block
from pca_cli.tables.text.cells import Cells

SUMS = "totals?|totale|totaal|totaux|sum|summe|gesamt|insgesamt|итого|всего|合計|合计|总计|小計|小计"
MEANS = "mean|average|avg|mittelwert|moyenne|promedio"
_NAMES = "somme|suma|soma"  # totals in some languages, and places or people in others
_ANY = f"{SUMS}|{MEANS}|{_NAMES}"
_WORD = f"(?:grand |sub-?|sous-|zwischen|gesamt)?(?:{_ANY})"
_LABEL = rf"(?i)^[ *(]*{_WORD}(?:[ :(-].{{0,50}}|[*).]+)?$|^.{{1,50}}[ -]{_WORD}[ :)]*$"
TOTAL = re.compile(rf"(grand |sub-?)?({SUMS})\W*", re.I)
_SUM, _MEAN, _NAME = (re.compile(words, re.I) for words in (SUMS, MEANS, _NAMES))
COLUMNS, FOOT, MOST_MARKS = 32, 4, 200  # so many measurements are added up, and so many rows looked at


@dataclass(frozen=True, eq=False)
class Row:
    """One that may be a total, with the `count` and the `sums` of all the rows above it."""

    place: int
    label: str
    values: np.ndarray
    count: int
    sums: np.ndarray


@dataclass(frozen=True, eq=False)
class Ledger:
    """The sums of some rows, with the first of them, the last few, and those `marked` by their label."""

    count: int
    sums: np.ndarray
    first: Row
    last: tuple[Row, ...]
    marked: tuple[Row, ...]

    @classmethod
    def of(cls, block: Block, texts: Cells) -> Self:
        """`texts` are the other cells of its rows."""
        values, count, marks = block.values[:, :COLUMNS], len(texts), _labels(texts)
        if np.isnan(sums := column_sums(values)).any():
            sums = column_sums(values := np.nan_to_num(values))
        ends, marked = [0, *range(max(count - FOOT, 0), count)], sorted(marks)[:MOST_MARKS]
        cells = texts.glimpse(ends, range(min(texts.shape[1], 4))) if texts.shape[1] else []
        names = {row: next(filter(None, cells[i :: len(ends)]), "") for i, row in enumerate(ends)} | marks
        running = np.cumsum(values, axis=0) if marked else None

        def row(i: int) -> Row:
            above = 0 * sums if not i else sums - values[i:].sum(axis=0) if running is None else running[i - 1]
            return Row(int(block.places[i]), names[i], values[i].copy(), i, above)

        return cls(count, sums, row(0), tuple(map(row, ends[1:])), tuple(map(row, marked)))

    def merge(self, other: Self) -> Self:
        def moved(rows: Sequence[Row]) -> tuple[Row, ...]:
            return tuple(replace(row, count=row.count + self.count, sums=row.sums + self.sums) for row in rows)

        marked = self.marked + moved(other.marked[: MOST_MARKS - len(self.marked)])
        last = (self.last + moved(other.last))[-FOOT:]
        return type(self)(self.count + other.count, self.sums + other.sums, self.first, last, marked)

    def check(self, place: Callable[[int], str], dropped: int | None) -> None:
        """Refuse the first total that is left, once any that the user asked for have been `dropped`."""
        if (found := next(self.totals(), None)) is not None:
            above = f"leave it and all below out with --rows {found.count}, " * (found.count >= self.count - FOOT)
            hint = f"Use --totals drop, {above}or if it is data, use --totals keep"
            if dropped is not None or (self.count > 2000 and not _is_plain(found.label)):
                hint = f"Delete it, {above}or keep it with --rows {self.count + (dropped or 0)}"
            raise PcaError(f"{place(found.place)} looks like a totals row, not data.", hint)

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
        if row.label.lower() in ("count", "n") and count >= 5 and _agree(row.values, 0 * sums + count, 0):
            return True
        return count >= 5 and int((np.abs(row.values) > 1).sum()) >= 2 and _agree(row.values, sums, 1e-4)


def without_totals(block: Block, texts: Cells, at_top: bool) -> tuple[Block, Cells, Counter[str]]:
    """And the labels of the rows left out. Only `at_top` of a table do the figures alone give a row away."""
    found = {row: label for row, label in _labels(texts).items() if _is_plain(label)}
    found |= {row.count: row.label for row in Ledger.of(block, texts).totals() if row.label or at_top}
    kept = np.delete(np.arange(len(texts)), list(found))
    return block.take(kept), texts.rows(kept), Counter(found.values())


def _labels(texts: Cells) -> dict[int, str]:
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


def _is_plain(label: str) -> bool:
    """Whether it marks a total without its figures, which a name or a label such as "mean radius" would need."""
    return bool(_SUM.search(label) or _MEAN.fullmatch(label))


def _between(first: Row, second: Row) -> tuple[int, np.ndarray]:
    return second.count - first.count - 1, second.sums - first.sums - first.values


def _sums_up(row: Row, sums: np.ndarray, count: int) -> bool:
    tolerance = 0 if _NAME.search(row.label) else 0.01 if _MEAN.fullmatch(row.label) else 0.002
    return _agree(row.values, sums, 1e-3) or _agree(row.values, sums / count, tolerance)


def _agree(row: np.ndarray, expected: np.ndarray, tolerance: float) -> bool:
    stated = row != 0
    return bool((np.abs(row - expected) <= tolerance * np.abs(row))[stated].sum() > 0.6 * stated.sum())
