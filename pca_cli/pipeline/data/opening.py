"""From a job's inputs to a data set."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from pca_cli.core.coding import Category, Coding
from pca_cli.core.errors import PcaError, counted
from pca_cli.core.model import Model
from pca_cli.pipeline.data.annotate import Sheet
from pca_cli.pipeline.data.census import settled
from pca_cli.pipeline.data.dataset import Dataset, Part
from pca_cli.pipeline.data.inputs import expand, refuse_repeats
from pca_cli.pipeline.data.transposed import TransposedTable
from pca_cli.pipeline.job import Job
from pca_cli.pipeline.run.runtime import Runtime
from pca_cli.tables.arrays import as_text
from pca_cli.tables.formats import shown
from pca_cli.tables.names import locate, select
from pca_cli.tables.opening import open_table
from pca_cli.tables.roles.binding import bind, required
from pca_cli.tables.roles.selection import Selection, choose
from pca_cli.tables.source import folder_keys
from pca_cli.tables.table import Context, Table


def open_dataset(job: Job, runtime: Runtime, scoring: bool = False, live: bool = False) -> Dataset:
    """With the model's columns if there is one. It is applied to the rows if `scoring`, else updated with them."""
    recipe, model = job.recipe, job.model
    twice = not scoring and (bool(recipe.categories) or recipe.max_missing is not None)
    expected = frozenset(() if model is None else model.coding.inputs)
    tables = open_tables(
        job, replace(runtime.context, expected=expected, live=live, repeatable=twice), runtime, scoring
    )
    if job.reading.transpose and not tables[0].transposed:  # applied already
        recipe = replace(recipe, columns=(), exclude=(), include=())
    if model is None:
        selection, coding = choose(tables, recipe, job.reading.na), Coding(())
        width, picks = tables[0].headerless * len(tables[0].columns), tuple[str, ...]()
    else:
        selection, coding = (
            _needed(job, model, tables[0]),
            replace(model.coding, average=model.preparation.mean if scoring else None),
        )
        width, picks = model.unnamed_width, recipe.columns
        coding = coding if len(selection.measured) == len(coding.numbers) else Coding(())
    if twice:  # the sample sheet may be a pipe too
        alone = replace(job, reading=replace(job.reading, annotate=None))
        selection, coding = settled(selection, coding, partial(bound, tables, alone, runtime, width, picks), runtime)
    return bound(tables, job, runtime, width, picks, selection, coding, scoring)


def _needed(job: Job, model: Model, table: Table) -> Selection:
    """What a model takes from a table."""
    coding, chosen = model.coding, model.score_names()
    if (
        job.selected_only
        and not job.recipe.columns
        and (None not in locate(chosen, table.columns) or not chosen[0].endswith("]"))
    ):  # a vector is read whole
        return Selection(chosen, dropped=coding.numbers)
    categories = [category.name for category in coding.categories]
    return Selection(
        coding.numbers, categories=categories, weights=model.provenance.weighted_by if job.recipe.weights else None
    )


def open_tables(job: Job, context: Context, runtime: Runtime, scoring: bool) -> list[Table]:
    inputs = list(expand(job.tables, runtime))
    if not scoring:
        refuse_repeats(inputs)
    context = replace(context, booleans=bool(job.recipe.include))
    if job.reading.transpose:
        context = replace(context, expected=frozenset(), live=False)
        opened = (open_table(data, job.reading, context) for data in inputs)
        return [table if table.transposed else TransposedTable(table, job.recipe, runtime) for table in opened]
    tables = [open_table(inputs[0], job.reading, context)]
    context = replace(context, expected=context.expected or frozenset(tables[0].columns))
    tables += [open_table(data, job.reading, context) for data in inputs[1:]]
    runtime.set_aside(max(table.footprint for table in tables))
    return tables


def bound(
    tables: Sequence[Table],
    job: Job,
    runtime: Runtime,
    width: int,
    picks: Sequence[str],
    selection: Selection,
    coding: Coding,
    scoring: bool = False,
) -> Dataset:
    """A table without a header must have this `width`, if any, unless `picks` choose its measurements.

    Of the `coding`, only what the selection cannot tell is used.
    """
    types: dict[str, pa.DataType] = {}
    bindings: list[Any] = []
    for table in tables:
        found, order = bind(table, _measurements(table, selection.measured, width, picks))
        categories = required(table, selection.categories, locate(selection.categories, table.columns))
        weights = [] if selection.weights is None else locate([selection.weights], table.columns)
        if weights and not scoring:
            required(table, [str(selection.weights)], weights)
        unwanted = {*categories, *locate(list(selection.dropped), table.columns)}
        if table.sparse or (table.turned and job.recipe.max_missing is not None):  # thousands would be carried
            unwanted |= set(range(table.labels, len(table.columns))) - set(weights)
        shown = {j for j in locate(job.shown, table.columns) if j is not None and j not in categories}
        carried = range(len(table.columns)) if job.keep else sorted({*found.carried} - unwanted | shown)
        found = replace(found, carried=carried)
        keys = {key: value for key, value in folder_keys(table.path).items() if job.keys and key not in table.columns}
        names, known = [*(table.columns[j] for j in found.carried), *keys], list(types)
        names = [name if at is None else known[at] for name, at in zip(names, locate(names, known), strict=True)]
        for name, kind in zip(names, [*map(table.type_of, found.carried), *[pa.string()] * len(keys)], strict=True):
            both = {kind, types.get(name, kind)} - {pa.null()} or {kind}
            types[name] = both.pop() if len(both) == 1 else pa.string()
        own = dict(zip(names, [*found.carried, *keys.values()], strict=True))
        bindings.append((Part(table, len(bindings), found, order, (), (), categories, *weights), own))
    parts = [
        replace(part, slots=[own.get(name) for name in types], watched=[own[n] for n in selection.watched if n in own])
        for part, own in bindings
    ]
    schema, path = pa.schema(types.items()), job.reading.annotate
    sheet = None if path is None else Sheet(path, job.reading, runtime.context, schema, _labels(parts[0], path))
    given = {category.name: category for category in coding.categories}
    coding = replace(
        coding,
        numbers=selection.measured,
        categories=[given.get(name, Category(name)) for name in selection.categories],
    )
    schema = pa.schema([*schema, *(sheet.schema if sheet else ())])
    return Dataset(parts, selection, schema, job.recipe, coding, job.reading.na, sheet, scoring)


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
