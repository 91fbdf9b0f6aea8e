"""From the inputs of a command to open tables."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import pyarrow as pa

from pca_cli.core.errors import PcaError, listed
from pca_cli.core.model import Model
from pca_cli.core.recipe import Recipe
from pca_cli.pipeline.runtime import Runtime
from pca_cli.pipeline.transposed import TransposedTable
from pca_cli.tables.formats import open_table
from pca_cli.tables.paths import folder_tables
from pca_cli.tables.reading import Reading
from pca_cli.tables.table import Table


@dataclass(frozen=True)
class Request:
    """How to read a data set, and what for."""

    reading: Reading
    recipe: Recipe
    columns: Sequence[str] | None = None  # the measurements, if a model has fixed them
    scoring: bool = False  # a model is applied to the rows, not fitted on them
    carry: bool = False
    fingerprint: bool = False
    codes: int | None = None

    @classmethod
    def beside(cls, model: Model, reading: Reading, given: Recipe) -> Self:
        """Rows for `model` to score. Sampling is of this run, not of the fit."""
        own = {name: getattr(given, name) for name in ("sample", "stratify", "seed", "columns", "exclude")}
        return cls(reading, replace(model.recipe, **own), model.columns, scoring=True, carry=True)


def open_tables(inputs: Sequence[object], request: Request, runtime: Runtime) -> list[Table]:
    """`inputs` are paths of files, pipes and folders, or DataFrames."""
    tables: list[Table] = []
    reading = request.reading
    expected = frozenset(() if reading.transpose else request.columns or ())
    if runtime.resources.jobs is not None:
        pa.set_cpu_count(runtime.resources.jobs)
    inputs = list(expand(inputs, runtime))
    paths = [os.path.realpath(data) for data in inputs if isinstance(data, str) and os.path.isfile(data)]
    if not request.scoring and (repeats := [path for path, count in Counter(paths).items() if count > 1]):
        raise PcaError(f"a table would be counted twice: {os.path.basename(repeats[0])} is given more than once.")
    for data in inputs:
        table = open_table(data, reading, expected, runtime.claim)
        if reading.transpose:
            table = TransposedTable(table, request.recipe, reading.block_cells, runtime)
        else:
            expected = expected or frozenset(table.columns)
        tables.append(table)
    return tables


def expand(inputs: Sequence[object], runtime: Runtime) -> Iterator[object]:
    """The inputs with each folder replaced by its tables."""
    for data in inputs:
        if isinstance(data, str) and os.path.isdir(data):
            tables, others = folder_tables(data)
            if others:
                runtime.note(f"passed over in {data}: {listed([os.path.relpath(path, data) for path in others])}")
            yield from tables
        else:
            yield data
