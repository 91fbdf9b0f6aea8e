"""CSV and its relatives as a table."""

from collections.abc import Iterator
from copy import copy
from functools import partial
from itertools import takewhile
from typing import Self

import numpy as np
import pyarrow as pa

from pca_cli.core.errors import PcaError, quoted
from pca_cli.core.moments import column_sums
from pca_cli.tables.source import Source
from pca_cli.tables.stream import Stream
from pca_cli.tables.table import HEAD_BYTES, HEAD_ROWS, Block, Context, Mapper, Profile, Roles, Table, Task, bad_cell
from pca_cli.tables.text import chunks, kinds, numbers
from pca_cli.tables.text.cells import Cells
from pca_cli.tables.text.chunks import Chunk
from pca_cli.tables.text.header import TOP_CELLS
from pca_cli.tables.text.layout import find_layout
from pca_cli.tables.text.numbers import Notation
from pca_cli.tables.text.parsing import STACKED, parse, parse_bare
from pca_cli.tables.text.ranges import ranges
from pca_cli.tables.text.totals import TOTAL, Ledger

LARGEST_CHUNK, HEAD_PIECE = 4 << 20, 1 << 18


class TextTable(Table):
    stop: int | None = None  # for a part of a plain file

    def __init__(self, source: Source, context: Context) -> None:
        self.source, self.context, self.name, self.size = source, context, source.name, source.size
        with source.open() as stream:
            self.layout = layout = find_layout(stream, source.name, source.reading, context)
        self.columns, self.headerless, self.repeatable = layout.columns, layout.headerless, source.pipe is None
        self.location, self._first_line = source.location if self.repeatable else None, layout.line
        self.at_least = min(int(source.size / layout.row_bytes / 2), source.reading.rows or source.size)
        self.notation = Notation(source.reading.decimal or self._decimal_mark(), source.reading.na)
        self.na, self.remarks = source.reading.na, layout.remarks + ["decimal comma"] * (self.notation.decimal == ",")

    def profile(self) -> Profile:
        return Profile(kinds.column_kinds(map(self._head_cells, self._head()), len(self.columns), self.notation))

    def type_of(self, column: int) -> pa.DataType:
        return pa.string()

    def place(self, number: int) -> str:
        return f"{self.name}, line {self._first_line + number}"

    def tasks(self, roles: Roles) -> Iterator[Task | None]:
        rows = self.context.block_cells / len(self.columns)
        others, shown = np.delete(np.arange(len(self.columns)), roles.measured), roles.measured[:TOP_CELLS].tolist()
        bare = bool(shown) and all(
            self.notation.is_bare(r[j]) for r in self.layout.sample[:5] for j in shown if j < len(r)
        )
        with self.source.open(self.layout.start, self.stop) as stream:
            for chunk in self._chunks(stream, min(int(rows * self.layout.row_bytes) + 1, LARGEST_CHUNK)):
                cells = 0 if chunk is None else max(chunk.lines * len(self.columns), len(chunk.data) // 10)
                yield None if chunk is None else Task(cells, partial(self._block, chunk, roles, others, bare))

    def split(self, size: int, mapper: Mapper) -> list[Self]:
        if not self.source.is_plain_file or self.source.reading.rows is not None:
            return [self]
        parts = []
        for layout, stop in ranges(self.source, self.layout, size, mapper):
            parts.append(copy(self))
            parts[-1].layout, parts[-1].stop = layout, stop
        return parts

    def _chunks(self, stream: Stream, size: int) -> Iterator[Chunk | None]:
        layout, limit = self.layout, self.source.reading.rows
        found = chunks.cut(stream, self.name, layout.dialect, layout.line, size, self.context.live)
        return found if limit is None else chunks.first_rows(found, layout.dialect, limit)

    def _head(self) -> Iterator[Chunk]:
        """The rows that fix the roles, in pieces that do not depend on the block size. A pipe is left as it was."""
        rows = size = 0
        with self.source.open() as stream:
            ahead = self._chunks(stream.preview(self.layout.start, self.context.live), HEAD_PIECE)
            for chunk in iter(partial(next, ahead, None), None):
                if rows + chunk.lines > HEAD_ROWS:
                    yield from filter(None, chunks.first_rows([chunk], self.layout.dialect, HEAD_ROWS - rows))
                    return
                yield chunk
                rows, size = rows + chunk.lines, size + len(chunk.data)
                if rows == HEAD_ROWS or size >= HEAD_BYTES:
                    return

    def _head_cells(self, chunk: Chunk) -> Cells:
        chunks.check_text(chunk.data, self.name, chunk.line)
        return self._cells(chunk)[0]

    def _decimal_mark(self) -> str | None:
        if mark := numbers.decimal_mark(zip(*self.layout.sample, strict=True)):
            return mark
        head, commas = self._head(), self.layout.dialect.delimiter == ","
        if commas:  # only in quotes can a comma be part of a number
            head = takewhile(lambda chunk: b'"' in chunk.data, head)
        head = (chunk for chunk in head if b"," in chunk.data or b"." in chunk.data)
        marked = kinds.marked_cells(map(self._head_cells, head), Notation(None, self.source.reading.na))
        if (mark := numbers.decimal_mark(marked.values())) or commas:
            return mark
        for column, cells in marked.items():
            if cell := kinds.doubtful_point(cells):
                raise PcaError(
                    f"{self.name}, column {quoted(self.columns[column])}: {cell} has two readings.",
                    "Name the decimal mark with --decimal . or --decimal ,",
                )
        return None

    def _cells(self, chunk: Chunk) -> tuple[Cells, np.ndarray]:
        """The cells, and each row's place: how many lines it lies below the first."""
        cells, lines = parse(chunk, self.layout, self.context.keep_empty_rows, lambda line: f"{self.name}, line {line}")
        return cells, lines - self._first_line

    def _block(self, chunk: Chunk, roles: Roles, others: np.ndarray, bare: bool) -> Block:
        """`others` are the columns that are not measured. If the first rows were `bare`, these likely are too."""
        chunks.check_text(chunk.data, self.name, chunk.line)
        if bare and (found := parse_bare(chunk, self.layout, roles.measured, self.notation)):
            (values, rest), places = found, np.arange(chunk.lines) + (chunk.line - self._first_line)
        else:
            cells, places = self._cells(chunk)
            values, rest = cells.columns(roles.measured).numbers(self.notation), cells.columns(others)
            if not np.isfinite(column_sums(values)).all() and (bad := np.isinf(values)).any():
                row, column = divmod(int(bad.argmax()), bad.shape[1])
                raise self._bad_cell(cells, row, roles.measured[column], self.place(places[row]), values[row])
        ledger = None
        if len(values) and self.source.reading.rows is None:
            ledger = Ledger.of(values, places, partial(_labels, rest, range(np.searchsorted(others, 4))))
        return Block(values, list(map(rest.column, np.searchsorted(others, roles.carried).tolist())), places, ledger)

    def _bad_cell(self, cells: Cells, row: int, column: int, place: str, values: np.ndarray) -> PcaError:
        name, (text,), hint, mark = self.columns[column], cells.glimpse([row], [column]), "", self.notation.decimal
        if self.notation.kind(text) == "n" and ("." if mark == "," else ",") in text:
            problem = f"does not fit the decimal {'comma' if mark == ',' else 'point'} of this file"
            return PcaError(
                f"{place}, column {quoted(name)}: {quoted(text)} {problem if mark else 'has two readings'}.",
                "Name the decimal mark with --decimal . or --decimal , or correct the cell.",
            )
        if text == name:
            hint = f"This row repeats the header. {STACKED}"
        elif any(map(TOTAL.fullmatch, cells.glimpse([row], range(min(len(self.columns), 4))))):
            hint = "If this is a totals row, read only the rows above with --rows N."
        elif np.isinf(values).sum() > 1 and not np.isfinite(values).any():
            hint = "The row has no numbers: is it units or a second header? Delete it, or use --skip N or --rows N."
        return bad_cell(place, name, text, hint)


open_table = TextTable


def _labels(cells: Cells, columns: range, rows: slice) -> list[str]:
    """The first text of each row within `columns`."""
    chosen = range(len(cells))[rows]
    texts = cells.glimpse(chosen, columns) if columns else []
    return [next(filter(None, texts[i :: len(chosen)]), "") for i in range(len(chosen))]
