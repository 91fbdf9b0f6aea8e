"""How a text file is laid out: the reading of its top that gives the most consistent table of numbers."""

import codecs
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pca_cli.core.errors import PcaError, counted
from pca_cli.tables import records
from pca_cli.tables.chunks import LONGEST_ROW, check_text, too_long
from pca_cli.tables.header import Line, Top, find_top
from pca_cli.tables.numbers import Notation
from pca_cli.tables.reading import WHITESPACE, Reading
from pca_cli.tables.records import Dialect
from pca_cli.tables.source import Stream
from pca_cli.tables.table import MOST_COLUMNS, check_width, distinct

DELIMITERS = ("\t", ";", "|", ",")  # the rarer in text, the earlier
TOP_LINES, TOP_CELLS = 1000, 128


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    columns: list[str]
    spare: int  # how many trailing separators a row may have
    start: int  # the byte at which the data begins
    line: int  # and its line number
    row_bytes: float
    sample: list[list[str]]  # the first cells of the first rows
    header_line: bytes  # if it is all numbers, which would pass for data should it come again
    remarks: list[str]


def find_layout(stream: Stream, name: str, reading: Reading, expected: Collection[str]) -> Layout:
    size = 1 << 16
    while True:
        data = stream.peek(size)
        ended = len(data) < size
        start = len(codecs.BOM_UTF8) * data.startswith(codecs.BOM_UTF8)
        text = data + b"\n" if ended else data[: records.whole_length(data, None)]
        line_stops = np.flatnonzero(records.line_ends(text)) + 1
        skipped = min(reading.skip, len(line_stops))
        start = int(line_stops[skipped - 1]) if skipped else start
        last_chance = ended or size > start + 2 * LONGEST_ROW
        if len(data) - len(text) > LONGEST_ROW:
            raise too_long(f"{name}, line {len(line_stops) + 1}")
        if last_chance or len(line_stops) > skipped + 5:
            top = text[start:]
            check_text(top, name, skipped + 1)
            best = _best_guess(top, name, reading, expected)
            if best is not None and (last_chance or len(best.top.body) > 3 or len(best.lines) == TOP_LINES):
                return best.layout(name, start, skipped)
            if last_chance and top.strip(b" \t\r\n,;|"):
                raise PcaError(f"{name} has a quote near its top that is never closed.", "Close or remove it.")
            if last_chance:
                raise PcaError(f"{name} is empty{' below the skipped lines' if skipped else ''}.")
        size = min(size * 4, start + 2 * LONGEST_ROW + 1)


class _Lines(Sequence[Line]):
    """The first records that are not blank, looked into only as far as they are asked for."""

    def __init__(self, found: records.Records, dialect: Dialect, notation: Notation) -> None:
        self.found, self.dialect, self.notation = found, dialect, notation
        self.text = found.cells.data
        self.records = np.flatnonzero(found.filled)[:TOP_LINES].tolist()
        self.seen: dict[int, Line] = {}

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, index: Any) -> Any:
        record = self.records[index]
        if record not in self.seen:
            first, count = int(self.found.firsts[record]), int(self.found.counts[record])
            cells = self.found.cells[first : first + min(count, TOP_CELLS + 1)].glimpse()
            if not self.found.plain:
                cells = [cell.strip('" ') for cell in cells]
            marked = cells[0].startswith("# ") or (cells[0] == "#" and self.dialect.delimiter == WHITESPACE)
            lone = marked and cells[0] == "#" and count > 1
            cells = cells[lone : lone + TOP_CELLS]
            kinds = "".join(map(self.notation.kind, cells))
            comment = marked or (cells[0].startswith("#") and kinds[0] == "t" and "n" not in kinds)
            quoted = self.text.startswith(b'"', self.found.start(record))
            self.seen[record] = Line(
                record, count - lone, int(self.found.filled[record]) - lone, cells, kinds, comment, quoted
            )
        return self.seen[record]


@dataclass(frozen=True)
class _Guess:
    """The top of the file, read with one delimiter."""

    lines: _Lines
    top: Top
    text: bytes

    @cached_property
    def header(self) -> Line | None:
        return None if self.top.header is None else self.lines[self.top.header]

    @cached_property
    def rows(self) -> list[int]:
        return self.lines.records[self.top.first :]

    @cached_property
    def widths(self) -> tuple[int, int]:
        """The columns of the table, and the most fields that a row may have with trailing separators."""
        found, header = self.lines.found, self.header
        if header is None or self.top.body:
            count = (self.top.body[0] if self.top.body else self.lines[self.top.first]).count
            filled = int(found.filled[self.rows][found.counts[self.rows] == count].max(initial=1))
            if header is None:
                return filled, count
            if header.count + self.top.row_names >= min(filled, self.top.body[0].filled):
                named = header.filled + self.top.row_names
                return max(named, min(filled, header.count + self.top.row_names)), max(count, header.count)
        return header.filled, header.count

    @cached_property
    def titles(self) -> list[Line]:
        return [self.lines[i] for i in range(self.top.first if self.top.header is None else self.top.header)]

    @cached_property
    def merit(self) -> tuple[bool, bool, int]:
        """Several columns, numbers in them, and the fewest lines left unexplained."""
        (width, most), counts = self.widths, self.lines.found.counts[self.rows]
        misfits = int(((counts < width) | (counts > most)).sum()) + sum(not line.comment for line in self.titles)
        return width > 1 and bool(self.top.body), width > 1, -misfits

    @property
    def texts(self) -> float:
        return float(np.mean([line.kinds.count("t") for line in self.top.body] or 0))

    def beats(self, other: "_Guess") -> bool:
        """A tie goes to the earlier delimiter, unless spaces turn more of the cells into numbers."""
        if self.merit == other.merit:
            return self.lines.dialect.delimiter == WHITESPACE and self.texts < other.texts
        return self.merit > other.merit

    def layout(self, name: str, start: int, skipped: int) -> Layout:
        found, top, header, (width, most) = self.lines.found, self.top, self.header, self.widths
        check_width(name, width)
        first = self.rows[0] if self.rows else self.lines.records[-1] + 1
        if header is not None and top.first == (top.header or 0) + 1:
            first = header.record + 1
        line = skipped + records.count_lines(self.text[: found.start(first)]) + 1
        if top.doubtful:
            raise PcaError(
                f"{name}, line {line} could be a header or a row of data.", "Say which with --header or --no-header."
            )
        lengths = np.diff(found.stops, prepend=0)
        if lengths.max() > LONGEST_ROW:
            raise too_long(f"{name}, line {skipped + found.lines[lengths.argmax()] + 1}")
        columns, remarks = distinct(self._names(width))
        facts = {
            "no header": header is None,
            f"{counted(len(self.titles), 'line')} above the table skipped": self.titles,
            "the numbers in the first row are column names": header and header.numbers > header.kinds.count("t"),
            "the header is one name short, so column 1 holds row names": top.row_names,
            "a row of units skipped": top.units,
        }
        return Layout(
            dialect=self.lines.dialect,
            columns=columns,
            spare=most - width,
            start=start + found.start(first),
            line=line,
            row_bytes=float(lengths[self.rows].mean()) if self.rows else float(width),
            sample=[row.cells for row in top.body],
            header_line=self._numeric_header(),
            remarks=[fact for fact, holds in facts.items() if holds] + remarks,
        )

    def _numeric_header(self) -> bytes:
        """Nothing among small integers, where a row such as 0,1,2,3 can be data as well."""
        found, header, body = self.lines.found, self.header, self.top.body
        if not (header and header.numbers and body):
            return b""
        if all(cell.isdecimal() and len(cell) < 3 for cell in body[-1].cells[1:]):
            return b""
        return self.text[found.start(header.record) : found.stops[header.record]].strip()

    def _names(self, width: int) -> list[str]:
        if self.header is None:
            return [f"V{j + 1}" for j in range(width)]
        found, record, dialect = self.lines.found, self.header.record, self.lines.dialect
        alone = records.interpreted(
            records.scan(self.text[found.start(record) : found.stops[record]], dialect), dialect
        )
        names = [name.strip() for name in alone.text().to_pylist()[-self.header.count :]]
        names[0] = names[0].removeprefix("# ")
        return ([""] * self.top.row_names + names)[:width]


def _best_guess(text: bytes, name: str, reading: Reading, expected: Collection[str]) -> _Guess | None:
    best = None
    for guess in _guesses(text, name, reading, expected):
        best = guess if best is None or guess.beats(best) else best
        if best.merit == (True, True, 0) and best.header is not None:
            break
    return best


def _guesses(text: bytes, name: str, reading: Reading, expected: Collection[str]) -> Iterator[_Guess]:
    possible = [mark for mark in DELIMITERS if mark != reading.decimal or b'"' in text]
    delimiters = [mark for mark in possible if mark.encode() in text] or possible[-1:]
    if b" " in text or b"\t" in text:
        delimiters.append(WHITESPACE)
    if len(text) > MOST_COLUMNS:  # refuse before the cells take up memory
        line = text[: int(records.line_ends(text).argmax())]
        if b'"' not in line:
            check_width(name, max(line.count(mark.encode()) for mark in DELIMITERS) + 1)
    for delimiter in [reading.delimiter] if reading.delimiter else delimiters:
        dialect = Dialect(delimiter)
        found = records.scan(text, dialect)
        if _is_spaced(found):
            dialect = replace(dialect, spaced=True)
            found = records.scan(text, dialect)
        if lines := _Lines(found, dialect, Notation(None, reading.na)):
            yield _Guess(lines, find_top(lines, reading, expected), text)


def _is_spaced(found: records.Records) -> bool:
    """Whether a space follows every delimiter that has anything after it."""
    cells = found.cells
    inner = cells.ends > cells.starts
    inner[found.firsts[found.counts > 0]] = False
    starts = cells.starts[inner]
    spaces = (cells.codes[starts] == records.SPACE) | (
        (cells.codes[starts] == records.QUOTE) & (cells.codes[starts - 1] == records.SPACE)
    )
    return len(starts) > 0 and spaces.mean() > 0.9
