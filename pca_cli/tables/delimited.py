"""CSV and its relatives as a table."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from typing import Self

import numpy as np
import pyarrow as pa

from pca_cli.core.errors import PcaError, counted, quoted
from pca_cli.core.moments import column_sums
from pca_cli.tables import census, chunks, numbers, records
from pca_cli.tables.cells import Cells
from pca_cli.tables.chunks import Chunk
from pca_cli.tables.layout import Layout, find_layout
from pca_cli.tables.numbers import Notation
from pca_cli.tables.source import Source, Stream
from pca_cli.tables.table import HEAD_BYTES, HEAD_ROWS, Block, Profile, Roles, bad_cell, late_number
from pca_cli.tables.totals import TOTAL, Ledger

LARGEST_CHUNK, HEAD_PIECE = 4 << 20, 1 << 19


@dataclass(frozen=True)
class DelimitedTable:
    source: Source
    layout: Layout
    notation: Notation
    stop: int | None = None  # for a part of a plain file

    @classmethod
    def open(cls, source: Source, expected: Collection[str]) -> Self:
        with source.open() as stream:
            layout = find_layout(stream, source.name, source.reading, expected)
        table = cls(source, layout, Notation(None, source.reading.na))
        return replace(table, notation=Notation(source.reading.decimal or table._decimal_mark(), source.reading.na))

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def columns(self) -> Sequence[str]:
        return self.layout.columns

    @property
    def remarks(self) -> Sequence[str]:
        return self.layout.remarks + ["decimal comma"] * (self.notation.decimal == ",")

    @property
    def repeatable(self) -> bool:
        return self.source.pipe is None

    def type_of(self, column: int) -> pa.DataType:
        return pa.string()

    def place(self, number: int) -> str:
        return f"{self.name}, line {number}"

    def profile(self) -> Profile:
        return Profile(census.column_kinds(self._head(), len(self.columns), self.notation))

    def tasks(self, roles: Roles) -> Iterator[Callable[[], Block]]:
        rows = self.source.reading.block_cells / len(self.columns)
        with self.source.open(self.layout.start, self.stop) as stream:
            for chunk in self._chunks(stream, min(int(rows * self.layout.row_bytes) + 1, LARGEST_CHUNK)):
                yield partial(self._parse, chunk, roles)

    def _chunks(self, stream: Stream, size: int) -> Iterator[Chunk]:
        found = chunks.cut(stream, self.name, self.layout.dialect, self.layout.line, size)
        limit = self.source.reading.rows
        return found if limit is None else chunks.first_rows(found, self.layout.dialect, limit)

    def _head(self) -> Iterator[Cells]:
        """The rows that fix the roles, in pieces that do not depend on the block size. A pipe is left as it was."""
        rows = size = 0
        with self.source.open() as stream:
            for chunk in self._chunks(stream.preview(self.layout.start), HEAD_PIECE):
                yield (cells := self._cells(chunk)[0][: HEAD_ROWS - rows])
                rows, size = rows + len(cells), size + len(chunk.data)
                if rows == HEAD_ROWS or size >= HEAD_BYTES:
                    return

    def _decimal_mark(self) -> str | None:
        if mark := numbers.decimal_mark(zip(*self.layout.sample, strict=True)):
            return mark
        head, commas = self._head(), self.layout.dialect.delimiter == ","
        if commas:  # only in quotes can a comma be part of a number
            head = takewhile(lambda cells: records.QUOTE in cells.data, head)
        marked = census.marked_cells(head, self.notation)
        if (mark := numbers.decimal_mark(marked.values())) or commas:
            return mark
        for column, cells in marked.items():
            if cell := census.doubtful_point(cells):
                raise PcaError(
                    f"{self.name}, column {quoted(self.columns[column])}: {cell} has two readings.",
                    "Name the decimal mark with --decimal . or --decimal ,",
                )
        return None

    def _cells(self, chunk: Chunk) -> tuple[Cells, np.ndarray]:
        """The chunk as (n, columns) cells, and the line on which each row begins."""
        chunks.check_text(chunk.data, self.name, chunk.line)
        found = records.scan(chunk.data, self.layout.dialect)
        width, counts, lines = len(self.columns), found.counts, chunk.line + found.lines
        kept = ~found.blank
        if self.source.reading.keep_empty_rows:
            kept |= (counts == width) & (np.diff(found.stops, prepend=0) > len(b"\r\n") * (width == 1))
        misfits = kept & (counts != width)
        if misfits.any():
            misfits &= (counts < width) | (counts > width + self.layout.spare) | (found.filled > width)
        if misfits.any():
            row = int(misfits.argmax())
            raise PcaError(
                f"{self.place(lines[row])}: {counted(counts[row], 'field')} where the table has {width:,}.",
                "Mend the row. If a footer or a second table begins here, read only the rows above with --rows N.",
            )
        if (end := found.start(len(counts))) < len(chunk.data):
            line = chunk.line + records.count_lines(chunk.data[:end])
            raise PcaError(f"{self.place(line)}: a quote is never closed.", "Close or remove it.")
        if self.layout.header_line and (again := chunk.data.find(self.layout.header_line)) >= 0:
            row = int(np.searchsorted(found.stops, again, side="right"))
            if chunk.data[found.start(row) : found.stops[row]].strip() == self.layout.header_line:
                raise PcaError(f"{self.place(lines[row])} repeats the header.", _STACKED)
        cells = records.interpreted(found, self.layout.dialect)
        if kept.all() and len(cells) == len(counts) * width:
            return replace(cells, spans=cells.spans.reshape(-1, width)), lines
        return cells[found.firsts[kept, None] + np.arange(width)], lines[kept]

    def _parse(self, chunk: Chunk, roles: Roles) -> Block:
        cells, lines = self._cells(chunk)
        values = numbers.read(cells.columns(roles.measured), self.notation)
        if not np.isfinite(column_sums(values)).all() and (bad := np.isinf(values)).any():
            row, column = np.unravel_index(bad.argmax(), bad.shape)
            raise self._bad_cell(cells[row], self.place(lines[row]), roles.measured[column], values[row])
        if roles.watched:
            late = np.isfinite(numbers.read(cells.columns(np.array(roles.watched)), self.notation))
            if late.any():
                row, column = np.unravel_index(late.argmax(), late.shape)
                raise late_number(self.place(lines[row]), self.columns[roles.watched[column]])
        ledger = None
        if len(values) and self.source.reading.rows is None:
            spare = np.setdiff1d(np.arange(min(len(self.columns), 4)), roles.measured[:4], assume_unique=True)
            ledger = Ledger.of(values, lines, partial(_labels, cells, spare))
        return Block(values, [cells[:, column].text() for column in roles.carried], lines, ledger)

    def _bad_cell(self, row: Cells, place: str, column: int, values: np.ndarray) -> PcaError:
        name, (text,), first = self.columns[column], row[column : column + 1].glimpse(), row[:4].glimpse()
        hint = ""
        mark = self.notation.decimal
        if self.notation.kind(text) == "n" and ("." if mark == "," else ",") in text:
            problem = f"does not fit the decimal {'comma' if mark == ',' else 'point'} of this file"
            return PcaError(
                f"{place}, column {quoted(name)}: {quoted(text)} {problem if mark else 'has two readings'}.",
                "Name the decimal mark with --decimal . or --decimal , or correct the cell.",
            )
        if text == name:
            hint = f"This row repeats the header. {_STACKED}"
        elif any(map(TOTAL.fullmatch, first)):
            hint = "If this is a totals row, read only the rows above with --rows N."
        elif np.isinf(values).sum() > 1 and not np.isfinite(values).any():
            hint = "The row has no numbers: is it units or a second header? Delete it, or use --skip N or --rows N."
        return bad_cell(place, name, text, hint)


_STACKED = "Give stacked tables as separate files, or read the first with --rows N."


def _labels(cells: Cells, columns: np.ndarray, rows: slice) -> list[str]:
    """The first text of each row within `columns`."""
    chosen, width = cells[rows], len(columns)
    texts = chosen[:, columns].glimpse()
    return [next(filter(None, texts[i * width : (i + 1) * width]), "") for i in range(len(chosen))]
