"""Reading a data set's blocks: each is checked, fingerprinted, put through the row steps and coded."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from pca_cli.core import hashing
from pca_cli.core.coding import GAP
from pca_cli.core.errors import CellError, PcaError, quoted, refuse_cells, to_paste
from pca_cli.core.methods import method_of
from pca_cli.core.moments import column_sums
from pca_cli.core.preparation import stepped
from pca_cli.core.sparse import Sparse
from pca_cli.pipeline.data.categories import Labelled, NewLevels
from pca_cli.pipeline.data.dataset import Dataset, Part
from pca_cli.tables import arrays
from pca_cli.tables.block import Block
from pca_cli.tables.table import Task

Cells = dict[int, pa.Array]  # by their column in the table


def tasks(data: Dataset) -> Iterator[Task | None]:
    for part in data.parts:
        read = {*part.watched, *part.categories, *(part.roles.carried if data.carry or data.sheet else ())}
        carried = sorted(read if part.weights is None else {*read, part.weights})
        growth = len(data.names) / len(part.table.columns) if part.categories or part.table.sparse else 1
        table = part.table if growth < 2 else part.table.in_blocks_for(growth / 2)
        for task in table.tasks(replace(part.roles, carried=carried, sparse=data.stays_sparse)):
            yield task and Task(int(task.cells * growth), partial(_block, data, part, carried, task), part.number)


def _block(data: Dataset, part: Part, carried: Sequence[int], task: Task) -> Block:
    raw, recipe, coding = task.read(), data.recipe, data.coding
    cells = dict(zip(carried, raw.carried, strict=True))
    _refuse_late_numbers(part, cells, raw.places)
    values = raw.values if part.order is None else raw.values[:, part.order]
    pairs = zip(part.categories, coding.categories, strict=True)
    labelled = [Labelled.of(cells[column], category, data.na) for column, category in pairs]
    codes, weights = [each.codes for each in labelled], _weights(part, cells, raw.places)
    try:
        gaps = _gaps(data, values, codes)
        coded = coding.apply(stepped(values, recipe), codes)
    except CellError as error:
        place = f"{part.table.place(raw.places[error.row])}, column {quoted(coding.inputs[error.column])}"
        raise PcaError(f"{place}: {error.message}", error.hint) from None
    usable: Any = None if gaps is None else ~(gaps.all(axis=1) if recipe.fills else gaps.any(axis=1))
    if weights is not None and not weights.all():
        usable = weights > 0 if usable is None else usable & (weights > 0)
    whole = _with_levels(values, labelled, weights) if data.zeros else values
    return replace(
        raw,
        values=coded,
        carried=_aligned(data, part, cells, len(values)) if data.carry or data.sheet else [],
        usable=usable,
        source=part.number,
        digests=tuple(hashing.digest(whole, data.name_keys, gaps is not None, zero) for zero in data.zeros),
        gaps=gaps,
        weights=weights,
        raw=coding.apply(values) if recipe.log and method_of(recipe).selects else None,
        levels=NewLevels([each.new(usable) for each in labelled]) if labelled else None,
    )


def _refuse_late_numbers(part: Part, cells: Cells, places: np.ndarray) -> None:
    for column in part.watched:
        if (late := np.isfinite(part.table.numbers(cells[column]))).any():
            name, place = part.table.columns[column], part.table.place(places[late.argmax()])
            raise PcaError(
                f"{place}, column {quoted(name)}: a number in a column that is carried because it begins empty.",
                f"Leave it out with {to_paste('-x', name)} or measure it with {to_paste('--include', name)}",
            )


def _gaps(data: Dataset, values: np.ndarray, codes: Sequence[np.ndarray]) -> np.ndarray | None:
    if data.codes is not None:
        wrong = (values < 0) | (values >= data.codes) | (np.floor(values) < values)
        refuse_cells(wrong, values, f"{{}} is not a code from 0 to {data.codes - 1}")
    blanks = [each == GAP for each in codes]
    if isinstance(values, Sparse):
        refuse_cells(~np.isfinite(values), values, '"{}" is not a number', "If it is a gap, use --missing drop")
        return None
    if np.isfinite(column_sums(values)).all() and not any(map(np.any, blanks)):
        return None
    refuse_cells(np.isinf(values), values, '"{}" is not a number', "Correct the cell.")
    gaps = np.column_stack([np.isnan(values), *blanks]) if blanks else np.isnan(values)
    if data.recipe.missing == "error":
        refuse_cells(gaps, gaps, "the value is missing", "Fill it in, or use --missing drop or mean.")
    return gaps


def _weights(part: Part, cells: Cells, places: np.ndarray) -> np.ndarray | None:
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


def _aligned(data: Dataset, part: Part, cells: Cells, rows: int) -> list[pa.Array]:
    """A column that the table lacks is empty, and one whose type differs between tables is text."""

    def column(slot: int | str | None, kind: pa.DataType) -> pa.Array:
        if isinstance(slot, str):
            return pa.repeat(arrays.string(slot), rows).cast(kind)
        found = pa.nulls(rows) if slot is None else cells[slot]
        return found if found.type == kind else arrays.as_text(found) if kind == pa.string() else found.cast(kind)

    own = list(map(column, part.slots, data.schema.types))
    return own if data.sheet is None else [*own, *data.sheet.rows_for(own[data.sheet.key])]


def _with_levels(values: Any, labelled: Sequence[Labelled], weights: np.ndarray | None) -> Any:
    """All that a fingerprint covers."""
    if not (more := [each.hashes for each in labelled] + ([] if weights is None else [weights])):
        return values
    if not isinstance(values, Sparse):
        return np.column_stack([values, *more])
    from scipy.sparse import hstack

    return Sparse(hstack([values.matrix, np.column_stack(more)], format="csr"))
