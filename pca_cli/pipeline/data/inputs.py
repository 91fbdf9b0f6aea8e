"""The tables that a job's inputs stand for."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence

from pca_cli.core.errors import PcaError, listed
from pca_cli.pipeline.run.runtime import Runtime
from pca_cli.tables.formats import is_address, shown
from pca_cli.tables.remote import located
from pca_cli.tables.source import listing


def expand(inputs: Sequence[object], runtime: Runtime) -> Iterator[object]:
    """The inputs with each folder replaced by its tables."""
    for data in inputs:
        if isinstance(data, str):
            tables, others = listing(data)
            if others:
                names = [os.path.relpath(shown(path), shown(data)) for path in others]
                runtime.note(f"passed over in {shown(data)}: {listed(names)}")
            yield from tables
        else:
            yield data


def refuse_repeats(tables: Sequence[object]) -> None:
    paths = [data for data in tables if isinstance(data, str)]
    paths = [path for path in paths if is_address(path) or os.path.isfile(path) or os.path.isdir(path)]
    keys = [located(path) if is_address(path) else os.path.realpath(path) for path in paths]
    counts = Counter(keys)
    if repeats := [shown(path) for path, key in zip(paths, keys, strict=True) if counts[key] > 1]:
        raise PcaError(
            f"a table would be counted twice: {os.path.basename(repeats[0].rstrip('/'))} is given more than once."
        )
