"""A table with its samples in columns, turned so that they are rows."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from pca_cli.core.errors import PcaError, listed, quoted, to_paste
from pca_cli.core.merging import merged
from pca_cli.core.recipe import Recipe
from pca_cli.core.verdicts.suspects import is_axis
from pca_cli.pipeline.run.runtime import Runtime
from pca_cli.pipeline.run.store import slab
from pca_cli.tables import arrays
from pca_cli.tables.block import Block
from pca_cli.tables.formats import suffixes
from pca_cli.tables.names import matching, select
from pca_cli.tables.roles.binding import bind
from pca_cli.tables.roles.selection import choose
from pca_cli.tables.table import Profile, Review, Roles, Table, Task, check_width, distinct

_COUNTERS = re.compile(  # of reads that HTSeq and STAR could give to no gene
    r"(__)?(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)|N_(unmapped|multimapping|noFeature|ambiguous)"
)
_PLACES = re.compile(r"(?i)#?chr(om)?|start|end")
_QUANTITIES = re.compile(r"(?i)tpm|[fr]pkm|numreads|(est_|expected_|raw_)?counts?")


class TransposedTable(Table):
    """Reads the whole of `table` into the store when it is made."""

    turned, labels = True, 1

    def __init__(self, table: Table, recipe: Recipe, runtime: Runtime) -> None:
        own, by_label = matching(recipe.exclude, table.columns)
        selection = choose([table], Recipe(columns=recipe.columns, exclude=own, include=recipe.include))
        found, _ = bind(table, selection.measured)
        excluded = {name for name, reason in selection.reasons if reason in ("excluded", "empty")}
        excluded |= {name for name, reason in selection.reasons if "fixed" in reason and _PLACES.fullmatch(name)}
        label = ([i for i in found.carried if table.columns[i] not in excluded] or found.carried)[:1]
        self.name, self.path, self.context = table.name, table.path, runtime.context
        names, ledger, empty = list[str](), None, list[bool]()
        self._kept = []
        for block in runtime.map(lambda task: task.read(), filter(None, table.tasks(replace(found, carried=label)))):
            self._kept.append(runtime.store.keep(block.bare()))
            names += map(str.strip, arrays.as_text(block.carried[0]).to_pylist() if label else [""] * len(block.values))
            empty += np.isnan(block.values).all(axis=1).tolist()
            ledger = merged(ledger, block.ledger)
            check_width(f"{self.name}, once turned,", len(names))
        notes, cautions = Review() if ledger is None else table.review(ledger, len(names))
        if not names:
            raise PcaError(f"{self.name} has no rows to turn into measurements.")
        self.samples = _samples(table, selection.measured, names)
        counters = {i for i in {*range(min(4, len(names))), *range(len(names))[-5:]} if _COUNTERS.fullmatch(names[i])}
        counters = counters if len(counters) > 1 else set()
        self._rows = np.delete(np.arange(len(names)), list(counters | select(by_label, names, "-x", "column or row")))
        self._kinds = ["text", *("empty" if empty[i] else "numbers" for i in self._rows)]
        self.columns, remarks = distinct(["sample", *(names[i] or f"V{i + 1}" for i in self._rows)])
        self.remarks = [*table.remarks, *remarks, *notes]
        self.remarks += [f"left out the counters {listed([names[i] for i in sorted(counters)])}"] * bool(counters)
        self.remarks += [f"samples: {listed(self.samples, 12)}"] * (len(self.samples) > 1)
        self.doubts = [*table.doubts, *selection.cautions, *cautions]
        if not label:
            self.remarks.append("no column names the measurements: if the first should, use -x 1")
        if not recipe.columns and is_axis(slab(self._kept, slice(1))[:, 0]):
            first = selection.measured[0]
            remedy = to_paste("-x", first)
            self.doubts.append(f"the sample {quoted(first)} looks like an axis; if it is one, use {remedy}")

    def profile(self) -> Profile:
        return Profile(self._kinds)

    def head(self, chosen: Sequence[int]) -> list[pa.Array]:
        return list(self._turn(slice(500), Roles(np.empty(0, int), chosen)).carried)

    def numbers(self, cells: pa.Array) -> np.ndarray:
        return arrays.floats(cells, np.float64)

    def type_of(self, column: int) -> pa.DataType:
        return pa.float64() if column else pa.string()

    def place(self, number: int) -> str:
        return f"{self.name}, sample {quoted(self.samples[number])}"

    def tasks(self, roles: Roles) -> Iterator[Task | None]:
        step = max(1, 3 * self.context.block_cells // len(self.columns))
        for start in range(0, len(self.samples), step):
            yield Task(step * len(self.columns), partial(self._turn, slice(start, start + step), roles))

    def _turn(self, samples: slice, roles: Roles) -> Block:
        by_column = slab(self._kept, samples)
        by_column = by_column if len(by_column) == len(self._rows) else by_column[self._rows]
        numbers = {i: arrays.from_numpy(by_column[i - 1], ~np.isnan(by_column[i - 1])) for i in roles.carried if i}
        carried = [numbers[i] if i else arrays.strings(self.samples[samples]) for i in roles.carried]
        measured = by_column if len(roles.measured) == len(by_column) else by_column[roles.measured - 1]
        return Block(measured.T, carried, np.arange(len(self.samples))[samples])


def _samples(table: Table, columns: Sequence[str], labels: Sequence[str]) -> Sequence[str]:
    """A file whose header has no name for its one sample names it after itself."""
    if table.headerless and len(columns) == 3 and labels[0] == "N_unmapped":
        raise PcaError(
            f"{table.name} has STAR's three counts of one sample: unstranded, forward and reverse.",
            "Choose the one for your library with -c 2, -c 3 or -c 4",
        )
    if len(columns) > 1 or not (table.headerless or _QUANTITIES.fullmatch(columns[0])) or table.path in ("", "-"):
        return columns
    folder, name = os.path.split(os.path.abspath(table.path))
    name = name[: len(name) - len("".join(suffixes(name)))]
    return [re.sub(r"[._-]?ReadsPerGene\.out$|^(abundance|quant)$", "", name) or os.path.basename(folder)]
