"""From a job's inputs to a data set."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from pca_cli.core.errors import PcaError, counted
from pca_cli.pipeline.data.annotate import Sheet
from pca_cli.pipeline.data.dataset import Dataset, Part
from pca_cli.pipeline.data.inputs import expand, refuse_repeats
from pca_cli.pipeline.data.transposed import TransposedTable
from pca_cli.pipeline.job import Job
from pca_cli.pipeline.run.runtime import Runtime
from pca_cli.tables import roles
from pca_cli.tables.arrays import as_text
from pca_cli.tables.names import locate, select
from pca_cli.tables.opening import open_table
from pca_cli.tables.roles import Selection
from pca_cli.tables.source import folder_keys
from pca_cli.tables.table import Context, Table


def open_dataset(job: Job, runtime: Runtime, scoring: bool = False, live: bool = False) -> Dataset:
    """With the model's columns if there is one. It is applied to the rows if `scoring`, else updated with them."""
    expected = frozenset(() if job.model is None else job.model.columns)
    tables = open_tables(job, replace(runtime.context, expected=expected, live=live), runtime, scoring)
    recipe = (
        replace(job.recipe, columns=(), exclude=(), include=()) if job.reading.transpose else job.recipe
    )  # applied already
    if job.model is None:
        return bound(tables, roles.choose(tables, recipe), job, runtime, tables[0].headerless * len(tables[0].columns))
    data = bound(tables, Selection(job.model.columns), job, runtime, job.model.provenance.unnamed_width, recipe.columns)
    return replace(data, scoring=scoring)


def open_tables(job: Job, context: Context, runtime: Runtime, scoring: bool) -> list[Table]:
    inputs = list(expand(job.tables, runtime))
    if not scoring:
        refuse_repeats(inputs)
    context = replace(context, booleans=bool(job.recipe.include))
    if job.reading.transpose:
        context = replace(context, expected=frozenset(), live=False)
        return [TransposedTable(open_table(data, job.reading, context), job.recipe, runtime) for data in inputs]
    tables = [open_table(inputs[0], job.reading, context)]
    context = replace(context, expected=context.expected or frozenset(tables[0].columns))
    tables += [open_table(data, job.reading, context) for data in inputs[1:]]
    runtime.set_aside(max(table.footprint for table in tables))
    return tables


def bound(
    tables: Sequence[Table], selection: Selection, job: Job, runtime: Runtime, width: int = 0, picks: Sequence[str] = ()
) -> Dataset:
    """A table without a header must have this `width`, if any, unless `picks` choose its measurements."""
    types: dict[str, pa.DataType] = {}
    bindings: list[Any] = []
    for table in tables:
        found, order = roles.bind(table, _measurements(table, selection.measured, width, picks))
        found = replace(found, carried=range(len(table.columns))) if job.keep else found
        keys = {key: value for key, value in folder_keys(table.path).items() if job.keys and key not in table.columns}
        names, known = [*(table.columns[j] for j in found.carried), *keys], list(types)
        names = [name if at is None else known[at] for name, at in zip(names, locate(names, known), strict=True)]
        for name, kind in zip(names, [*map(table.type_of, found.carried), *[pa.string()] * len(keys)], strict=True):
            both = {kind, types.get(name, kind)} - {pa.null()} or {kind}
            types[name] = both.pop() if len(both) == 1 else pa.string()
        bindings.append((table, found, order, dict(zip(names, [*found.carried, *keys.values()], strict=True))))
    parts = [
        Part(table, number, found, order, [own.get(n) for n in types], [own[n] for n in selection.watched if n in own])
        for number, (table, found, order, own) in enumerate(bindings)
    ]
    schema, path = pa.schema(types.items()), job.reading.annotate
    sheet = None if path is None else Sheet(path, job.reading, runtime.context, schema, _labels(parts[0], path))
    return Dataset(parts, selection, pa.schema([*schema, *(sheet.schema if sheet else ())]), job.recipe, sheet)


def _labels(part: Part, sheet: str) -> tuple[int, list[str]]:
    """Which carried column comes first, and its first cells."""
    measured = set(part.roles.measured.tolist())
    for key, slot in enumerate(part.slots):
        if slot is not None and slot not in measured:
            return key, [slot] if isinstance(slot, str) else as_text(part.table.head([slot])[0]).to_pylist()
    raise PcaError(f"--annotate has no carried column to match {sheet} to.", "Carry the key with -x.")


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
