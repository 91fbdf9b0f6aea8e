"""A block's cells of a category, and a count of the levels that are new."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from pca_cli.core import hashing
from pca_cli.core.coding import GAP, NEW, Category, level_key
from pca_cli.tables.levels import is_gap, levels

MOST_COUNTED = 100_000


@dataclass(frozen=True, eq=False)
class Labelled:
    """Each row's `index` into the `labels`, and each label's code."""

    labels: list[str]
    index: np.ndarray
    of_label: np.ndarray

    @classmethod
    def of(cls, cells: pa.Array, category: Category, na: Sequence[str]) -> Self:
        labels, index = levels(cells) or ([], np.empty(0, int))
        codes = [GAP if is_gap(label, na) else category.codes.get(level_key(label), NEW) for label in labels]
        return cls(labels, index, np.array(codes, int))

    @property
    def codes(self) -> np.ndarray:
        return self.of_label[self.index]

    @property
    def hashes(self) -> np.ndarray:
        """A number for each row that depends on its level alone, for a fingerprint."""
        keys = hashing.name_keys([level_key(label) for label in self.labels]) >> np.uint64(11)
        return np.where(self.of_label == GAP, np.nan, keys)[self.index]

    def new(self, usable: np.ndarray | None) -> Counter[str]:
        """The usable rows of each label that has no code, which may be none."""
        found = Counter[str]()
        if len(unknown := np.flatnonzero(self.of_label == NEW)):
            counts = np.bincount(self.index if usable is None else self.index[usable], minlength=len(self.labels))
            for at, count in zip(unknown.tolist(), counts[unknown].tolist(), strict=True):
                found[self.labels[at]] += count
        return found


@dataclass(frozen=True, eq=False)
class NewLevels:
    """For each category. Past `MOST_COUNTED` labels, the rows of any others are counted under an empty one."""

    counts: Sequence[Counter[str]]

    def merge(self, other: Self) -> Self:
        both = [ours.copy() if theirs else ours for ours, theirs in zip(self.counts, other.counts, strict=True)]
        for ours, theirs in zip(both, other.counts, strict=True):
            ours.update(theirs if len(ours) <= MOST_COUNTED else {"": theirs.total()})
        return type(self)(both)
