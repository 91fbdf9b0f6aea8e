"""The tables that a job's inputs stand for."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence

from pca_cli.core.errors import PcaError, listed
from pca_cli.pipeline.run.runtime import Runtime
from pca_cli.tables.source import listing


def expand(inputs: Sequence[object], runtime: Runtime) -> Iterator[object]:
    """The inputs with each folder replaced by its tables."""
    for data in inputs:
        if isinstance(data, str):
            tables, others = listing(data)
            if others:
                runtime.note(f"passed over in {data}: {listed([os.path.relpath(path, data) for path in others])}")
            yield from tables
        else:
            yield data


def refuse_repeats(tables: Sequence[object]) -> None:
    paths = [os.path.realpath(data) for data in tables if isinstance(data, str) and os.path.isfile(data)]
    if repeats := [path for path, count in Counter(paths).items() if count > 1]:
        raise PcaError(f"a table would be counted twice: {os.path.basename(repeats[0])} is given more than once.")
