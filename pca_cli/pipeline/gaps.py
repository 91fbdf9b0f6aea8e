"""Counting the rows with missing values, and saying when there are too many."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pca_cli.core.errors import PcaError, counted, listed, shortened
from pca_cli.core.recipe import Missing
from pca_cli.tables.table import Block


@dataclass(frozen=True)
class Gaps:
    rows: int
    skipped: int
    by_column: np.ndarray

    @classmethod
    def of(cls, block: Block) -> Self:
        rows, width = block.values.shape
        by_column = np.isnan(block.values).sum(axis=0, dtype=np.int32) if block.gaps else np.zeros(width)
        return cls(rows, rows - block.count, by_column.astype(np.int64))

    def merge(self, other: Self) -> Self:
        return type(self)(self.rows + other.rows, self.skipped + other.skipped, self.by_column + other.by_column)

    def check(self, policy: Missing | None, names: Sequence[str], where: str, scoring: bool) -> None:
        """`scoring` if a model is being applied to the rows, and not fitted on them."""
        if policy == "mean":
            if self.rows and not scoring and (empty := np.flatnonzero(self.by_column == self.rows)).size:
                raise PcaError(
                    f"{where} has no value to take a mean of in {listed([names[j] for j in empty.tolist()])}."
                )
        elif 2 * self.skipped > self.rows and (policy is None or self.skipped == self.rows):
            hint = (
                "Fill them in, or fit the model with --missing mean."
                if scoring
                else "Leave those columns out with -x, or choose --missing mean or --missing drop."
            )
            raise PcaError(
                f"{where}: {self.skipped:,} of {counted(self.rows, 'row')} with gaps, in {self._causes(names)}.", hint
            )

    def note(self, policy: Missing | None, names: Sequence[str], scoring: bool) -> str | None:
        if not self.by_column.any():
            return None
        if policy != "mean":
            fate = "left without scores" if scoring else "left out of the fit"
            return f"{self.skipped:,} of {counted(self.rows, 'row')} {fate} for gaps in {self._causes(names)}"
        blank = f"; {counted(self.skipped, 'row')} with no measurement left out" if self.skipped and not scoring else ""
        return f"filled gaps with the mean in {self._causes(names)}{blank}"

    def _causes(self, names: Sequence[str]) -> str:
        worst = np.argsort(-self.by_column, kind="stable")[: np.count_nonzero(self.by_column)]
        return listed([f"{shortened(names[j], 45)} ({self.by_column[j]:,})" for j in worst], 4)
