"""A table with its samples in columns, turned so that they are rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from operator import call

import numpy as np
import pyarrow as pa

from pca_cli.core.errors import PcaError, listed, quoted
from pca_cli.core.recipe import Recipe
from pca_cli.pipeline.merging import merged
from pca_cli.pipeline.runtime import Runtime
from pca_cli.pipeline.store import slab
from pca_cli.tables import arrays, roles
from pca_cli.tables.encode import as_text
from pca_cli.tables.table import Block, Profile, Roles, Table, check_width, distinct, late_number


class TransposedTable:
    """Reads the whole of `table` into the store when it is made."""

    repeatable = True

    def __init__(self, table: Table, recipe: Recipe, block_cells: int, runtime: Runtime) -> None:
        selection = roles.choose([table], Recipe(columns=recipe.columns, exclude=recipe.exclude))
        found = roles.bind(table, selection)
        excluded = {name for name, reason in selection.reasons if reason in ("excluded", "empty")}
        label = ([i for i in found.carried if table.columns[i] not in excluded] or found.carried)[:1]
        self.name, self.samples, self._cells = table.name, selection.measured, 3 * block_cells
        names: list[str] = []
        self._kept, self._empty, ledger = [], [], None
        for block in runtime.map(call, table.tasks(replace(found, carried=label))):
            self._kept.append((runtime.store.keep(block.values), None))
            names += as_text(block.carried[0]).to_pylist() if label else [""] * len(block.values)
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

    def tasks(self, roles: Roles) -> Iterator[Callable[[], Block]]:
        step = max(1, self._cells // len(self.columns))
        return (partial(self._turn, slice(start, start + step), roles) for start in range(0, len(self.samples), step))

    def _turn(self, samples: slice, roles: Roles) -> Block:
        by_column, places = slab(self._kept, samples), np.arange(len(self.samples))[samples]
        for column in roles.watched:
            if (late := ~np.isnan(by_column[column - 1])).any():
                raise late_number(self.place(places[late.argmax()]), self.columns[column])
        carried = [
            arrays.from_numpy(by_column[i - 1], ~np.isnan(by_column[i - 1]))
            if i
            else arrays.strings(self.samples[samples])
            for i in roles.carried
        ]
        measured = by_column if len(roles.measured) == len(by_column) else by_column[roles.measured - 1]
        return Block(measured.T, carried, places)
