"""Several tables as one stream of blocks with the same columns."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import call
from typing import Self

import pyarrow as pa

from pca_cli.core import hashing
from pca_cli.core.errors import PcaError, counted, listed
from pca_cli.core.model import Model, Provenance
from pca_cli.core.recipe import Recipe
from pca_cli.pipeline.annotate import Sheet
from pca_cli.pipeline.gaps import Gaps
from pca_cli.pipeline.part import Account, Part, merged
from pca_cli.pipeline.runtime import Runtime
from pca_cli.pipeline.sampling import Reservoir
from pca_cli.pipeline.transposed import TransposedTable
from pca_cli.tables import arrays, names, roles
from pca_cli.tables.formats import open_table
from pca_cli.tables.paths import folder_tables
from pca_cli.tables.reading import Reading
from pca_cli.tables.roles import Selection
from pca_cli.tables.table import Block, Table


@dataclass(frozen=True)
class Request:
    """How to read a data set, and what for."""

    reading: Reading
    recipe: Recipe
    columns: Sequence[str] | None = None  # the measurements, if a model has fixed them
    scoring: bool = False  # a model is applied to the rows, not fitted on them
    carry: bool = False
    fingerprint: bool = False
    codes: int | None = None

    @classmethod
    def beside(cls, model: Model, reading: Reading, given: Recipe) -> Self:
        """Rows for `model` to score. Sampling is of this run, not of the fit."""
        own = {name: getattr(given, name) for name in ("sample", "stratify", "seed", "columns", "exclude")}
        return cls(reading, replace(model.recipe, **own), model.columns, scoring=True, carry=True)


class Dataset:
    """The first full pass also checks the rows as a whole, notes what was read, and feeds the `observers`."""

    def __init__(self, tables: Sequence[Table], request: Request, runtime: Runtime) -> None:
        self.request, self.recipe, self.runtime = request, request.recipe, runtime
        if request.reading.transpose:  # -c and -x have been applied, before the turn
            self.recipe = replace(self.recipe, columns=(), exclude=())
        fixed = request.columns
        self.selection = roles.choose(tables[0], self.recipe) if fixed is None else Selection(fixed)
        self.names = self.selection.measured
        keys = hashing.name_keys(self.names) if request.fingerprint else None
        self.parts = [
            Part(table, roles.bind(table, self.selection), number, self.names, self.recipe, keys, codes=request.codes)
            for number, table in enumerate(tables)
        ]
        self.schema = self._align_carried()
        self._sheet = None
        if request.reading.annotate is not None:
            self._sheet = Sheet(request.reading.annotate, request.reading, self.schema)
            self.schema = pa.schema([*self.schema, *self._sheet.schema])
        if not (request.carry or self._sheet or self.recipe.stratify):
            self.parts = [replace(part, roles=replace(part.roles, carried=()), schema=None) for part in self.parts]
        self.observers: list[Callable[[Block], None]] = []
        self.accounts: dict[int, Account] = {}
        self.gaps: dict[int, Gaps] = {}
        self.settled = False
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
        accounts = self.accounts.items() if self.request.fingerprint else ()
        return [(f"{a.rows}:{a.digest:016x}", self.parts[i].table.name) for i, a in accounts if a.rows]

    @property
    def provenance(self) -> Provenance:
        skipped = sum(gaps.skipped for gaps in self.gaps.values())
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
                self.gaps[block.source] = merged(self.gaps.get(block.source), Gaps.of(block))  # type: ignore[assignment]
                for observer in self.observers:
                    observer(block)
            yield block
        if first:
            self.settle()

    def settle(self) -> None:
        """Check and describe the whole, once `accounts` and `gaps` are complete."""
        self.settled, scoring, policy = True, self.request.scoring, self.recipe.missing
        for number, account in self.accounts.items():
            if account.ledger is not None:
                account.ledger.check(self.parts[number].table.place)
        self.runtime.note(self._description())
        if not self.gaps:
            return
        whole = reduce(Gaps.merge, self.gaps.values())
        if scoring and self.recipe.sample is None:
            for number, gaps in self.gaps.items():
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
                earlier = self.accounts.get(block.source)
                self.accounts[block.source] = account if earlier is None else earlier.merge(account)
            if account.rows:
                yield block if self._sheet is None else self._sheet.join(block)
        if count != self.row_count:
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

    @property
    def row_count(self) -> int:
        return sum(account.rows for account in self.accounts.values())

    def _align_carried(self) -> pa.Schema:
        """The carried columns of all tables. One that a table lacks is empty there; unlike types become text."""
        types: dict[str, pa.DataType] = {}
        owned = []
        for part in self.parts:
            own = [part.table.columns[i] for i in part.roles.carried]
            known = list(types)
            own = [name if at is None else known[at] for name, at in zip(own, names.locate(own, known), strict=True)]
            owned.append(dict(zip(own, map(part.table.type_of, part.roles.carried), strict=True)))
            for name, kind in owned[-1].items():
                other = types.get(name, pa.null())
                types[name] = kind if other in (kind, pa.null()) else other if kind == pa.null() else pa.string()
        schema = pa.schema(types.items())
        for number, own_types in enumerate(owned):
            if list(own_types.items()) != list(types.items()):
                slots = {name: slot for slot, name in enumerate(own_types)}
                self.parts[number] = replace(self.parts[number], schema=schema, slots=list(map(slots.get, types)))
        return schema

    def _description(self) -> str:
        rows, size = self.row_count, self.recipe.sample
        sampled = f" ({size:,} sampled)" if size is not None and size < rows else ""
        facts = [f"read {self.name}: {counted(rows, 'row')}{sampled}, {counted(len(self.names), 'measurement')}"]
        reasons = dict(self.selection.reasons)
        sheet = [] if self._sheet is None else self._sheet.schema.names
        other = "not in the model" if self.request.columns is not None else "not in the first table"
        if carried := [
            (name, reasons.get(name, "annotation" if name in sheet else other)) for name in self.schema.names
        ]:
            facts.append(f"carried {roles.describe(carried)}")
        return "; ".join(
            [*facts, *list(dict.fromkeys(remark for part in self.parts for remark in part.table.remarks))[:6]]
        )


def open_tables(inputs: Sequence[object], request: Request, runtime: Runtime) -> list[Table]:
    """`inputs` are paths of files, pipes and folders, or DataFrames."""
    tables: list[Table] = []
    reading = request.reading
    expected = frozenset(() if reading.transpose else request.columns or ())
    if runtime.resources.jobs is not None:
        pa.set_cpu_count(runtime.resources.jobs)
    inputs = list(expand(inputs, runtime))
    paths = [os.path.realpath(data) for data in inputs if isinstance(data, str) and os.path.isfile(data)]
    if not request.scoring and (repeats := [path for path, count in Counter(paths).items() if count > 1]):
        raise PcaError(f"a table would be counted twice: {os.path.basename(repeats[0])} is given more than once.")
    for data in inputs:
        table = open_table(data, reading, expected, runtime.claim)
        if reading.transpose:
            table = TransposedTable(table, request.recipe, reading.block_cells, runtime)
        else:
            expected = expected or frozenset(table.columns)
        tables.append(table)
    return tables


def expand(inputs: Sequence[object], runtime: Runtime) -> Iterator[object]:
    """The inputs with each folder replaced by its tables."""
    for data in inputs:
        if isinstance(data, str) and os.path.isdir(data):
            tables, others = folder_tables(data)
            if others:
                runtime.note(f"passed over in {data}: {listed([os.path.relpath(path, data) for path in others])}")
            yield from tables
        else:
            yield data
