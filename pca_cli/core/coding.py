"""From a table's measurements to the columns that a solver sees: the numbers that are kept, then each level."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

_PADDED = re.compile(r"^(-?\d+)\.0+$|^(\d{4}-\d\d-\d\d)[ T]00:00:00(?:\.0+)?$")
NEW, GAP = -2, -1  # as codes of a level


def unnamed(width: int) -> list[str]:
    """The names of columns that have none."""
    return [f"V{j + 1}" for j in range(width)]


def level_key(label: str) -> str:
    """Programs spell the same value differently: True and TRUE, 2 and 2.0, a day and its midnight."""
    return lower if (lower := label.lower()) in ("true", "false") else _PADDED.sub(r"\1\2", label)


@dataclass(frozen=True, eq=False)
class Category:
    name: str
    levels: tuple[str, ...] = ()

    @cached_property
    def codes(self) -> dict[str, int]:
        return {level_key(level): code for code, level in enumerate(self.levels)}

    def including(self, labels: Iterable[str]) -> Self:
        """In an order that does not depend on that of the rows."""
        spelled = {level_key(label): label for label in (*sorted(labels, reverse=True), *self.levels)}
        order = sorted(spelled, key=lambda key: (len(key) * key.isdecimal(), key))
        return replace(self, levels=tuple(spelled[key] for key in order))


@dataclass(frozen=True, eq=False)
class Coding:
    """A row step needs all the `numbers`, even where only those at the positions `top` go on."""

    numbers: Sequence[str]
    top: np.ndarray | None = None
    categories: Sequence[Category] = ()
    average: np.ndarray | None = field(default=None, repr=False)  # (m,) what a new level is given; else zeros

    @cached_property
    def inputs(self) -> list[str]:
        return [*self.numbers, *(category.name for category in self.categories)]

    @cached_property
    def columns(self) -> list[str]:
        return self._named("=")

    @cached_property
    def labels(self) -> list[str]:
        """The columns as a reader is shown them."""
        return self._named(" = ")

    @property
    def kept(self) -> int:
        """How many of the columns are numbers."""
        return len(self.numbers if self.top is None else self.top)

    @cached_property
    def spans(self) -> list[slice]:
        """The columns of each category."""
        ends = accumulate([self.kept, *(len(category.levels) for category in self.categories)])
        return [slice(*pair) for pair in pairwise(ends)]

    @cached_property
    def variables(self) -> list[str]:
        """The user's columns: a category counts once."""
        return [*self.columns[: self.kept], *(category.name for category in self.categories)]

    def spread(self, variables: Sequence[str]) -> list[str]:
        """Their columns."""
        if not variables:
            return []
        wanted = np.isin(self.variables, variables)
        sizes = [1] * self.kept + [len(category.levels) for category in self.categories]
        return [self.columns[j] for j in np.flatnonzero(np.repeat(wanted, sizes)).tolist()]

    def by_variable(self, values: np.ndarray) -> np.ndarray:
        """(…, m) summed over the levels of each category."""
        return np.add.reduceat(values, [*range(self.kept), *(span.start for span in self.spans)], axis=-1)

    def apply(self, numbers: np.ndarray, codes: Sequence[np.ndarray] = ()) -> np.ndarray:
        """(n, m) from the numbers, and (n,) codes for each category."""
        numbers = numbers if self.top is None else numbers[:, self.top]
        if not self.categories:
            return numbers
        rows = np.zeros((len(numbers), len(self.columns)))
        rows[:, : self.kept] = numbers
        for span, code in zip(self.spans, codes, strict=True):
            known = np.flatnonzero(code >= 0)
            rows[known, span.start + code[known]] = 1
            rows[code == GAP, span] = np.nan
            rows[code == NEW, span] = 0 if self.average is None else self.average[span]
        return rows

    def narrowed(self, kept: np.ndarray) -> Self:
        """With only the columns that are marked in `kept` (m,)."""
        categories = [
            replace(category, levels=tuple(np.array(category.levels, object)[kept[span]]))
            for category, span in zip(self.categories, self.spans, strict=True)
        ]
        numbers = kept[: self.kept]
        return replace(self, top=None if numbers.all() else np.flatnonzero(numbers), categories=categories)

    def _named(self, sign: str) -> list[str]:
        kept = self.numbers if self.top is None else [self.numbers[j] for j in self.top.tolist()]
        return [*kept, *(f"{category.name}{sign}{level}" for category in self.categories for level in category.levels)]
