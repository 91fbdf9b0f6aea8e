"""A table with its samples in columns, turned so that they are rows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from pca_cli.core.errors import PcaError, listed, quoted
from pca_cli.core.merging import merged
from pca_cli.core.recipe import Recipe
from pca_cli.pipeline.run.runtime import Runtime
from pca_cli.pipeline.run.store import slab
from pca_cli.tables import arrays, roles
from pca_cli.tables.table import Block, Profile, Roles, Table, Task, check_width, distinct


class TransposedTable(Table):
    """Reads the whole of `table` into the store when it is made."""

    def __init__(self, table: Table, recipe: Recipe, runtime: Runtime) -> None:
        selection = roles.choose([table], Recipe(columns=recipe.columns, exclude=recipe.exclude))
        found, _ = roles.bind(table, selection.measured)
        excluded = {name for name, reason in selection.reasons if reason in ("excluded", "empty")}
        label = ([i for i in found.carried if table.columns[i] not in excluded] or found.carried)[:1]
        self.name, self.samples, self._cells = table.name, selection.measured, 3 * runtime.context.block_cells
        names: list[str] = []
        self._kept, self._empty, ledger = [], [], None
        tasks = filter(None, table.tasks(replace(found, carried=label)))
        for block in runtime.map(lambda task: task.read(), tasks):
            self._kept.append(runtime.store.keep(block.bare()))
            names += arrays.as_text(block.carried[0]).to_pylist() if label else [""] * len(block.values)
            self._empty += np.isnan(block.values).all(axis=1).tolist()
            ledger = merged(ledger, block.ledger)
            check_width(f"{self.name}, once turned,", len(names))
        if ledger is not None:
            ledger.check(table.place)
        if not names:
            raise PcaError(f"{self.name} has no rows to turn into measurements.")
        self.columns, remarks = distinct(["sample", *(name.strip() or f"V{i + 1}" for i, name in enumerate(names))])
        self.remarks = [*table.remarks, *remarks, f"samples: {listed(self.samples, 12)}"]
        if not label:
            self.remarks.append("no column names the measurements: if the first should, use -x 1")

    def profile(self) -> Profile:
        return Profile(["text", *("empty" if empty else "numbers" for empty in self._empty)])

    def type_of(self, column: int) -> pa.DataType:
        return pa.float64() if column else pa.string()

    def place(self, number: int) -> str:
        return f"{self.name}, sample {quoted(self.samples[number])}"

    def tasks(self, roles: Roles) -> Iterator[Task | None]:
        step = max(1, self._cells // len(self.columns))
        for start in range(0, len(self.samples), step):
            yield Task(step * len(self.columns), partial(self._turn, slice(start, start + step), roles))

    def _turn(self, samples: slice, roles: Roles) -> Block:
        by_column = slab(self._kept, samples)
        carried = [
            arrays.from_numpy(by_column[i - 1], ~np.isnan(by_column[i - 1]))
            if i
            else arrays.strings(self.samples[samples])
            for i in roles.carried
        ]
        measured = by_column if len(roles.measured) == len(by_column) else by_column[roles.measured - 1]
        return Block(measured.T, carried, np.arange(len(self.samples))[samples])
