"""Results as an Excel workbook. Text is written as text, never as a formula."""

import datetime
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import IO, Any

import pyarrow as pa
import xlsxwriter

from pca_cli.core.errors import PcaError
from pca_cli.tables import arrays
from pca_cli.tables.write.encoder import BaseEncoder, Result

TOO_LARGE = "a sheet holds at most 1,048,576 rows, 16,384 columns, and 32,767 characters in a cell."


class Encoder(BaseEncoder):
    def encode(self, result: Result) -> list[tuple[Any, ...]]:
        return list(zip(*map(_cells, result.batch(self.schema).columns), strict=True))

    @contextmanager
    def writer(self, file: IO[bytes]) -> Iterator[Callable[[list[tuple[Any, ...]]], None]]:
        def write(rows: list[tuple[Any, ...]]) -> None:
            for row in rows:
                number = next(numbers)
                for j, cell in enumerate(row):
                    if cell is not None and writers[type(cell)](number, j, cell):
                        raise PcaError(
                            TOO_LARGE,
                            "Write CSV or Parquet.",
                        )

        with tempfile.TemporaryDirectory() as folder:
            book = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
            book.set_properties({"created": datetime.datetime(2000, 1, 1)})  # so that a repeat gives the same bytes
            sheet, numbers = book.add_worksheet(), count()
            writers = {
                str: sheet.write_string,
                bool: sheet.write_boolean,
                int: sheet.write_number,
                float: sheet.write_number,
            }
            write([tuple(self.schema.names)])
            yield write
            book.close()


def _cells(column: pa.Array) -> list[Any]:
    """A workbook's numbers hold 15 digits, so longer integers go as text."""
    if not (pa.types.is_integer(column.type) or pa.types.is_floating(column.type) or pa.types.is_boolean(column.type)):
        return [text or None for text in arrays.as_text(column).to_pylist()]
    return [
        str(cell) if isinstance(cell, int) and abs(cell) >= 1e15 else arrays.plain(cell) for cell in column.to_pylist()
    ]
