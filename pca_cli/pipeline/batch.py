"""Writing scores to a folder, one file for each input."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from pca_cli.core.errors import PcaError, UsageError, counted, failing_as
from pca_cli.core.recipe import Recipe
from pca_cli.pipeline import cluster
from pca_cli.pipeline.dataset import Dataset
from pca_cli.pipeline.fit import fit
from pca_cli.pipeline.opening import Request, expand
from pca_cli.pipeline.runtime import Listener, Runtime
from pca_cli.pipeline.scoring import Scorer
from pca_cli.pipeline.settings import Resources, Writing
from pca_cli.pipeline.transform import Job, fitted_scorer, output_format, write
from pca_cli.tables.paths import FORMATS, is_pipe, suffixes
from pca_cli.tables.reading import Reading

SMALL_FILE = 4 << 20  # below this, a file has too few blocks to keep the threads busy


def to_folder(job: Job, folder: str, runtime: Runtime) -> Iterator[PcaError]:
    """Gives the error of each file that fails, and goes on."""
    if job.recipe.sample is not None:
        raise UsageError("--sample draws from all the inputs together, so it does not go with --output-dir.")
    pairs = _pairs(job.inputs.tables, folder, job.writing, runtime)
    job.inputs.protect([output for _, output in pairs], job.reading)
    if job.model is None:
        model, _ = fit(Dataset.open(job.inputs.tables, Request(job.reading, job.recipe), runtime))
        scorer = fitted_scorer(model, job.writing, runtime)
    else:
        scorer = Scorer(job.model, job.writing)
    with failing_as(f"cannot create {folder}"):
        os.makedirs(folder, exist_ok=True)
    task = _Task(replace(scorer, model=replace(scorer.model, moments=None)), job.reading, job.recipe)
    rows = files = 0
    for (path, _), outcome in zip(pairs, _outcomes(task, pairs, folder, runtime), strict=True):
        runtime.note(*(f"{path}: {note}" for note in outcome.notes))
        if outcome.error is not None:
            yield outcome.error
        else:
            rows, files = rows + outcome.rows, files + 1
    runtime.note(f"wrote {counted(rows, 'row')} in {files:,} of {counted(len(pairs), 'file')} to {folder}")


@dataclass(frozen=True)
class _Outcome:
    rows: int = 0
    notes: list[str] = field(default_factory=list)
    error: PcaError | None = None


@dataclass(frozen=True)
class _Task:
    scorer: Scorer
    reading: Reading
    recipe: Recipe

    def run(self, pair: tuple[str, str], runtime: Runtime | None = None) -> _Outcome:
        path, output = pair
        notes: list[str] = []
        runtime = (runtime or Runtime(Resources(jobs=1), Listener())).noting(notes.append)
        try:
            data = self.scorer.open([path], self.reading, self.recipe, runtime)
            with failing_as(f"cannot create {os.path.dirname(output)}"):
                os.makedirs(os.path.dirname(output), exist_ok=True)
            write(output, self.scorer, data, data.read())
        except PcaError as error:
            return _Outcome(error=error)
        unusual = [*data.parts[0].table.remarks, *(note for note in notes if not note.startswith("read "))]
        return _Outcome(data.tally.rows, unusual)


def _outcomes(task: _Task, pairs: list[tuple[str, str]], folder: str, runtime: Runtime) -> Iterator[_Outcome]:
    if runtime.resources.cluster is not None:
        sheet = task.reading.annotate and os.path.abspath(task.reading.annotate)
        task = replace(task, reading=replace(task.reading, annotate=sheet))
        with cluster.connect(runtime, [folder, *(path for path, _ in pairs)]) as session:
            absolute = [(os.path.abspath(path), os.path.abspath(output)) for path, output in pairs]
            yield from session.results(session.submit(partial(_run_on_worker, task), absolute))
    elif all(_is_small(path) for path, _ in pairs):
        for outcome in runtime.map(task.run, pairs):
            runtime.listener.advance(outcome.rows)
            yield outcome
    else:
        yield from (task.run(pair, runtime) for pair in pairs)


def _is_small(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) < SMALL_FILE and not suffixes(path)[1]


def _run_on_worker(task: _Task, pair: tuple[str, str]) -> _Outcome:
    with cluster.on_worker() as runtime:
        return task.run(pair, runtime)


def _pairs(tables: Sequence[str], folder: str, writing: Writing, runtime: Runtime) -> list[tuple[str, str]]:
    """Each input file with its output. Below an input folder, the tree is kept."""
    sources: dict[str, str] = {}
    for table in tables:
        if is_pipe(table):
            raise UsageError("--output-dir needs files to name its outputs after, not pipes.", "Use -o.")
        for path in map(str, expand([table], runtime)):
            name = os.path.basename(path) if path == table else os.path.relpath(path, table)
            if writing.format is not None and FORMATS.get(suffixes(name)[0], writing.format) != writing.format:
                name = f"{name[: -len(''.join(suffixes(name)))]}.{writing.format}"
            output = os.path.join(folder, name)
            output_format(output, writing)
            if output in sources:
                raise UsageError(f"{sources[output]} and {path} would both be written to {output}.")
            sources[output] = path
    return [(path, output) for output, path in sources.items()]
