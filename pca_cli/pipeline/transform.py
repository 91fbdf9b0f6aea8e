"""Writing scores to one output."""

import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pca_cli.core.errors import UsageError, counted, listed, percent
from pca_cli.core.verdicts.drift import Share, expected_share
from pca_cli.core.verdicts.explanation import Explanation
from pca_cli.core.verdicts.outliers import ALPHA
from pca_cli.pipeline.data.audit import Audit
from pca_cli.pipeline.data.dataset import Dataset
from pca_cli.pipeline.fit import Fitted, fit
from pca_cli.pipeline.job import Job
from pca_cli.pipeline.passes.census import begin, open_dataset
from pca_cli.pipeline.passes.first import look_ahead, stream
from pca_cli.pipeline.passes.rows import Rows
from pca_cli.pipeline.passes.work import Work
from pca_cli.pipeline.run.runtime import Runtime
from pca_cli.pipeline.scoring import Scorer
from pca_cli.pipeline.settings import Writing
from pca_cli.tables.block import Block
from pca_cli.tables.formats import TEXT, WRITTEN, Format, is_model, named_format, shown, suffixes
from pca_cli.tables.write.encoder import Result
from pca_cli.tables.write.files import whole_file


def to_file(job: Job, writing: Writing, runtime: Runtime) -> list[Share]:
    """Gives each table's share of outliers, if they were judged."""
    output = writing.output or "-"
    if is_model(output):
        raise UsageError("transform writes a table, and .npz is for models.", "Save a model with pca fit.")
    output_format(output, writing)
    if job.model is None:
        fitted = fit_on_the_spot(job, runtime, revisit=True, carry=not writing.scores_only)
        assert fitted.rows is not None
        scorer, source = Scorer.of(fitted.model, writing, new=False), fitted.rows
        _, shares = write(output, scorer, source.data, runtime, source)
    else:
        scorer = Scorer.of(job.model, writing)
        data = scorer.open(job, runtime, live=job.recipe.sample is None)
        audit, shares = write(output, scorer, data, runtime)
        if runtime.resources.cluster is not None and not data.shape.portable:
            runtime.note("these rows are scored locally, as workers cannot read them")
        runtime.heed(audit.description(data), audit.review(data))
    runtime.note(*outlier_note(scorer, shares, new=job.model is not None))
    return shares


def fit_on_the_spot(job: Job, runtime: Runtime, revisit: bool, carry: bool) -> Fitted:
    fitted = fit(begin(replace(open_dataset(job, runtime), carry=carry), runtime), runtime, revisit)
    explanation = Explanation(fitted.model)
    kept = counted(len(explanation.names), "column" if fitted.model.method.selects else "component")
    runtime.caution(*explanation.cautions())
    runtime.note(*explanation.notes(), f"kept {kept} with {percent(explanation.retained)} of the variance")
    return fitted


def write(
    output: str, scorer: Scorer, data: Dataset, runtime: Runtime, rows: Rows | None = None, staging: str | None = None
) -> tuple[Audit, list[Share]]:
    format = output_format(output, scorer.writing)
    kind = format.load(format.writer).Encoder
    if kind.matrix_only and scorer.writing.inverse and scorer.model.coding.categories:
        raise UsageError(f"{format.name} has room for numbers alone, not for the levels that --inverse gives.")
    if kind.matrix_only and not scorer.writing.scores_only:
        scorer = replace(scorer, writing=replace(scorer.writing, scores_only=True, keep=False))
        if data.schema:
            runtime.note(f"a .{format.name} file holds numbers alone, so {listed(data.schema.names)} stayed behind")
    carried = 0 if scorer.writing.scores_only else len(data.schema)
    schema = scorer.schema(data, format.lists, kind.matrix_only)
    encoder = kind(schema, carried, format.name, scorer.writing.precision, suffixes(output)[1])
    with whole_file(output, staging) as file, encoder.writer(file) as put:
        return score(scorer, data, encoder.encode, put, runtime, rows)


def score(
    scorer: Scorer,
    data: Dataset,
    encode: Callable[[Result], Any],
    put: Callable[[Any], None],
    runtime: Runtime,
    rows: Rows | None = None,
) -> tuple[Audit, list[Share]]:
    """Hand on the encoded scores of `rows` that have been audited, or else of `data` as it is read."""
    counts, audit = defaultdict[int, Any](int), Audit()

    def function(block: Block) -> list[tuple[int, np.ndarray, Any]]:
        result, judged = scorer(block, data)
        return [(block.source, judged, encode(result))]

    def take(outcomes: list[tuple[int, np.ndarray, Any]]) -> None:
        for source, judged, encoded in outcomes:
            counts[source] += judged
            put(encoded)

    work = Work(function, sparse=scorer.takes_sparse)
    if rows is None:
        audit = stream(look_ahead(data, runtime), work, take, runtime)
    else:
        rows.each(work, take)
    return audit, [Share(data.parts[i].table.name, *both.tolist()) for i, both in counts.items() if scorer.limits]


def outlier_note(scorer: Scorer, shares: Sequence[Share], new: bool) -> list[str]:
    if scorer.limits is None:
        return []
    whole, alpha = Share.of_all(shares), scorer.writing.judging.alpha or ALPHA
    expected = f"{percent(expected_share(scorer.model, alpha) if new else alpha)} expected"
    found = f"{whole.outside:,} of {counted(whole.rows, 'row')} ({percent(whole.flagged)})"
    return [f"{found} outside the outlier limits; {expected}{'' if new else ' of Gaussian rows'}"]


def output_format(output: str, writing: Writing) -> Format:
    (suffix, compression), asked = suffixes(output), WRITTEN.get(writing.format or "")
    format = named_format(output) or asked or TEXT
    if asked not in (None, format):
        raise UsageError(f"--format {writing.format} contradicts the name {shown(output)}.")
    if format.writer is None or (suffix in (".json", ".zip", ".h5", ".h5ad", ".pkl", ".rds") and asked is None):
        raise UsageError(f"transform cannot write {suffix} files.", f"It writes {', '.join(WRITTEN)}.")
    if (writing.outliers or writing.keep) and format.load(format.writer).Encoder.matrix_only:
        raise UsageError(f"{format.name} has room for the scores alone, not for --outliers or --keep.")
    if format.binary and (compression or writing.precision is not None):
        raise UsageError(f"{compression or '--precision'} is for text, not for {format.name}.")
    if format.binary and output == "-" and sys.stdout is not None and sys.stdout.isatty():
        raise UsageError(f"{format.name} is not written to a terminal.", "Use -o FILE, or redirect the output.")
    return format
