"""CSV and its relatives as a table."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa

from pca_cli.core.errors import PcaError, counted, quoted
from pca_cli.core.moments import column_sums
from pca_cli.tables import chunks, numbers, records
from pca_cli.tables.cells import Cells
from pca_cli.tables.chunks import Chunk
from pca_cli.tables.layout import Layout, find_layout
from pca_cli.tables.numbers import Notation
from pca_cli.tables.source import Source, Stream
from pca_cli.tables.table import HEAD_BYTES, HEAD_ROWS, Block, Kind, Profile, Roles, bad_cell, late_number
from pca_cli.tables.totals import TOTAL, Ledger

LARGEST_CHUNK = 4 << 20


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
        cells = self._head()
        values = numbers.read(cells, self.notation)
        texts, gaps = (values == numbers.TEXT).sum(axis=0), np.isnan(values).sum(axis=0)
        kinds = np.where((np.rint(values) == values).sum(axis=0) + gaps == len(values), "integers", "numbers")
        kinds = np.where(gaps == len(values), "empty", np.where(2 * texts + gaps > len(values), "text", kinds))
        found: list[Kind] = kinds.tolist()
        for column in _code_columns(cells, values, np.flatnonzero(kinds == "integers")):
            found[column] = "codes"
        return Profile(found if len(values) else ["numbers"] * len(found))

    def tasks(self, roles: Roles) -> Iterator[Callable[[], Block]]:
        rows = self.source.reading.block_cells / len(self.columns)
        with self.source.open(self.layout.start, self.stop) as stream:
            for chunk in self._chunks(stream, min(int(rows * self.layout.row_bytes) + 1, LARGEST_CHUNK)):
                yield partial(self._parse, chunk, roles)

    def _chunks(self, stream: Stream, size: int) -> Iterator[Chunk]:
        found = chunks.cut(stream, self.name, self.layout.dialect, self.layout.line, size)
        limit = self.source.reading.rows
        return found if limit is None else chunks.first_rows(found, self.layout.dialect, limit)

    def _head(self) -> Cells:
        """The rows that fix the roles, leaving a pipe as it was."""
        size = min(int(1.1 * HEAD_ROWS * self.layout.row_bytes), HEAD_BYTES)
        with self.source.open() as stream:
            while True:
                chunk = next(self._chunks(stream.preview(self.layout.start), size), Chunk(b"", 0))
                cells, _ = self._cells(chunk)
                ended = len(stream.peek(self.layout.start + size)) < self.layout.start + size
                if ended or len(cells) >= HEAD_ROWS or size == HEAD_BYTES:
                    return cells[:HEAD_ROWS]
                size = min(2 * size, HEAD_BYTES)

    def _decimal_mark(self) -> str | None:
        """From the first rows if they tell, else from the columns of the head that have any mark."""
        if mark := numbers.decimal_mark(zip(*self.layout.sample, strict=True)):
            return mark
        head = self._head()
        if self.layout.dialect.delimiter == "," and records.QUOTE not in head.data:
            return None
        values = numbers.read(head, self.notation)
        marked = np.flatnonzero(((values == numbers.MISWRITTEN) | (np.floor(values) < values)).any(axis=0))[:16]
        columns = [list(dict.fromkeys(head[:, column].glimpse()))[:2000] for column in marked]
        if (mark := numbers.decimal_mark(columns)) is None and self.layout.dialect.delimiter != ",":
            for column, cells in zip(marked, columns, strict=True):
                dotted = [cell for cell in cells if re.fullmatch(r"-?\d+\.\d{3}", cell)]
                if dotted and any(map(str.isdecimal, cells)):  # as in 987 and 1.234
                    raise PcaError(
                        f"{self.name}, column {quoted(self.columns[column])}: the point in {dotted[0]} "
                        "could mark decimals or thousands.",
                        "Name the decimal mark: --decimal . or --decimal ,",
                    )
        return mark

    def _cells(self, chunk: Chunk) -> tuple[Cells, np.ndarray]:
        """The chunk as (n, columns) cells, and the line on which each row begins."""
        chunks.check_text(chunk.data, self.name, chunk.line)
        found = records.scan(chunk.data, self.layout.dialect)
        width, counts, lines = len(self.columns), found.counts, chunk.line + found.lines
        kept = ~found.blank | (
            self.source.reading.keep_empty_rows & (counts == width) & (np.diff(found.stops, prepend=0) > 1)
        )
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
        cells = records.interpreted(found, self.layout.dialect).cells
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
        if self.notation.kind(text) == "n" and "," in (
            text if self.notation.decimal != "," else text.replace(".", ",")
        ):
            mark = self.notation.decimal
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


def _code_columns(cells: Cells, values: np.ndarray, integers: np.ndarray) -> Iterator[int]:
    """Those of digits that a float would spoil: with leading zeros, or all too long to be held exactly."""
    cells = cells.columns(integers)
    second = cells.codes.take(cells.starts + 1, mode="clip")
    zeros = (cells.codes.take(cells.starts) == ord("0")) & (second - ord("0") < 10) & (cells.ends > cells.starts + 1)
    long = np.fmin.reduce(values, initial=np.inf)[integers] > 2**53
    for j in np.flatnonzero(zeros.any(axis=0) | long):
        if all(map(str.isdecimal, cells[np.isfinite(values[:, integers[j]]), j].glimpse())):
            yield int(integers[j])
