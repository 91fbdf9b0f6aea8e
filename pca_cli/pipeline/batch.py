"""Writing scores to a folder, one file for each input."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from operator import call

from pca_cli.core.errors import PcaError, UsageError, counted
from pca_cli.core.verdicts.drift import Share
from pca_cli.pipeline.data.inputs import expand
from pca_cli.pipeline.job import Job
from pca_cli.pipeline.run.runtime import Runtime
from pca_cli.pipeline.scoring import Scorer
from pca_cli.pipeline.settings import Resources, Writing
from pca_cli.pipeline.transform import fit_on_the_spot, outlier_note, output_format, write
from pca_cli.tables.formats import TEXT, WRITTEN, is_address, named_format, shown, suffixes
from pca_cli.tables.remote import Remote, joined
from pca_cli.tables.source import absolute, is_pipe, partitions, size_of
from pca_cli.tables.write.files import make_folder

SMALL_FILE = 4 << 20  # below this, a file has too few blocks to keep the threads busy


@dataclass(frozen=True, eq=False)
class _File:
    output: str
    path: str
    fitted: Remote | None  # the object as a fit on the spot found it


@dataclass(frozen=True, eq=False)
class _Outcome:
    rows: int = 0
    notes: Sequence[str] = ()
    shares: Sequence[Share] = ()
    cautions: Sequence[str] = ()
    error: PcaError | None = None


def targets(job: Job, writing: Writing, runtime: Runtime) -> dict[str, str]:
    """Each output with its input file. Below an input folder, the tree is kept."""
    if job.recipe.sample is not None:
        raise UsageError("--sample draws from all the inputs together, so it does not go with --output-dir.")
    folder, sources = str(writing.output_dir), dict[str, str]()
    for table in map(str, job.tables):
        if is_pipe(table):
            raise UsageError("--output-dir needs files to name its outputs after, not pipes.", "Use -o.")
        for path in map(str, expand([table], runtime)):
            top, name = os.path.split(whole := os.path.normpath(shown(path)))
            if whole != os.path.normpath(shown(table)):
                top, name = shown(table), os.path.relpath(whole, shown(table))
            name += ".mtx" * shown(path).endswith("/")
            name = os.path.join(*partitions(top), name)
            named = named_format(name)
            format = WRITTEN[writing.format] if writing.format else named if named and named.writer else TEXT
            if named not in (None, format):
                name = name[: -len("".join(suffixes(name)))] + format.suffixes[0]
            output = joined(folder, name) if is_address(folder) else os.path.join(folder, name)
            output_format(output, writing)
            if output in sources:
                both = f"{shown(sources[output])} and {shown(path)}"
                raise UsageError(f"{both} would both be written to {shown(output)}.")
            sources[output] = path
    return sources


def to_folder(
    job: Job, writing: Writing, sources: dict[str, str], failed: Callable[[PcaError], None], runtime: Runtime
) -> tuple[list[Share], bool]:
    """A file that fails is reported, and the rest go on. Gives the shares of outliers, and whether none failed."""
    folder, new = str(writing.output_dir), job.model is not None
    fitted = {path: Remote.of(path) for path in sources.values() if not new and is_address(path)}
    if job.model is None:
        model = fit_on_the_spot(job, runtime, revisit=False, carry=False).model
        job = replace(job, recipe=job.recipe if job.reading.transpose else replace(job.recipe, columns=()), model=model)
    scorer = Scorer.of(job.model or model, writing, new)
    make_folder(folder)
    rows, files, shares = 0, 0, list[Share]()
    files_to_write = [_File(output, path, fitted.get(path)) for output, path in sources.items()]
    outcomes = _outcomes(replace(job, model=None), scorer, files_to_write, runtime)
    for path, outcome in zip(map(shown, sources.values()), outcomes, strict=True):
        runtime.notes += [f"{path}: {note}" for note in outcome.notes]
        runtime.caution(*outcome.cautions)
        if outcome.error is not None:
            failed(outcome.error)
        rows, files = rows + outcome.rows, files + (outcome.error is None)
        shares += [replace(share, name=path) for share in outcome.shares]
    runtime.note(f"wrote {counted(rows, 'row')} in {files:,} of {counted(len(sources), 'file')} to {shown(folder)}")
    runtime.note(*outlier_note(scorer, shares, new))
    return shares, files == len(sources)


def _outcomes(job: Job, scorer: Scorer, files: Sequence[_File], runtime: Runtime) -> Iterator[_Outcome]:
    alone = replace(runtime.resources, jobs=1, cluster=None)
    if runtime.resources.cluster is not None:
        from pca_cli.pipeline.run.cluster import session_of

        sheet, folder = job.reading.annotate, absolute(str(scorer.writing.output_dir))
        job = replace(job, reading=replace(job.reading, annotate=sheet and absolute(sheet)))
        # Workers write in a folder that is removed here, so no way of stopping leaves a temporary file.
        with (
            nullcontext()
            if is_address(folder)
            else tempfile.TemporaryDirectory(".tmp", ".", folder, ignore_cleanup_errors=True) as staging,
            closing(session_of(runtime)) as session,  # first, so that no worker writes any more
        ):
            session.check_workers([*[folder] * (not is_address(folder)), *(file.path for file in files)])
            files = [replace(file, output=absolute(file.output), path=absolute(file.path)) for file in files]
            yield from session.map([partial(_one_file, job, scorer, alone, staging, file) for file in files])
        return
    small = all(_is_small(file.path) for file in files)
    calls = [partial(_one_file, job, scorer, alone if small else runtime.resources, None, file) for file in files]
    for outcome in runtime.map(call, calls) if small else map(call, calls):
        runtime.advance(outcome.rows)
        yield outcome


def _one_file(job: Job, scorer: Scorer, resources: Resources, staging: str | None, file: _File) -> _Outcome:
    try:
        with Runtime(resources) as runtime:
            data = scorer.open(replace(job, tables=[file.path], keys=False), runtime)
            if file.fitted is not None:
                file.fitted.check()
            make_folder(os.path.dirname(file.output))
            audit, shares = write(file.output, scorer, data, runtime, staging=staging)
    except PcaError as error:
        return _Outcome(error=error)
    notes, cautions = audit.review(data)
    return _Outcome(audit.read, [*data.parts[0].table.remarks, *runtime.notes, *notes], shares, cautions)


def _is_small(path: str) -> bool:
    return not suffixes(path)[1] and (size := size_of(path)) is not None and size < SMALL_FILE
