"""What gaps have cost, which columns are to blame, and what would save the rows."""

from typing import NamedTuple, Self

import numpy as np

from pca_cli.core.errors import PcaError, counted, listed, shortened
from pca_cli.pipeline.data.dataset import Dataset
from pca_cli.tables.block import Block

MANY = 0.1  # of the rows


class Gaps(NamedTuple):
    """Of so many `rows`, those that have no weight, those `lost` to gaps, and the gaps in each measurement."""

    rows: int = 0
    weightless: int = 0
    lost: int = 0
    counts: np.ndarray | None = None

    @classmethod
    def of(cls, block: Block) -> Self:
        rows = len(block.values) if block.weights is None else int(np.count_nonzero(block.weights))
        gaps = block.gaps if block.gaps is None or block.weights is None else block.gaps[block.weights > 0]
        return cls(rows, len(block.values) - rows, rows - block.count, None if gaps is None else gaps.sum(axis=0))

    @property
    def skipped(self) -> int:
        return self.weightless + self.lost

    def check(self, data: Dataset, where: str) -> None:
        if self.counts is None or data.draft:
            return
        if data.recipe.fills:
            empty = [data.coding.inputs[j] for j in np.flatnonzero(self.counts == self.rows).tolist()]
            if self.rows and empty and not data.scoring:
                raise PcaError(f"{where} has no value to take a mean of in {listed(empty)}.", "Use --max-missing 0.9")
        elif 2 * self.lost > self.rows and (data.recipe.missing is None or self.lost == self.rows):
            remedies = "--missing mean or --missing estimate" + " or --missing drop" * (self.lost < self.rows)
            first = "Fill them in" if data.scoring else f"Leave those columns out with {self._bar(data) or '-x'}"
            raise PcaError(
                f"{where}: {self.lost:,} of {counted(self.rows, 'row')} with gaps, in {self._causes(data)}.",
                f"{first}, or choose {remedies}.",
            )

    def notes(self, data: Dataset) -> list[str]:
        notes = [f"left out {counted(self.weightless, 'row')} of weight 0"] * bool(self.weightless)
        if self.counts is None or data.draft or not self.counts.any():
            return notes
        if data.recipe.fills:
            how = "the mean" if data.recipe.missing == "mean" else "estimates"
            blank = f"; {counted(self.lost, 'row')} with no measurement left out" * (self.lost > 0 and not data.scoring)
            return [*notes, f"filled gaps with {how} in {self._causes(data)}{blank}"]
        fate = "left without scores" if data.scoring else "left out of the fit"
        advice = ""
        if self.lost > MANY * self.rows and data.recipe.missing is None:
            advice = f"; to save them, use {' or '.join(filter(None, ['--missing estimate', self._bar(data)]))}"
        return [*notes, f"{self.lost:,} of {counted(self.rows, 'row')} {fate} for gaps in {self._causes(data)}{advice}"]

    def holed(self, data: Dataset) -> list[str]:
        """The columns that lack over a third of their cells."""
        marked = () if self.counts is None else np.flatnonzero(self.counts > max(self.rows / 3, 10)).tolist()
        return [data.coding.inputs[j] for j in marked]

    def _causes(self, data: Dataset) -> str:
        assert self.counts is not None
        worst = np.argsort(-self.counts, kind="stable")[: np.count_nonzero(self.counts)]
        return listed([f"{shortened(data.coding.inputs[j], 45)} ({self.counts[j]:,})" for j in worst], 4)

    def _bar(self, data: Dataset) -> str:
        """The --max-missing that saves most of the rows for at most half the columns, if there is one."""
        for share in () if data.scoring or self.counts is None else (0.5, 0.2, 0.1, 0.05, 0):
            assert self.counts is not None
            stay = self.counts[self.counts <= share * self.rows]
            if 2 * len(stay) >= max(len(self.counts), 3) and 2 * stay.sum() < self.lost:
                return f"--max-missing {share}"
        return ""
