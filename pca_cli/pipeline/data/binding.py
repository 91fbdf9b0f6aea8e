"""Binding open tables to the same columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from pca_cli.core.coding import Category, Coding
from pca_cli.core.errors import PcaError, counted
from pca_cli.pipeline.data.annotate import Sheet
from pca_cli.pipeline.data.dataset import Dataset, Part
from pca_cli.pipeline.job import Job
from pca_cli.tables.arrays import as_text
from pca_cli.tables.formats import shown
from pca_cli.tables.names import locate, select
from pca_cli.tables.roles.binding import bind, required
from pca_cli.tables.roles.selection import Selection
from pca_cli.tables.source import folder_keys
from pca_cli.tables.table import Context, Table


@dataclass(frozen=True, eq=False)
class Opened:
    """A job's tables, and the columns that are wanted of them."""

    job: Job
    tables: Sequence[Table]
    selection: Selection
    coding: Coding  # only what the selection cannot tell is used
    scoring: bool = False
    width: int = 0  # that a table without a header must have, if any
    picks: Sequence[str] = ()  # or else what chooses its measurements


def bound(opened: Opened) -> Dataset:
    job, selection, types = opened.job, opened.selection, dict[str, pa.DataType]()
    bindings = [_part(opened, number, types) for number in range(len(opened.tables))]
    parts = [
        replace(part, slots=[own.get(name) for name in types], watched=[own[n] for n in selection.watched if n in own])
        for part, own in bindings
    ]
    schema, path, first = pa.schema(types.items()), job.reading.annotate, opened.tables[0].context
    context = Context(first.block_cells, first.memory)
    sheet = None if path is None else Sheet(path, job.reading, context, schema, _labels(parts[0], path))
    given = {category.name: category for category in opened.coding.categories}
    categories = [given.get(name, Category(name)) for name in selection.categories]
    coding = replace(opened.coding, numbers=selection.measured, categories=categories)
    schema = pa.schema([*schema, *(sheet.schema if sheet else ())])
    return Dataset(parts, selection, schema, job.recipe, coding, job.reading.na, sheet, opened.scoring)


def _part(opened: Opened, number: int, types: dict[str, pa.DataType]) -> tuple[Part, dict[str, Any]]:
    """Also gives the slot of each column that it carries, by name, and adds these to the `types`."""
    job, selection, table = opened.job, opened.selection, opened.tables[number]
    roles, order = bind(table, _measurements(table, selection.measured, opened.width, opened.picks))
    categories = required(table, selection.categories, locate(selection.categories, table.columns))
    weights = None if selection.weights is None else locate([selection.weights], table.columns)[0]
    if selection.weights is not None and not opened.scoring:
        required(table, [selection.weights], [weights])
    unwanted = {*categories, *locate(list(selection.dropped), table.columns)}
    if table.sparse or (table.turned and job.recipe.max_missing is not None):  # thousands would be carried
        unwanted |= set(range(table.labels, len(table.columns))) - {weights}
    shown = {j for j in locate(job.shown, table.columns) if j is not None and j not in categories}
    carried = range(len(table.columns)) if job.keep else sorted({*roles.carried} - unwanted | shown)
    keys = {key: value for key, value in folder_keys(table.path).items() if job.keys and key not in table.columns}
    names, known = [*(table.columns[j] for j in carried), *keys], list(types)
    names = [name if at is None else known[at] for name, at in zip(names, locate(names, known), strict=True)]
    for name, kind in zip(names, [*map(table.type_of, carried), *[pa.string()] * len(keys)], strict=True):
        both = {kind, types.get(name, kind)} - {pa.null()} or {kind}
        types[name] = both.pop() if len(both) == 1 else pa.string()
    part = Part(table, number, replace(roles, carried=carried), order, categories, weights)
    return part, dict(zip(names, [*carried, *keys.values()], strict=True))


def _labels(part: Part, sheet: str) -> tuple[int, list[str]]:
    """Which carried column comes first, and its first cells."""
    measured = {*part.roles.measured.tolist(), *part.categories, part.weights}
    for key, slot in enumerate(part.slots):
        if slot is not None and slot not in measured:
            return key, [slot] if isinstance(slot, str) else as_text(part.table.head([slot])[0]).to_pylist()
    raise PcaError(f"--annotate has no carried column to match {shown(sheet)} to.", "Carry the key with -x.")


def _measurements(table: Table, names: Sequence[str], width: int, picks: Sequence[str]) -> Sequence[str]:
    """What this table calls them. Without a header, only the width shows that the columns are the same."""
    if picks:
        picked = [table.columns[j] for j in sorted(select(picks, table.columns, "-c"))]
        if len(picked) != len(names):
            raise PcaError(
                f"-c picks {counted(len(picked), 'column')} of {table.name}, and the model has {len(names)}."
            )
        return picked
    if width and table.headerless and len(table.columns) != width:
        raise PcaError(
            f"{table.name} has no header and {counted(len(table.columns), 'column')}, where the fit had {width}.",
            f"Give it the same columns, or beside a model pick the {len(names)} measurements with -c.",
        )
    return names
