"""Excel and OpenDocument workbooks. A sheet is read as text, so titles, headers and totals are found alike."""

import csv
import re
import zipfile
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce
from itertools import islice
from types import SimpleNamespace
from typing import IO, Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from pca_cli.core.errors import PcaError, failing_as, listed, quoted, to_paste
from pca_cli.tables.names import locate
from pca_cli.tables.source import Source
from pca_cli.tables.table import Context, Table
from pca_cli.tables.text.table import TextTable

MOST_BYTES, MOST_RATIO, MOST_CELLS = 2 << 30, 200, 60_000_000
_REFERENCE = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"')


class SheetTable(TextTable):
    def __init__(self, source: Source, context: Context, sheet: Any) -> None:
        self.breaks: list[int] = []  # the lines of the text that go on within a cell
        reading = replace(source.reading, delimiter=",", quote='"', skip=0)
        text = source.rewritten(self._text(sheet, source.reading.skip, reading.decimal == ","), reading)
        super().__init__(replace(text, name=f"{source.name}, sheet {quoted(sheet.name)}"), context)

    def _line(self, line: int) -> str:
        return f"{self.name}, row {line - bisect_left(self.breaks, line)}"

    def _text(self, sheet: Any, skip: int, comma: bool) -> Iterator[bytes]:
        if sheet.start is None:
            return
        line, writer = 0, csv.writer(SimpleNamespace(write=str))  # so `writerow` gives its text
        for number, row in enumerate(sheet.iter_rows()):
            cells = [
                _cell(cell, comma) if cell.__class__ is float and (comma or not cell % 1) else cell for cell in row
            ]
            data = writer.writerow(cells if number >= skip else ()).encode(errors="replace")
            self.breaks += range(line + 1, line := line + len(data.splitlines()))
            yield data


def open_table(source: Source, context: Context) -> Table:
    with (
        source.binary() as file,
        failing_as(f"cannot read {source.name} as a workbook", CalamineError, zipfile.BadZipFile, ValueError),
    ):
        _check_size(file, source.name)
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        sheet_of = partial(book.get_sheet_by_name, load_merged_cells=False)
        listing = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in listing]
        if source.reading.sheet is not None:
            return SheetTable(source, context, sheet_of(_named(str(source.reading.sheet), names, source.name)))
        shown = [sheet.name for sheet in listing if sheet.visible == SheetVisibleEnum.Visible]
        sheets = (sheet for sheet in map(sheet_of, shown) if sheet.height)
        if (first := next(sheets, None)) is None:
            raise PcaError(f"{source.name} has no sheet with anything in it.")
        chosen = first if _holds_a_table(first) else next(filter(_holds_a_table, sheets), first)
        table = SheetTable(source, context, chosen)
    if others := [name for name in shown if name != chosen.name]:
        table.remarks = [*table.remarks, f"--sheet would choose another of {listed(others)}"]
    return table


def _cell(value: float, comma: bool) -> int | str:
    """A workbook holds every number as a float."""
    return int(value) if value.is_integer() and abs(value) < 1e16 else repr(value).replace(".", "," if comma else ".")


def _holds_a_table(sheet: Any) -> bool:
    """A cover or a page of notes has no column of numbers."""
    rows = [
        sum(isinstance(cell, int | float) or bool(re.fullmatch(r"[-+]?[\d.,]+", str(cell))) for cell in row)
        for row in islice(sheet.iter_rows(), 200)
    ]
    return (
        sum(count > 1 for count in rows) > 1
        or sum(map(bool, rows)) > max(3, len(rows) / 2)
        or (sheet.width > 3 and sheet.height > 10 and all(map(all, sheet.to_python(nrows=5))))
    )


def _named(wanted: str, names: list[str], book: str) -> str:
    (at,) = locate([wanted], names)
    if at is None and not (wanted.isdecimal() and 1 <= int(wanted) <= len(names)):
        raise PcaError(
            f"{book} has no sheet {quoted(wanted)}, only {listed(names, 20)}.",
            f"Choose one, as with {to_paste('--sheet', *names[:1])}",
        )
    return names[int(wanted) - 1 if at is None else at]


def _check_size(file: IO[bytes], name: str) -> None:
    """A sheet is held whole, from its first cell to its last, so a small file could claim any amount of memory."""
    if file.read(2) != b"PK":
        return
    with zipfile.ZipFile(file) as archive:
        if not any(re.match(r"xl/workbook\.|content\.xml", member) for member in archive.namelist()):
            raise PcaError(f"{name} is a zip archive, not a workbook.", "Unpack it, and give the table inside.")
        for member in archive.infolist():
            size = member.file_size
            if size > MOST_BYTES or size > max(100 << 20, MOST_RATIO * member.compress_size):
                raise PcaError(
                    f"{name} inflates to over {size >> 20:,} MB, which is past the limit.", "Save it as CSV."
                )
            if re.match(r"xl/worksheets/[^/]+\.xml$", member.filename) and _extent(archive, member) > MOST_CELLS:
                raise PcaError(
                    f"{name} has a sheet that spans over {MOST_CELLS:,} cells, which is the limit.", "Save it as CSV."
                )


def _extent(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> int:
    """Rows times columns, going by the last cell with a value in each row."""
    rows = columns = 0
    with archive.open(member) as stream:
        while data := stream.read(4 << 20):
            for text in data.split(b"</row>"):
                start = text.rfind(b"<c ", 0, max(text.rfind(b"</c>"), 0))
                if start >= 0 and (cell := _REFERENCE.search(text, start)):
                    column = reduce(lambda number, letter: 26 * number + letter - 64, cell[1], 0)
                    rows, columns = max(rows, int(cell[2])), max(columns, column)
    return rows * columns
