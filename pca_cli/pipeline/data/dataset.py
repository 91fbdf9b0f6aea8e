"""Tables bound to the same columns: a frozen description, which can travel to any thread or worker."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
import pyarrow as pa

from pca_cli.core import hashing
from pca_cli.core.coding import Coding
from pca_cli.core.errors import counted
from pca_cli.core.recipe import Recipe
from pca_cli.core.solvers.spectrum import ROUNDING, SINGLE_ROUNDING
from pca_cli.core.steps import steps_of
from pca_cli.pipeline.data.annotate import Sheet
from pca_cli.pipeline.plan import Again, Shape
from pca_cli.tables import arrays, names
from pca_cli.tables.block import Block
from pca_cli.tables.roles.selection import Selection
from pca_cli.tables.table import Mapper, Roles, Table
from pca_cli.tables.typed import columns


@dataclass(frozen=True, eq=False)
class Part:
    """A table, or a stretch of one."""

    table: Table
    number: int
    roles: Roles
    order: np.ndarray | None  # puts its measurements in the data set's order
    categories: Sequence[int]
    weights: int | None
    slots: Sequence[int | str | None] = ()  # of the data set's carried columns: a position here, or a folder's value
    watched: Sequence[int] = ()  # columns that began empty, where a number would be a measurement lost


@dataclass(frozen=True, eq=False)
class Dataset:
    parts: Sequence[Part]
    selection: Selection
    schema: pa.Schema  # of the carried columns, with those of any sheet last
    recipe: Recipe
    coding: Coding
    na: Sequence[str] = ()
    sheet: Sheet | None = None
    scoring: bool = False  # a model is applied to the rows, not fitted on them
    draft: bool = False  # gaps cost no row: the pass only settles the columns, or copies them
    carry: bool = True
    zeros: tuple[float, ...] = ()  # for each fingerprint that is wanted, the zero that is added first
    codes: int | None = None  # for scores in bins, how many there are

    @property
    def names(self) -> Sequence[str]:
        return self.coding.columns

    @property
    def name(self) -> str:
        first = self.parts[0].table.name
        return first if len(self.parts) == 1 else f"{first} and {counted(len(self.parts) - 1, 'more table')}"

    @property
    def shape(self) -> Shape:
        tables = [part.table for part in self.parts]
        repeatable, quick = (all(getattr(table, fact) for table in tables) for fact in ("repeatable", "quick"))
        portable = all(table.location for table in tables) and self.recipe.sample is None
        rows = sum(table.at_least for table in tables)
        sparse = self.stays_sparse and all(table.sparse for table in tables)
        again: Again = "quickly" if quick else "slowly" if repeatable else "never"
        return Shape(len(self.names), rows, again, portable, sparse, bool(self.singles.all()))

    @cached_property
    def singles(self) -> np.ndarray:
        """(m,) which measurements some table holds in float32."""
        found = np.zeros(len(self.coding.numbers), bool)
        for part in self.parts:
            if part.table.quick and len(found):
                measured = part.roles.measured.tolist()
                flags = np.array([columns.is_single(part.table.type_of(j)) for j in measured])
                flags = np.repeat(flags, [part.roles.lengths.get(j, 1) for j in measured])
                found |= flags if part.order is None else flags[part.order]
        found = found if self.coding.top is None else found[self.coding.top]
        return np.pad(found, (0, len(self.names) - len(found)))

    @cached_property
    def rounding(self) -> np.ndarray:
        return np.where(self.singles, SINGLE_ROUNDING, ROUNDING)

    def column(self, name: str, flag: str) -> Callable[[Block], pa.Array]:
        """What takes the named column, carried or measured, from a block."""
        known = [*self.schema.names, *self.coding.variables]
        (at,) = names.locate([name], known)
        if at is None:
            raise names.no_such_column(name, known, flag)
        return partial(_column, self.coding, at - len(self.schema))

    def split(self, size: int, mapper: Mapper) -> list[Self]:
        pieces = (replace(part, table=piece) for part in self.parts for piece in part.table.split(size, mapper))
        return [replace(self, parts=[piece]) for piece in pieces]

    @property
    def stays_sparse(self) -> bool:
        recipe = self.recipe
        gaps = recipe.missing not in (None, "error") or recipe.max_missing is not None
        return not (gaps or self.coding.categories) and all(step.keeps_zeros(recipe) for step in steps_of(recipe))

    @cached_property
    def name_keys(self) -> np.ndarray:
        return hashing.name_keys([*self.coding.inputs, *[""] * (self.recipe.weights is not None)])


def _column(coding: Coding, at: int, block: Block) -> pa.Array:
    if at < coding.kept:
        return block.carried[at] if at < 0 else arrays.from_numpy(np.asarray(block.values[:, at : at + 1])[:, 0])
    indicators = block.values[:, coding.spans[at - coding.kept]] == 1
    labels = arrays.strings([*coding.categories[at - coding.kept].levels, ""])
    return arrays.take(labels, np.column_stack([indicators, np.ones(len(indicators), bool)]).argmax(axis=1))
