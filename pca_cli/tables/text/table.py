"""CSV and its relatives as a table."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Self

import numpy as np
import pyarrow as pa

from pca_cli.core.errors import PcaError, counted, listed, quoted, to_paste
from pca_cli.core.merging import total
from pca_cli.core.moments import column_sums
from pca_cli.tables import arrays
from pca_cli.tables.block import Block
from pca_cli.tables.reading import WHITESPACE
from pca_cli.tables.source import Source
from pca_cli.tables.stream import Stream
from pca_cli.tables.table import HEAD_BYTES, HEAD_ROWS, Context, Mapper, Profile, Review, Roles, Table, Task
from pca_cli.tables.text import chunks
from pca_cli.tables.text.cells import Cells
from pca_cli.tables.text.chunks import Chunk
from pca_cli.tables.text.parsing import MisfitError, parse, parse_bare
from pca_cli.tables.text.ranges import ranges
from pca_cli.tables.text.top.layout import find_layout
from pca_cli.tables.text.top.lines import TOP_CELLS
from pca_cli.tables.text.values import decimals, kinds, numbers
from pca_cli.tables.text.values.marks import Marks, check_percents
from pca_cli.tables.text.values.numbers import Notation
from pca_cli.tables.text.values.totals import TOTAL, Ledger, without_totals
from pca_cli.tables.typed import columns

LARGEST_CHUNK, HEAD_PIECE = 4 << 20, 1 << 18
LARGE_FILE = 400 << 20  # has chunks of twice the size, which are a little quicker


class TextTable(Table):
    stop: int | None = None  # for a part of a plain file
    gaps = False  # Arrow is told how they are spelled only once a chunk has failed without, as that slows it
    stated: Mapping[int, str] = {}  # kinds that a format has declared

    def __init__(self, source: Source, context: Context) -> None:
        context = replace(context, live=context.live and source.pipe is not None)  # a slow store is waited for
        self.source, self.context, self.reading = source, context, source.reading
        self.name, self.size, self.repeatable = source.name, source.size, source.pipe is None
        with source.open(glance=True) as stream:
            self.layout = layout = find_layout(stream, source.name, self.reading, context)
        self.columns, self.headerless, self._first_line = layout.columns, not layout.header_rows, layout.line
        self._first_byte = layout.start
        self.location = source.location if self.repeatable and source.copy is None else None
        self.at_least = min(int(source.size / layout.row_bytes / 2), self.reading.rows or source.size)
        decimal = self.reading.decimal or self._decimal_mark()
        self.notation = Notation(decimal, self.reading.na, self.reading.parse_numbers)
        self.doubts = layout.doubts
        self.remarks = layout.remarks + ["decimal comma"] * (self.notation.decimal == ",")

    def profile(self) -> Profile:
        found = kinds.column_kinds(map(self._head_cells, self._head()), len(self.columns), self.notation)
        found = [self.stated.get(j, kind) for j, kind in enumerate(found)]
        lists = [j for j, kind in enumerate(found) if kind == "vector"]
        return columns.with_lengths(found, dict(zip(lists, self.head(lists), strict=True)), self.notation)

    def head(self, chosen: Sequence[int]) -> list[pa.Array]:
        pieces, rows = [], 0
        for cells in map(self._head_cells, self._head() if chosen else ()):
            pieces.append(list(map(cells.column, chosen)))
            if (rows := rows + len(cells)) > 100:
                break
        return [pa.concat_arrays([arrays.strings([]), *(piece[i] for piece in pieces)]) for i in range(len(chosen))]

    def numbers(self, cells: pa.Array) -> np.ndarray:
        return numbers.read(cells, self.notation)

    def holds_vectors(self, column: int) -> bool:
        return True  # any cell may

    def review(self, ledger: tuple[Ledger | None, Marks | None, Counter[str]], rows: int) -> Review:
        book, marks, dropped = ledger
        if book is not None:
            book.check(self.place, dropped.total() if self.reading.totals else None)
        notes, cautions = Review() if marks is None else marks.review(self.name)
        left_out = f"left out {counted(dropped.total(), 'totals row')} of {self.name}: {listed(list(dropped))}"
        return Review([*notes, *[left_out] * bool(dropped)], cautions)

    def type_of(self, column: int) -> pa.DataType:
        return pa.string()

    def place(self, number: int) -> str:
        return self._line(self._first_line + number)

    def tasks(self, roles: Roles) -> Iterator[Task | None]:
        size = min(self.context.block_cells / len(self.columns) * self.layout.row_bytes, LARGEST_CHUNK)
        size *= 2 if self.size > LARGE_FILE and self.context.memory > LARGE_FILE else 1
        others, shown = np.delete(np.arange(len(self.columns)), roles.measured), roles.measured[:TOP_CELLS].tolist()
        bare = not (self.notation.marks or roles.lengths or set(roles.carried) & set(roles.measured.tolist()))
        bare &= bool(shown) and all(
            self.notation.is_bare(r[j]) for r in self.layout.sample[:5] for j in shown if j < len(r)
        )
        with self.source.open(self.layout.start, self.stop) as stream:
            for chunk in self._chunks(stream, int(size) + 1):
                cells = 0 if chunk is None else max(chunk.lines * len(self.columns), len(chunk.data) // 10)
                yield None if chunk is None else Task(cells, partial(self._block, chunk, roles, others, bare))

    def split(self, size: int, mapper: Mapper) -> list[Self]:
        if not (self.location and self.source.is_plain_file) or self.reading.rows is not None:
            return [self]
        parts = []
        for layout, stop in ranges(self.source, self.layout, size, mapper):
            parts.append(copy(self))
            parts[-1].layout, parts[-1].stop = layout, stop
        return parts

    def _line(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def _chunks(self, stream: Stream, size: int) -> Iterator[Chunk | None]:
        layout, limit = self.layout, self.reading.rows
        found = chunks.cut(stream, self.name, layout.dialect, layout.line, size, self.context.live)
        return found if limit is None else chunks.first_rows(found, layout.dialect, limit)

    def _head(self) -> Iterator[Chunk]:
        """The rows that fix the roles, in pieces that do not depend on the block size. A pipe is left as it was."""
        rows = size = 0
        with self.source.open(glance=True) as stream:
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
        chunks.check_text(chunk.data, self.name, chunk.line, self.reading)
        return self._cells(chunk)[0]

    def _decimal_mark(self) -> str | None:
        if mark := decimals.decimal_mark(list(zip(*self.layout.sample, strict=True))):
            return mark
        head, commas = self._head(), self.layout.dialect.delimiter == ","
        if commas:  # only in quotes can a comma be part of a number
            head = takewhile(lambda chunk: self.layout.dialect.has_quotes(chunk.data), head)
        head = (chunk for chunk in head if b"," in chunk.data or b"." in chunk.data)
        marked = decimals.marked_cells(map(self._head_cells, head), Notation(None, self.reading.na))
        if (mark := decimals.decimal_mark(marked.values())) or commas:
            return mark
        for column, cells in marked.items():
            decimals.check_point(cells, self.name, self.columns[column])
        return None

    def _cells(self, chunk: Chunk) -> tuple[Cells, np.ndarray]:
        """The cells, and each row's place: how many lines it lies below the first."""
        try:
            cells, lines = parse(chunk, self.layout, self.context.keep_empty_rows, self._line)
        except MisfitError as error:
            spaces = self.layout.dialect.delimiter == WHITESPACE
            remedy = "Mend the row, in which every space ends a field" if spaces else "Mend the row"
            raise PcaError(error.message, self._advice(error.line, remedy)) from None
        return cells, lines - self._first_line

    def _block(self, chunk: Chunk, roles: Roles, others: np.ndarray, bare: bool) -> Block:
        """`others` are the columns that are not measured. If the first rows were `bare`, these likely are too."""
        found = parse_bare(chunk, self.layout, roles.measured, self.notation, self.gaps) if bare else None
        if found is None or len(others):
            chunks.check_text(chunk.data, self.name, chunk.line, self.reading)
        if found is not None:
            (values, rest), places, marks = found, np.arange(chunk.lines) + (chunk.line - self._first_line), None
            carried = list(map(rest.column, np.searchsorted(others, roles.carried).tolist()))
        else:
            cells, places = self._cells(chunk)
            values, marks = self._measurements(cells, roles, places)
            self.gaps = True
            rest, carried = cells.columns(others), list(map(cells.column, roles.carried))
        block, dropped, totals = Block(values, carried, places), Counter[str](), self.reading.totals
        if totals == "drop" and len(values):
            block, rest, dropped = without_totals(block, rest, chunk.line == self._first_line)
        watched = len(block.values) and (totals == "drop" or not (totals or self.reading.rows))
        return replace(block, ledger=(Ledger.of(block, rest) if watched else None, marks, dropped))

    def _measurements(self, cells: Cells, roles: Roles, places: np.ndarray) -> tuple[np.ndarray, Marks | None]:
        plain = [j for j in roles.measured.tolist() if j not in roles.lengths]
        values, marks = cells.numbers(self.notation, plain), None
        for i in np.flatnonzero(~np.isfinite(column_sums(values))).tolist() if self.context.booleans else ():
            values[:, i] = columns.truth_values(cells.column(plain[i]), values[:, i])
        if not np.isfinite(column_sums(values)).all() and (bad := np.isinf(values)).any():
            row, at = divmod(int(bad.argmax()), bad.shape[1])
            raise self._bad_cell(cells, row, plain[at], int(places[row]), values[row], bad[:, at].mean())
        place = lambda row: self.place(places[row])  # noqa: E731
        if b"%" in bytes(arrays.joined(cells.flat)):
            for i in np.flatnonzero(cells.shaped(arrays.matches(cells.flat, "%"))[:, plain].any(axis=0)).tolist():
                check_percents(place, self.columns[plain[i]], cells.column(plain[i]), values[:, i])
        if self.notation.marks:
            marks = total(
                Marks.of(self.columns[j], cells.column(j), values[:, i], self.notation) for i, j in enumerate(plain)
            )
        if not roles.lengths:
            return values, marks
        parts = dict(zip(plain, values.T[:, :, None], strict=True))
        for j, length in roles.lengths.items():
            parts[j] = columns.measurements(cells.column(j), self.columns[j], length, self.notation, place)
        return np.hstack([parts[j] for j in sorted(parts)]), marks

    def _bad_cell(self, cells: Cells, row: int, column: int, at: int, values: np.ndarray, share: float) -> PcaError:
        """The row has these `values`, and this `share` of the column's cells are bad."""
        name, (text,), hint, mark = self.columns[column], cells.glimpse([row], [column]), "", self.notation.decimal
        first = cells.glimpse([row], range(min(len(self.columns), 4)))
        place, line = self.place(at), self._first_line + at
        if self.notation.kind(text) == "n" and ("." if mark == "," else ",") in text and text[0] != "[":
            problem = f"does not fit the decimal {'comma' if mark == ',' else 'point'} of this file"
            return PcaError(
                f"{place}, column {quoted(name)}: {quoted(text)} {problem if mark else 'has two readings'}.",
                "Correct the cell"
                + ", or name the decimal mark with --decimal . or --decimal ," * (not self.reading.decimal),
            )
        if first == [*self.columns[:4]]:
            hint = self._advice(line, "This row repeats the header. Give stacked tables as separate files")
        elif any(map(TOTAL.fullmatch, first)):
            hint = self._advice(line, "This looks like a totals row. Delete it")
        elif share > 0.5 and numbers.read(arrays.strings([text]), self.notation)[0] == numbers.MISWRITTEN:
            hint = f"Write its numbers plainly, such as -12, or carry it with {to_paste('-x', name)}"
        elif np.isinf(values).sum() > 1 and not np.isfinite(values).any() and not at and not self.headerless:
            hint = f"If this row is a second header, use --header-rows {self.layout.header_rows + 1}; else correct it."
        return columns.not_a_number(place, name, text, share if len(cells) > 2 else 0, self.notation, hint)

    def _advice(self, line: int, remedy: str) -> str:
        """For a line that is no row: the `remedy`, and the flag that leaves the line out."""
        rows: int | str = "N" if line > self._first_line else 0
        if self.repeatable:
            with self.source.open(self._first_byte) as stream:
                rows = chunks.rows_above(stream, self.layout.dialect, line - self._first_line)
        if rows:
            return (
                f"{remedy}, or if a footer or a second table begins here, read only the rows above with --rows {rows}"
            )
        if self.layout.sample and len(self.layout.sample[-1]) == self.layout.fields:  # the next rows are sound
            flag = f"--skip {line}" if self.headerless else f"--header-rows {self.layout.header_rows + 1}"
            return f"{remedy}, or if it is no data, use {flag}"
        return f"{remedy}." if self.headerless else f"The header must have a name for each column. {remedy}."


open_table = TextTable
