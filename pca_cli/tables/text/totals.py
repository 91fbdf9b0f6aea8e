"""Catching the totals row that a spreadsheet leaves at the foot or the head of a table."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from pca_cli.core.errors import PcaError
from pca_cli.core.moments import column_sums

TOTAL = re.compile(r"(grand |sub-?)?(totals?|totale?|totaal|sum|summe|somme|suma|gesamt|итого|合計|合计)\W*", re.I)
AVERAGE = re.compile(r"(mean|average|avg|mittelwert|moyenne|promedio)\W*", re.I)
COLUMNS, FOOT = 32, 4  # so many measurements are added up, and so many last rows looked at


@dataclass(frozen=True)
class Edge:
    """A row near either end. `ordinary` if its label is a common one in the table."""

    line: int
    label: str
    values: np.ndarray
    ordinary: bool

    def stands_out(self, first: "Edge") -> bool:
        """Whether its label suggests a total, if only by being absent."""
        return (
            bool(TOTAL.fullmatch(self.label)) or self.label.lower() == "all" or (not self.label and bool(first.label))
        )


@dataclass(frozen=True)
class Ledger:
    """The sums of some rows, with the first of them and the last few."""

    count: int
    sums: np.ndarray
    first: Edge
    last: tuple[Edge, ...]

    @classmethod
    def of(cls, values: np.ndarray, lines: np.ndarray, labels: Callable[[slice], list[str]]) -> Self:
        """`labels(rows)` gives the first carried text of those rows."""
        values = values[:, :COLUMNS]
        sums = column_sums(values)
        if np.isnan(sums).any():
            sums = np.nansum(values, axis=0)

        def edges(rows: slice) -> list[Edge]:
            parts = zip(lines[rows].tolist(), labels(rows), np.nan_to_num(values[rows]), strict=True)
            return [Edge(line, label, row, _is_common(label, labels)) for line, label, row in parts]

        return cls(len(values), sums, edges(slice(1))[0], tuple(edges(slice(-FOOT, None))))

    def merge(self, other: Self) -> Self:
        return type(self)(
            self.count + other.count, self.sums + other.sums, self.first, (self.last + other.last)[-FOOT:]
        )

    def check(self, place: Callable[[int], str]) -> None:
        above = self.sums - sum(edge.values for edge in self.last)
        for count, edge in enumerate(self.last, self.count - len(self.last)):
            named = TOTAL.fullmatch(edge.label) and not edge.ordinary
            averaged = AVERAGE.fullmatch(edge.label) and count and _agree(edge.values, above / count, 0.01)
            if count > 1 and (named or averaged or _adds_up(edge, above, count, edge.stands_out(self.first))):
                raise PcaError(
                    f"{place(edge.line)} looks like a totals row, not data.",
                    f"Leave it out with --rows {count}, or keep it with --rows {self.count}.",
                )
            above = above + edge.values
        if _adds_up(self.first, self.sums - self.first.values, self.count - 1, self.first.stands_out(self.first)):
            raise PcaError(
                f"{place(self.first.line)} looks like a totals row: it is the sum of the rows below.",
                f"Delete it, or keep it with --rows {self.count}.",
            )


def _is_common(label: str, labels: Callable[[slice], list[str]]) -> bool:
    if not TOTAL.fullmatch(label):
        return False
    nearby = labels(slice(-200, None))
    return nearby.count(label) >= max(3, len(nearby) / 5)


def _adds_up(edge: Edge, sums: np.ndarray, count: int, labelled: bool) -> bool:
    """Among a few small numbers a row can be the sum by chance, so a few rows need a label as well."""
    if labelled:
        return count > 1 and _agree(edge.values, sums, 1e-3)
    return count >= 5 and int((np.abs(edge.values) > 1).sum()) >= 2 and _agree(edge.values, sums, 1e-4)


def _agree(row: np.ndarray, expected: np.ndarray, tolerance: float) -> bool:
    stated = row != 0
    return bool((np.abs(row - expected) <= tolerance * np.abs(row))[stated].sum() > 0.6 * stated.sum())
