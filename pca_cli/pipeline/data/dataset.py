"""Tables bound to the same columns: a description, from which any thread or worker can read checked blocks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pyarrow as pa

from pca_cli.core import hashing
from pca_cli.core.coding import GAP, Coding
from pca_cli.core.errors import CellError, PcaError, counted, quoted, refuse_cells, to_paste
from pca_cli.core.methods import method_of
from pca_cli.core.moments import column_sums
from pca_cli.core.preparation import stepped
from pca_cli.core.recipe import Recipe
from pca_cli.core.solvers.spectrum import ROUNDING, SINGLE_ROUNDING
from pca_cli.core.sparse import Sparse
from pca_cli.core.steps import steps_of
from pca_cli.pipeline.data.annotate import Sheet
from pca_cli.pipeline.data.categories import Labelled, NewLevels
from pca_cli.pipeline.plan import Shape
from pca_cli.tables import arrays, names
from pca_cli.tables.block import Block
from pca_cli.tables.roles.selection import Selection
from pca_cli.tables.table import Mapper, Roles, Table, Task
from pca_cli.tables.typed import columns


@dataclass(frozen=True)
class Part:
    """A table, or a stretch of one."""

    table: Table
    number: int
    roles: Roles
    order: np.ndarray | None  # puts its measurements in the data set's order
    slots: Sequence[
        int | str | None
    ]  # for each of the data set's carried columns, its position here, or its folder's value
    watched: Sequence[int]  # columns that began empty, where a number would be a measurement lost
    categories: Sequence[int] = ()
    weights: int | None = None


@dataclass(frozen=True)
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
        sparse = self._stays_sparse and all(table.sparse for table in tables)
        return Shape(
            len(self.names), rows, "quickly" if quick else "slowly" if repeatable else "never", portable, sparse
        )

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

    def tasks(self) -> Iterator[Task | None]:
        for part in self.parts:
            read = {*part.watched, *part.categories, *(part.roles.carried if self.carry or self.sheet else ())}
            carried = sorted(read if part.weights is None else {*read, part.weights})
            growth = len(self.names) / len(part.table.columns) if part.categories or part.table.sparse else 1
            table = part.table if growth < 2 else part.table.in_blocks_for(growth / 2)
            for task in table.tasks(replace(part.roles, carried=carried, sparse=self._stays_sparse)):
                yield task and Task(int(task.cells * growth), partial(self._block, part, carried, task), part.number)

    def split(self, size: int, mapper: Mapper) -> list[Self]:
        pieces = (replace(part, table=piece) for part in self.parts for piece in part.table.split(size, mapper))
        return [replace(self, parts=[piece]) for piece in pieces]

    @property
    def _stays_sparse(self) -> bool:
        recipe = self.recipe
        gaps = recipe.missing not in (None, "error") or recipe.max_missing is not None
        return not (gaps or self.coding.categories) and all(step.keeps_zeros(recipe) for step in steps_of(recipe))

    @cached_property
    def _keys(self) -> np.ndarray:
        return hashing.name_keys([*self.coding.inputs, *[""] * (self.recipe.weights is not None)])

    def _block(self, part: Part, carried: Sequence[int], task: Task) -> Block:
        raw = task.read()
        cells = dict(zip(carried, raw.carried, strict=True))
        for column in part.watched:
            if (late := np.isfinite(part.table.numbers(cells[column]))).any():
                name, place = part.table.columns[column], part.table.place(raw.places[late.argmax()])
                raise PcaError(
                    f"{place}, column {quoted(name)}: a number in a column that is carried because it begins empty.",
                    f"Leave it out with {to_paste('-x', name)} or measure it with {to_paste('--include', name)}",
                )
        values = raw.values if part.order is None else raw.values[:, part.order]
        pairs = zip(part.categories, self.coding.categories, strict=True)
        labelled = [Labelled.of(cells[column], category, self.na) for column, category in pairs]
        codes, weights = [each.codes for each in labelled], self._weights(part, cells, raw.places)
        try:
            gaps, digests = self._gaps(values, codes), tuple[int, ...]()
            if self.zeros:
                more = [*(each.hashes for each in labelled), *([] if weights is None else [weights])]
                whole = _beside(values, more) if more else values
                digests = tuple(hashing.digest(whole, self._keys, gaps is not None, zero) for zero in self.zeros)
            coded = self.coding.apply(stepped(values, self.recipe), codes)
        except CellError as error:
            place = f"{part.table.place(raw.places[error.row])}, column {quoted(self.coding.inputs[error.column])}"
            raise PcaError(f"{place}: {error.message}", error.hint) from None
        usable: Any = None if gaps is None else ~(gaps.all(axis=1) if self.recipe.fills else gaps.any(axis=1))
        if weights is not None and not weights.all():
            usable = weights > 0 if usable is None else usable & (weights > 0)
        return replace(
            raw,
            values=coded,
            carried=self._aligned(part, cells, len(values)) if self.carry or self.sheet else [],
            usable=usable,
            source=part.number,
            digests=digests,
            gaps=gaps,
            weights=weights,
            raw=self.coding.apply(values) if self.recipe.log and method_of(self.recipe).selects else None,
            levels=NewLevels([each.new(usable) for each in labelled]) if labelled else None,
        )

    def _gaps(self, values: np.ndarray, codes: Sequence[np.ndarray]) -> np.ndarray | None:
        if self.codes is not None:
            wrong = (values < 0) | (values >= self.codes) | (np.floor(values) < values)
            refuse_cells(wrong, values, f"{{}} is not a code from 0 to {self.codes - 1}")
        blanks = [each == GAP for each in codes]
        if isinstance(values, Sparse):
            refuse_cells(~np.isfinite(values), values, '"{}" is not a number', "If it is a gap, use --missing drop")
            return None
        if np.isfinite(column_sums(values)).all() and not any(map(np.any, blanks)):
            return None
        refuse_cells(np.isinf(values), values, '"{}" is not a number', "Correct the cell.")
        gaps = np.column_stack([np.isnan(values), *blanks]) if blanks else np.isnan(values)
        if self.recipe.missing == "error":
            refuse_cells(gaps, gaps, "the value is missing", "Fill it in, or use --missing drop or mean.")
        return gaps

    def _weights(self, part: Part, cells: dict[int, pa.Array], places: np.ndarray) -> np.ndarray | None:
        if part.weights is None:
            return None
        weights = part.table.numbers(cells[part.weights]).astype(np.float64, copy=False)
        if (wrong := ~((weights >= 0) & (weights < np.inf))).any():
            row, name = int(wrong.argmax()), part.table.columns[part.weights]
            text = arrays.as_text(cells[part.weights][row : row + 1])[0].as_py()
            problem = "the weight is missing" if np.isnan(weights[row]) else f"{quoted(text)} is not a weight from 0 up"
            hint = "Correct it. A weight of 0 leaves the row out."
            raise PcaError(f"{part.table.place(places[row])}, column {quoted(name)}: {problem}.", hint)
        return weights

    def _aligned(self, part: Part, cells: dict[int, pa.Array], rows: int) -> list[pa.Array]:
        """A column that the table lacks is empty, and one whose type differs between tables is text."""
        own = [
            cells[slot]
            if isinstance(slot, int)
            else pa.nulls(rows)
            if slot is None
            else pa.repeat(arrays.string(slot), rows)
            for slot in part.slots
        ]
        own = [
            column if column.type == kind else arrays.as_text(column) if kind == pa.string() else column.cast(kind)
            for column, kind in zip(own, self.schema.types, strict=False)
        ]
        return own if self.sheet is None else [*own, *self.sheet.rows_for(own[self.sheet.key])]


def _beside(values: Any, columns: list[np.ndarray]) -> Any:
    if not isinstance(values, Sparse):
        return np.column_stack([values, *columns])
    from scipy.sparse import hstack

    return Sparse(hstack([values.matrix, np.column_stack(columns)], format="csr"))


def _column(coding: Coding, at: int, block: Block) -> pa.Array:
    if at < coding.kept:
        return block.carried[at] if at < 0 else arrays.from_numpy(np.asarray(block.values[:, at : at + 1])[:, 0])
    indicators = block.values[:, coding.spans[at - coding.kept]] == 1
    labels = arrays.strings([*coding.categories[at - coding.kept].levels, ""])
    return arrays.take(labels, np.column_stack([indicators, np.ones(len(indicators), bool)]).argmax(axis=1))
