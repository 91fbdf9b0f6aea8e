"""Several tables as one stream of blocks with the same columns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from operator import call
from typing import Self

import pyarrow as pa

from pca_cli.core import hashing
from pca_cli.core.errors import PcaError, counted
from pca_cli.core.model import Provenance
from pca_cli.pipeline.annotate import Sheet
from pca_cli.pipeline.merging import total
from pca_cli.pipeline.opening import Request, open_tables
from pca_cli.pipeline.part import Part, aligned
from pca_cli.pipeline.runtime import Runtime
from pca_cli.pipeline.sampling import Reservoir
from pca_cli.pipeline.tally import Tally
from pca_cli.tables import arrays, names, roles
from pca_cli.tables.roles import Selection
from pca_cli.tables.table import Block, Table


class Dataset:
    """The first full pass also checks the rows as a whole, notes what was read, and feeds the `observers`."""

    def __init__(self, tables: Sequence[Table], request: Request, runtime: Runtime) -> None:
        self.request, self.recipe, self.runtime = request, request.recipe, runtime
        if request.reading.transpose:  # -c and -x have been applied, before the turn
            self.recipe = replace(self.recipe, columns=(), exclude=())
        fixed = request.columns
        self.selection = roles.choose(tables, self.recipe) if fixed is None else Selection(fixed)
        self.names = self.selection.measured
        keys = hashing.name_keys(self.names) if request.fingerprint else None
        self.parts = [
            Part(table, roles.bind(table, self.selection), number, self.names, self.recipe, keys, codes=request.codes)
            for number, table in enumerate(tables)
        ]
        self.parts, self.schema = aligned(self.parts)
        self._sheet = None
        if request.reading.annotate is not None:
            self._sheet = Sheet(request.reading.annotate, request.reading, self.schema)
            self.schema = pa.schema([*self.schema, *self._sheet.schema])
        if not (request.carry or self._sheet or self.recipe.stratify):
            self.parts = [part.without_carried() for part in self.parts]
        self.observers: list[Callable[[Block], None]] = []
        self.tally, self.settled = Tally(), False
        self._sample: list[Block] | None = None

    @classmethod
    def open(cls, inputs: Sequence[object], request: Request, runtime: Runtime) -> Self:
        return cls(open_tables(inputs, request, runtime), request, runtime)

    @property
    def name(self) -> str:
        first = self.parts[0].table.name
        return first if len(self.parts) == 1 else f"{first} and {counted(len(self.parts) - 1, 'more table')}"

    @property
    def repeatable(self) -> bool:
        return self.recipe.sample is not None or all(part.table.repeatable for part in self.parts)

    @property
    def fingerprints(self) -> list[tuple[str, str]]:
        """The fingerprint and the name of each table that has rows."""
        accounts = self.tally.accounts.items() if self.request.fingerprint else ()
        return [(f"{a.rows}:{a.digest:016x}", self.parts[i].table.name) for i, a in accounts if a.rows]

    @property
    def provenance(self) -> Provenance:
        skipped = sum(gaps.skipped for gaps in self.tally.gaps.values())
        against = tuple(self.selection.against)
        return Provenance(tuple(self.names), tuple(self.schema.names), against, skipped, tuple(dict(self.fingerprints)))

    def column(self, name: str, flag: str) -> Callable[[Block], pa.Array]:
        """What takes the named column, carried or measured, from a block."""
        known = [*self.schema.names, *self.names]
        (at,) = names.locate([name], known)
        if at is None:
            raise names.no_such_column(name, known, flag)
        measured = at - len(self.schema)
        return lambda block: block.carried[at] if measured < 0 else arrays.from_numpy(block.values[:, measured])

    def read(self) -> Iterator[Block]:
        first = not self.settled
        for block in self._rows(first) if self.recipe.sample is None else self._sampled(self.recipe.sample):
            if first:
                self.tally.add_gaps(block)
                for observer in self.observers:
                    observer(block)
            yield block
        if first:
            self.settle(self.tally)

    def settle(self, tally: Tally) -> None:
        """Check and describe the whole, given the tally of a full pass."""
        self.tally, self.settled = tally, True
        scoring, policy = self.request.scoring, self.recipe.missing
        for number, account in self.tally.accounts.items():
            if account.ledger is not None:
                account.ledger.check(self.parts[number].table.place)
        self.runtime.note(self._description())
        if (whole := total(self.tally.gaps.values())) is None:
            return
        if scoring and self.recipe.sample is None:
            for number, gaps in self.tally.gaps.items():
                gaps.check(policy, self.names, self.parts[number].table.name, scoring)
        whole.check(policy, self.names, self.name, scoring)
        if note := whole.note(policy, self.names, scoring):
            self.runtime.note(note)

    def _rows(self, first: bool) -> Iterator[Block]:
        count = 0
        for block, account in self.runtime.map(call, (task for part in self.parts for task in part.tasks())):
            count += account.rows
            self.runtime.listener.advance(account.rows)
            if first:
                self.tally.add_account(block, account)
            if account.rows:
                yield block if self._sheet is None else self._sheet.join(block)
        if count != self.tally.rows:
            raise PcaError(f"{self.name} changed while it was being read.")

    def _sampled(self, size: int) -> list[Block]:
        if self._sample is None:
            reservoir = Reservoir(size, self.recipe.seed)
            strata = None if self.recipe.stratify is None else self.column(self.recipe.stratify, "--stratify")
            for block in self._rows(first=True):
                reservoir.add(block, None if strata is None else strata(block))
                self.runtime.reserve(2.5 * 8 * reservoir.rows_held * len(self.names), "the sample")
            whole = reservoir.result()
            self._sample = [] if whole is None else list(whole.pieces(self.request.reading.block_cells))
        return self._sample

    def _description(self) -> str:
        rows, size = self.tally.rows, self.recipe.sample
        sampled = f" ({size:,} sampled)" if size is not None and size < rows else ""
        facts = [f"read {self.name}: {counted(rows, 'row')}{sampled}, {counted(len(self.names), 'measurement')}"]
        reasons = dict(self.selection.reasons)
        sheet = [] if self._sheet is None else self._sheet.schema.names
        other = "not in the model" if self.request.columns is not None else "not in the first table"
        carried = [(name, reasons.get(name, "annotation" if name in sheet else other)) for name in self.schema.names]
        if carried:
            facts.append(f"carried {roles.describe(carried)}")
        remarks = dict.fromkeys(remark for part in self.parts for remark in part.table.remarks)
        return "; ".join([*facts, *list(remarks)[:6]])
