"""One table of a data set, read into checked and prepared blocks. Threads and cluster workers share this."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa

from pca_cli.core import hashing
from pca_cli.core.errors import PcaError, quoted
from pca_cli.core.moments import column_sums
from pca_cli.core.prepare import row_sizes
from pca_cli.core.recipe import Recipe
from pca_cli.pipeline.tally import Account
from pca_cli.tables.encode import as_text
from pca_cli.tables.names import locate
from pca_cli.tables.table import Block, Roles, Table, bad_cell


@dataclass(frozen=True)
class Part:
    table: Table
    roles: Roles
    number: int
    names: Sequence[str]
    recipe: Recipe
    keys: np.ndarray | None = None  # for a fingerprint, if one is wanted
    schema: pa.Schema | None = None  # of the data set's carried columns, if this table's differ from it
    slots: Sequence[int | None] = ()  # for each of those, which of this table's it is
    codes: int | None = None  # for scores in bins, how many there are

    def without_carried(self) -> Self:
        return replace(self, roles=replace(self.roles, carried=()), schema=None)

    def tasks(self) -> Iterator[Callable[[], tuple[Block, Account]]]:
        return (partial(self._read, task) for task in self.table.tasks(self.roles))

    def _read(self, task: Callable[[], Block]) -> tuple[Block, Account]:
        raw = task()
        values = raw.values if self.roles.order is None else raw.values.take(self.roles.order, axis=1)
        gaps, usable = not np.isfinite(column_sums(values)).all(), None

        def refuse(cells: np.ndarray, error: Callable[[str, str, float], PcaError]) -> None:
            if cells.any() and raw.places is not None:
                row, column = divmod(int(cells.argmax()), cells.shape[1])
                raise error(self.table.place(raw.places[row]), self.names[column], values[row, column])

        if gaps:
            refuse(np.isinf(values), lambda place, name, value: bad_cell(place, name, str(value), "Correct the cell."))
            missing = np.isnan(values)
            if self.recipe.missing == "error":
                refuse(missing, _complaint("the value is missing", "Fill it in, or use --missing drop or mean."))
            usable = ~(missing.all(axis=1) if self.recipe.missing == "mean" else missing.any(axis=1))
        digest = 0 if self.keys is None else hashing.digest(values, self.keys)
        if self.codes is not None:
            wrong = (values < 0) | (values >= self.codes) | (np.floor(values) < values)
            refuse(wrong, _complaint(f"{{:g}} is not a code from 0 to {self.codes - 1}"))
        if self.recipe.normalize:
            sizes = row_sizes(values, self.recipe.normalize)[:, None]
            refuse(
                (sizes <= 0) & (values < 0), _complaint("{:g} leaves the row no positive total", "Try --normalize l2.")
            )
            values = values / sizes
        if self.recipe.log:
            refuse(values <= -1, _complaint("{:g} is -1 or less, which --log cannot take", "Correct it, or use --na."))
            values = np.log1p(values)
        block = Block(values, self._carried(raw), gaps=gaps, usable=usable, source=self.number)
        if usable is not None and usable.all():
            block = replace(block, usable=None)
        return block, Account(len(values), digest, raw.ledger)

    def _carried(self, block: Block) -> list[pa.Array]:
        if self.schema is None:
            return block.carried
        columns = [pa.nulls(len(block.values)) if slot is None else block.carried[slot] for slot in self.slots]
        return [
            column if column.type == kind else as_text(column) if kind == pa.string() else column.cast(kind)
            for column, kind in zip(columns, self.schema.types, strict=True)
        ]


def aligned(parts: Sequence[Part]) -> tuple[list[Part], pa.Schema]:
    """Parts that all give the same carried columns. One that a table lacks is empty there; unlike types become text."""
    types: dict[str, pa.DataType] = {}
    owned = []
    for part in parts:
        names, known = [part.table.columns[i] for i in part.roles.carried], list(types)
        names = [name if at is None else known[at] for name, at in zip(names, locate(names, known), strict=True)]
        owned.append(dict(zip(names, map(part.table.type_of, part.roles.carried), strict=True)))
        for name, kind in owned[-1].items():
            both = {kind, types.get(name, kind)} - {pa.null()} or {kind}
            types[name] = both.pop() if len(both) == 1 else pa.string()
    schema = pa.schema(types.items())

    def align(part: Part, own: dict[str, pa.DataType]) -> Part:
        if list(own.items()) == list(types.items()):
            return part
        slots = {name: slot for slot, name in enumerate(own)}
        return replace(part, schema=schema, slots=[slots.get(name) for name in types])

    return list(map(align, parts, owned)), schema


def _complaint(problem: str, hint: str = "") -> Callable[[str, str, float], PcaError]:
    return lambda place, name, value: PcaError(f"{place}, column {quoted(name)}: {problem.format(value)}.", hint)
