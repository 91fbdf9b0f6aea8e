"""Opening an input as the kind of table that it is."""

from collections.abc import Callable, Collection
from typing import Any

from pca_cli.tables.delimited import DelimitedTable
from pca_cli.tables.reading import Reading
from pca_cli.tables.source import Source
from pca_cli.tables.table import Table


def open_table(
    data: Any, reading: Reading, expected: Collection[str] = (), claim: Callable[[int], bool] = lambda _: True
) -> Table:
    """`data` is a path or a DataFrame.

    `expected` names help to tell a header of numbers from data. `claim(size)` says whether the reader may
    use so much memory.
    """
    if not isinstance(data, str):
        from pca_cli.tables.frame import FrameTable

        return FrameTable(data, reading)
    source = Source.of(data, reading)
    if source.is_parquet:
        from pca_cli.tables.parquet import ParquetTable

        return ParquetTable.open(source, claim)
    return DelimitedTable.open(source, expected)
