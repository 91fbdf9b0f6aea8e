"""From a job's inputs to open tables."""

from dataclasses import replace

from pca_cli.core.coding import Coding
from pca_cli.core.model import Model
from pca_cli.pipeline.data.binding import Opened
from pca_cli.pipeline.data.inputs import expand, refuse_repeats
from pca_cli.pipeline.data.transposed import TransposedTable
from pca_cli.pipeline.job import Job
from pca_cli.pipeline.plan import needs_census
from pca_cli.pipeline.run.runtime import Runtime
from pca_cli.tables.names import locate
from pca_cli.tables.opening import open_table
from pca_cli.tables.roles.selection import Selection, choose
from pca_cli.tables.table import Context, Table


def open_job(job: Job, runtime: Runtime, scoring: bool = False, live: bool = False) -> Opened:
    """With the model's columns if there is one. It is applied to the rows if `scoring`, else updated with them."""
    recipe, model = job.recipe, job.model
    expected = frozenset(() if model is None else model.coding.inputs)
    context = replace(runtime.context, expected=expected, live=live, repeatable=needs_census(recipe) and not scoring)
    tables = open_tables(job, context, runtime, scoring)
    if job.reading.transpose and not tables[0].transposed:  # applied already
        recipe = replace(recipe, columns=(), exclude=(), include=())
    if model is None:
        width = tables[0].headerless * len(tables[0].columns)
        return Opened(job, tables, choose(tables, recipe, job.reading.na), Coding(()), width=width)
    selection = _needed(job, model, tables[0])
    coding = replace(model.coding, average=model.preparation.mean if scoring else None)
    coding = coding if len(selection.measured) == len(coding.numbers) else Coding(())
    return Opened(job, tables, selection, coding, scoring, model.unnamed_width, recipe.columns)


def _needed(job: Job, model: Model, table: Table) -> Selection:
    """What a model takes from a table."""
    coding, chosen = model.coding, model.score_names()
    in_a_vector = chosen[0].endswith("]") and None in locate(chosen, table.columns)  # which is read whole
    if job.selected_only and not (job.recipe.columns or in_a_vector):
        return Selection(chosen, dropped=coding.numbers)
    weights = model.provenance.weighted_by if job.recipe.weights else None
    return Selection(coding.numbers, categories=[category.name for category in coding.categories], weights=weights)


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
