"""What a pass has seen of each table, and the checks and notes that follow from it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from pca_cli.core.errors import counted, listed, shortened
from pca_cli.core.merging import merged, total
from pca_cli.core.model import Provenance
from pca_cli.pipeline.data.categories import NewLevels
from pca_cli.pipeline.data.dataset import Dataset
from pca_cli.pipeline.data.gaps import Gaps
from pca_cli.tables.block import Block
from pca_cli.tables.roles.selection import describe
from pca_cli.tables.table import Review


class Tally(NamedTuple):
    """Of one table: all that was `read`, and the `gaps` in the rows that any sampling left."""

    source: int
    read: int
    digests: tuple[int, ...]
    ledger: Any
    levels: NewLevels | None
    gaps: Gaps

    def merge(self, other: Self) -> Self:
        return type(self)(self.source, *merged(self[1:], other[1:]))


@dataclass(frozen=True, eq=False)
class Audit:
    tables: tuple[Tally, ...] = ()

    @classmethod
    def of(cls, block: Block) -> Self:
        return cls((Tally(block.source, len(block.values), block.digests, block.ledger, block.levels, Gaps.of(block)),))

    def merge(self, other: Self) -> Self:
        """`other` is of the rows that follow."""
        if self.tables and other.tables and self.tables[-1].source == other.tables[0].source:
            return type(self)((*self.tables[:-1], self.tables[-1].merge(other.tables[0]), *other.tables[1:]))
        return type(self)(self.tables + other.tables)

    def sampled(self, sample: "Audit") -> Self:
        left = {tally.source: tally.gaps for tally in sample.tables}
        return type(self)(tuple(tally._replace(gaps=left.get(tally.source, Gaps())) for tally in self.tables))

    @property
    def gaps(self) -> Gaps:
        return total(tally.gaps for tally in self.tables) or Gaps()

    def new_levels(self, data: Dataset) -> dict[str, Counter[str]]:
        found, categories = total(tally.levels for tally in self.tables), data.coding.categories
        return {each.name: found.counts[i] if found else Counter() for i, each in enumerate(categories)}

    @property
    def read(self) -> int:
        return sum(tally.read for tally in self.tables)

    @property
    def usable(self) -> int:
        return self.gaps.rows - self.gaps.lost

    def fingerprints(self, data: Dataset) -> list[tuple[str, list[str]]]:
        """The name and the fingerprints of each table that has rows."""
        tables = (tally for tally in self.tables if tally.read and tally.digests)
        return [(data.parts[t.source].table.name, [f"{t.read}:{d % 2**64:016x}" for d in t.digests]) for t in tables]

    def provenance(self, data: Dataset) -> Provenance:
        measured = set(data.coding.inputs)
        return Provenance(
            columns=tuple(data.names),
            rounding=data.rounding,
            carried=tuple(name for name in data.schema.names if name not in measured),
            against=tuple(data.coding.spread(data.selection.against)),
            rows_skipped=self.gaps.skipped,
            fingerprints=tuple(dict.fromkeys(prints[0] for _, prints in self.fingerprints(data))),
            weighted_by=data.selection.weights,
        )

    def check(self, data: Dataset) -> None:
        for tally in self.tables:
            table = data.parts[tally.source].table
            if tally.ledger is not None:
                table.review(tally.ledger, tally.read)
            if data.scoring and data.recipe.sample is None:
                tally.gaps.check(data, table.name)
        self.gaps.check(data, data.name)

    def description(self, data: Dataset) -> str:
        """The note on what was read."""
        drawn = data.recipe.sample
        sampled = f" ({drawn:,} sampled)" if drawn is not None and drawn < self.read else ""
        coding, size = data.coding, counted(len(data.coding.inputs), "measurement")
        facts = [f"read {data.name}: {counted(self.read, 'row')}{sampled}, {size}"]
        facts += [f"kept the {coding.kept:,} that vary most"] * (coding.top is not None)
        levels = [f"{shortened(each.name, 30)} ({len(each.levels)})" for each in coding.categories]
        facts += [f"by levels: {listed(levels)}"] * bool(levels)
        reasons, slots = dict(data.selection.reasons), zip(data.schema.names, data.parts[0].slots, strict=False)
        reasons |= dict.fromkeys(data.sheet.schema.names if data.sheet else (), "annotation")
        other = "not in the model" if data.scoring else "not in the first table"
        reasons |= {name: "folder" for name, slot in slots if isinstance(slot, str)}
        measured = set(coding.inputs)
        if carried := [(name, reasons.get(name, other)) for name in data.schema.names if name not in measured]:
            facts.append(f"carried {describe(carried)}")
        remarks = dict.fromkeys(remark for part in data.parts for remark in part.table.remarks)
        return "; ".join([*facts, *list(remarks)[:6]])

    def review(self, data: Dataset) -> Review:
        """The other notes, and the cautions."""
        reviews = [data.parts[t.source].table.review(t.ledger, t.read) for t in self.tables if t.ledger is not None]
        notes, cautions = ([text for review in reviews for text in review[i]] for i in (0, 1))
        doubts = [doubt for part in data.parts for doubt in part.table.doubts]
        notes = [*data.selection.notes, *notes, *self.gaps.notes(data)]
        for name, counts in self.new_levels(data).items() if data.scoring else ():
            if rows := counts.total():
                labels = listed([label for label, _ in (+counts).most_common() if label], 4)
                text = f"{counted(rows, 'row')} with a new level of {shortened(name)} scored as its average: {labels}"
                many = any(each.new_levels(data)[name].total() > max(each.read / 10, 10) for each in self._each)
                (cautions if many else notes).append(text)
        cautions += self._unjudged(data) if data.scoring and not data.draft else ()
        return Review(notes, [*data.selection.cautions, *doubts, *cautions])

    @property
    def _each(self) -> list["Audit"]:
        """One bad table must not hide among good ones."""
        return [Audit((tally,)) for tally in self.tables]

    def _unjudged(self, data: Dataset) -> Iterator[str]:
        """A feed or a sensor that has died leaves no rows, or gaps, and neither is ever an outlier."""
        holed = {data.parts[t.source].table.name: names for t in self.tables if (names := t.gaps.holed(data))}
        if columns := list(dict.fromkeys(name for names in holed.values() for name in names)):
            where = f" of {listed(list(holed), 3)}" * (len(data.parts) > 1)
            yield f"over a third of the cells are gaps in {listed(columns)}{where}; to stop at one, use --missing error"
        filled = {tally.source for tally in self.tables if tally.read}
        if empty := [part.table.name for part in data.parts if part.number not in filled]:
            yield f"no rows in {listed(empty, 3)}"
