"""What a pass has seen of each table, and the checks and notes that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pca_cli.core.errors import PcaError, counted, listed, shortened
from pca_cli.core.merging import merged, total
from pca_cli.core.model import Provenance
from pca_cli.pipeline.data.dataset import Dataset
from pca_cli.tables.roles import describe
from pca_cli.tables.table import Block, Review


@dataclass(frozen=True)
class Tally:
    """Of one table: all that was `read`, and the `rows` that any sampling left."""

    source: int
    read: int
    digests: tuple[int, ...]
    ledger: Any
    rows: int
    skipped: int
    gaps: np.ndarray | None  # in each column

    def merge(self, other: Self) -> Self:
        _, *sums = merged(tuple(vars(self).values()), tuple(vars(other).values()))
        return type(self)(self.source, *sums)


@dataclass(frozen=True)
class Audit:
    tables: tuple[Tally, ...] = ()

    @classmethod
    def of(cls, block: Block) -> Self:
        rows, gaps = len(block.values), None if block.usable is None else np.isnan(block.values).sum(axis=0)
        return cls((Tally(block.source, rows, block.digests, block.ledger, rows, rows - block.count, gaps),))

    def merge(self, other: Self) -> Self:
        """`other` is of the rows that follow."""
        if self.tables and other.tables and self.tables[-1].source == other.tables[0].source:
            return type(self)((*self.tables[:-1], self.tables[-1].merge(other.tables[0]), *other.tables[1:]))
        return type(self)(self.tables + other.tables)

    def sampled(self, sample: "Audit") -> Self:
        left = {tally.source: tally for tally in sample.tables}
        drawn = (left.get(tally.source, replace(tally, rows=0, skipped=0, gaps=None)) for tally in self.tables)
        pairs = zip(self.tables, drawn, strict=True)
        return type(self)(tuple(replace(a, rows=b.rows, skipped=b.skipped, gaps=b.gaps) for a, b in pairs))

    @property
    def read(self) -> int:
        return sum(tally.read for tally in self.tables)

    @property
    def usable(self) -> int:
        return sum(tally.rows - tally.skipped for tally in self.tables)

    def fingerprints(self, data: Dataset) -> list[tuple[str, list[str]]]:
        """The name and the fingerprints of each table that has rows."""
        tables = (tally for tally in self.tables if tally.read and tally.digests)
        return [(data.parts[t.source].table.name, [f"{t.read}:{d % 2**64:016x}" for d in t.digests]) for t in tables]

    def provenance(self, data: Dataset) -> Provenance:
        return Provenance(
            columns=tuple(data.names),
            rounding=data.rounding,
            carried=tuple(data.schema.names),
            against=tuple(data.selection.against),
            rows_skipped=sum(tally.skipped for tally in self.tables),
            fingerprints=tuple(dict.fromkeys(prints[0] for _, prints in self.fingerprints(data))),
        )

    def check(self, data: Dataset) -> None:
        for tally in self.tables:
            table = data.parts[tally.source].table
            if tally.ledger is not None:
                table.review(tally.ledger, tally.read)
            if data.scoring and data.recipe.sample is None:
                _check_gaps([tally], data, table.name)
        _check_gaps(self.tables, data, data.name)

    def description(self, data: Dataset) -> str:
        """The note on what was read."""
        size = data.recipe.sample
        sampled = f" ({size:,} sampled)" if size is not None and size < self.read else ""
        facts = [f"read {data.name}: {counted(self.read, 'row')}{sampled}, {counted(len(data.names), 'measurement')}"]
        reasons = dict(data.selection.reasons) | dict.fromkeys(
            data.sheet.schema.names if data.sheet else (), "annotation"
        )
        other = "not in the model" if data.scoring else "not in the first table"
        reasons |= {
            name: "folder"
            for name, slot in zip(data.schema.names, data.parts[0].slots, strict=False)
            if isinstance(slot, str)
        }
        measured = set(data.names)
        if carried := [(name, reasons.get(name, other)) for name in data.schema.names if name not in measured]:
            facts.append(f"carried {describe(carried)}")
        remarks = dict.fromkeys(remark for part in data.parts for remark in part.table.remarks)
        return "; ".join([*facts, *list(remarks)[:6]])

    def review(self, data: Dataset) -> Review:
        """The other notes, and the cautions."""
        reviews = [data.parts[t.source].table.review(t.ledger, t.read) for t in self.tables if t.ledger is not None]
        notes, cautions = ([text for review in reviews for text in review[i]] for i in (0, 1))
        doubts = [doubt for part in data.parts for doubt in part.table.doubts]
        return Review([*notes, *self._gap_notes(data)], [*data.selection.cautions, *doubts, *cautions])

    def _gap_notes(self, data: Dataset) -> list[str]:
        rows, skipped, gaps = _gaps(self.tables, data)
        if not gaps.any():
            return []
        if data.recipe.missing != "mean":
            fate = "left without scores" if data.scoring else "left out of the fit"
            return [f"{skipped:,} of {counted(rows, 'row')} {fate} for gaps in {_causes(gaps, data)}"]
        blank = f"; {counted(skipped, 'row')} with no measurement left out" if skipped and not data.scoring else ""
        return [f"filled gaps with the mean in {_causes(gaps, data)}{blank}"]


def _gaps(tables: Sequence[Tally], data: Dataset) -> tuple[int, int, np.ndarray]:
    start = (0, 0, np.zeros(len(data.names), int))
    return merged(start, total((tally.rows, tally.skipped, tally.gaps) for tally in tables))


def _check_gaps(tables: Sequence[Tally], data: Dataset, where: str) -> None:
    (rows, skipped, gaps), policy = _gaps(tables, data), data.recipe.missing
    if policy == "mean":
        if rows and not data.scoring and (empty := [data.names[j] for j in np.flatnonzero(gaps == rows).tolist()]):
            raise PcaError(f"{where} has no value to take a mean of in {listed(empty)}.")
    elif 2 * skipped > rows and (policy is None or skipped == rows):
        remedies = "--missing mean" + " or --missing drop" * (skipped < rows)
        raise PcaError(
            f"{where}: {skipped:,} of {counted(rows, 'row')} with gaps, in {_causes(gaps, data)}.",
            f"{'Fill them in' if data.scoring else 'Leave those columns out with -x'}, or choose {remedies}.",
        )


def _causes(gaps: np.ndarray, data: Dataset) -> str:
    worst = np.argsort(-gaps, kind="stable")[: np.count_nonzero(gaps)]
    return listed([f"{shortened(data.names[j], 45)} ({gaps[j]:,})" for j in worst], 4)
