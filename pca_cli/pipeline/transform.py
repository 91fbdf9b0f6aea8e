"""Writing scores to one output."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass

from pca_cli.core.diagnostics import Explanation, percent
from pca_cli.core.errors import UsageError, counted
from pca_cli.core.model import Model
from pca_cli.core.recipe import Recipe
from pca_cli.pipeline import cluster
from pca_cli.pipeline.dataset import Dataset
from pca_cli.pipeline.fit import fit
from pca_cli.pipeline.inputs import Inputs
from pca_cli.pipeline.opening import Request
from pca_cli.pipeline.runtime import Runtime
from pca_cli.pipeline.scoring import Scorer
from pca_cli.pipeline.settings import Writing
from pca_cli.tables.encode import ParquetEncoder, TextEncoder
from pca_cli.tables.output import whole_file
from pca_cli.tables.paths import COMPRESSIONS, FORMATS, is_model, suffixes
from pca_cli.tables.reading import Reading
from pca_cli.tables.table import Block


@dataclass(frozen=True)
class Job:
    """With no `model`, one is fitted on the spot."""

    inputs: Inputs
    model: Model | None
    recipe: Recipe
    reading: Reading
    writing: Writing


def to_file(job: Job, runtime: Runtime) -> None:
    writing, tables = job.writing, job.inputs.tables
    output = writing.output or "-"
    if is_model(output):
        raise UsageError("transform writes a table, and .npz is for models.", "Save a model with pca fit.")
    output_format(output, writing)
    job.inputs.protect([output], job.reading)
    blocks: Iterable[Block]
    if job.model is None:
        data = Dataset.open(tables, Request(job.reading, job.recipe, carry=not writing.scores_only), runtime)
        model, blocks = fit(data, revisit=True)
        scorer = fitted_scorer(model, writing, runtime)
    else:
        scorer = Scorer(job.model, writing)
        data = scorer.open(tables, job.reading, job.recipe, runtime)
        blocks = data.read()
    cluster.note_local(runtime, "writing scores without --output-dir")
    write(output, scorer, data, blocks)


def fitted_scorer(model: Model, writing: Writing, runtime: Runtime) -> Scorer:
    explanation = Explanation(model)
    runtime.note(*explanation.cautions())
    runtime.note(
        f"kept {counted(len(model.components), 'component')} with {percent(explanation.retained)} of the variance"
    )
    return Scorer(model, writing, new_rows=False)


def write(output: str, scorer: Scorer, data: Dataset, blocks: Iterable[Block]) -> None:
    writing, schema, kind = scorer.writing, scorer.schema(data), output_format(output, scorer.writing)
    encoder: TextEncoder | ParquetEncoder
    if kind == "parquet":
        carried = 0 if writing.scores_only else len(data.schema)
        encoder = ParquetEncoder(schema, carried, vector=writing.vector is not None and not writing.inverse)
    else:
        compression = COMPRESSIONS.get(suffixes(output)[1])
        encoder = TextEncoder(schema.names, "\t" if kind == "tsv" else ",", writing.precision, compression)
    # Text takes many times the room of floats, and --inverse turns few columns into many.
    cells = data.request.reading.block_cells * len(data.names) / max(len(schema), len(data.names))
    pieces = (piece for block in blocks for piece in block.pieces(cells))
    with whole_file(output) as file:
        encoder.write(file, data.runtime.map(lambda block: encoder.encode(scorer(block)), pieces))


def output_format(output: str, writing: Writing) -> str:
    suffix, compression = suffixes(output)
    kind = FORMATS.get(suffix) or writing.format or "csv"
    if writing.format not in (None, kind):
        raise UsageError(f"--format {writing.format} contradicts the name {output}.")
    if suffix in (".xlsx", ".xls", ".json", ".zip", ".feather", ".npy") and writing.format is None:
        raise UsageError(f"transform cannot write {suffix} files.", "Use .csv, .tsv or .parquet.")
    if kind != "parquet" and writing.vector is not None and not writing.inverse:
        raise UsageError("--vector needs Parquet output.", "Use -o FILE.parquet or --format parquet.")
    if kind == "parquet" and (compression or writing.precision is not None):
        raise UsageError(f"{compression or '--precision'} is for text, not for Parquet.")
    if kind == "parquet" and output == "-" and sys.stdout.isatty():
        raise UsageError("Parquet is not written to a terminal.", "Use -o FILE.parquet, or redirect the output.")
    return kind
