"""Opening an input as the kind of table that it is."""

from typing import Any

from pca_cli.tables.reading import Reading
from pca_cli.tables.source import Source
from pca_cli.tables.table import Context, Table


def open_table(data: Any, reading: Reading, context: Context) -> Table:
    """`data` is a path or a DataFrame."""
    if not isinstance(data, str):
        from pca_cli.tables.typed.frame import FrameTable

        return FrameTable(data, reading, context)
    source = Source.of(data, reading)
    table: Table = source.format.load(source.format.reader).open_table(source, context)
    table.path = data
    return table
