"""How a text file is laid out: the reading of its top that gives the most consistent table of numbers."""

import codecs
import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

from pca_cli.core.coding import unnamed
from pca_cli.core.errors import PcaError, counted
from pca_cli.tables.reading import WHITESPACE, Reading
from pca_cli.tables.stream import Stream
from pca_cli.tables.table import MOST_COLUMNS, Context, check_width, distinct
from pca_cli.tables.text.chunks import LONGEST_ROW, check_text, too_long, unclosed
from pca_cli.tables.text.records import Dialect, whole_lines
from pca_cli.tables.text.top.header import Top, find_top
from pca_cli.tables.text.top.header_rows import joined_names
from pca_cli.tables.text.top.lines import Line
from pca_cli.tables.text.values.numbers import Notation

DELIMITERS = ("\t", ";", "|", ",")  # the rarer in text, the earlier
TOP_LINES = 1000

csv.field_size_limit(max(csv.field_size_limit(), 2 * LONGEST_ROW + 2))


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    columns: list[str]
    headerless: bool
    header_rows: int
    trusted: bool  # the user has named the quote
    fields: int  # of an ordinary row
    spare: int  # how many trailing separators a row may have
    start: int  # the byte at which the data begins
    line: int  # and its line number
    row_bytes: float
    sample: list[list[str]]  # the first cells of the first rows
    header_line: bytes  # if it is all numbers, which would pass for data should it come again
    remarks: list[str]
    doubts: list[str]


def find_layout(stream: Stream, name: str, reading: Reading, context: Context) -> Layout:
    size = 1 << 16
    while True:
        data = stream.peek(size, context.live)
        ended, idle = (len(data) < size and stream.ended is state for state in (True, False))
        start = len(codecs.BOM_UTF8) * data.startswith(codecs.BOM_UTF8)
        text = data + b"\n" if ended else data[: whole_lines(data, len(data))]
        lines = text[start:].splitlines(keepends=True)
        skipped, lines = lines[: reading.skip], lines[reading.skip :]
        start += sum(map(len, skipped))
        last_chance = ended or size > start + 2 * LONGEST_ROW
        if len(data) - len(text) > LONGEST_ROW or max(map(len, lines), default=0) > LONGEST_ROW:
            short = next((i for i, line in enumerate(lines) if len(line) > LONGEST_ROW), len(lines))
            raise too_long(f"{name}, line {len(skipped) + short + 1}")
        if last_chance or idle or len(lines) > 5:
            top = text[start:]
            check_text(top, name, len(skipped) + 1, reading)
            best = _best_guess(top, name, reading, context)
            if best and (
                last_chance or len(best.top.body) > 3 or len(best.lines) == TOP_LINES or (idle and best.meets(context))
            ):
                return best.layout(name, start, len(skipped), reading)
            if last_chance and top.strip(b" \t\r\n,;|"):
                raise unclosed(f"{name}, near its top")
            if last_chance:
                raise PcaError(f"{name} is empty{' below the skipped lines' if skipped else ''}.")
        size = size if idle else min(size * 4, start + 2 * LONGEST_ROW + 1)


@dataclass(frozen=True)
class _Guess:
    """The top of the file, read with one delimiter."""

    delimiter: str
    text: list[bytes]  # its physical lines
    lines: list[Line]
    top: Top

    @cached_property
    def header(self) -> Line | None:
        return None if self.top.header is None else self.lines[self.top.header]

    @cached_property
    def rows(self) -> list[Line]:
        return self.lines[self.top.first :]

    @cached_property
    def titles(self) -> list[Line]:
        return self.lines[: self.top.first if self.top.header is None else self.top.header]

    @cached_property
    def widths(self) -> tuple[int, int]:
        """The columns of the table, and the most fields that a row may have with trailing separators."""
        header, body, row_names = self.header, self.top.body, self.top.row_names
        if header is None or body:
            count = (body or self.rows)[0].count
            filled = max((row.filled for row in self.rows if row.count == count), default=1)
            if header is None:
                return filled, count
            if header.count + row_names >= min(filled, body[0].filled):
                return max(
                    len(_trimmed(joined_names([header, *self.top.more]))) + row_names,
                    min(filled, header.count + row_names),
                ), max(count, header.count)
        return header.filled + row_names * (not body), header.count + row_names * (not body)

    @cached_property
    def merit(self) -> tuple[bool, bool, int]:
        """Several columns, numbers in them, and the fewest lines left unexplained."""
        width, most = self.widths
        misfits = sum(not width <= row.count <= most for row in self.rows) + sum(not t.comment for t in self.titles)
        return width > 1 and bool(self.top.body), width > 1, -misfits

    @property
    def texts(self) -> float:
        return sum(line.kinds.count("t") for line in self.top.body) / max(len(self.top.body), 1)

    @property
    def names(self) -> list[str]:
        if self.header is None:
            return unnamed(self.widths[0])
        names = ([""] * self.top.row_names + joined_names([self.header, *self.top.more]))[: self.widths[0]]
        above = self.titles[-1] if self.titles else None
        if above is None or above.comment or above.record + 1 < self.header.record or above.count != self.header.count:
            return names
        merged = 2 * above.filled > len(names) or (above.filled > 1 and not above.numbers)  # with the cells below
        return [name or cell.strip() * merged for name, cell in zip(names, [*above.fields, ""], strict=False)]

    def beats(self, other: "_Guess") -> bool:
        """A tie goes to the earlier delimiter, unless spaces turn more of the cells into numbers."""
        if self.merit == other.merit:
            return self.delimiter == WHITESPACE and self.texts < other.texts
        return self.merit > other.merit

    def meets(self, context: Context) -> bool:
        """Whether it has a row of data under the names that are expected, so that a pipe need show no more."""
        names = {name.casefold() for name in distinct(self.names)[0]}
        return bool(self.top.body and self.rows) and names >= {name.casefold() for name in context.expected}

    def layout(self, name: str, start: int, skipped: int, reading: Reading) -> Layout:
        top, header, (width, most) = self.top, self.header, self.widths
        check_width(name, width)
        first = self.rows[0].span.start if self.rows else self.lines[-1].span.stop
        if header is not None and top.first == (top.header or 0) + 1 + len(top.more):
            first = [header, *top.more][-1].span.stop
        if top.doubtful:
            raise PcaError(
                f"{name}, line {skipped + first + 1} could be a header or a row of data.",
                "Say which with --header or --no-header.",
            )
        if top.odd == "names":
            rows = 1 + len(top.more)
            raise PcaError(
                f"{name}, line {skipped + first + 1} could be a further row of the header, or a row of data.",
                f"Say which with --header-rows {rows + 1} or --header-rows {rows}",
            )
        columns, remarks = distinct(self.names)
        facts = {
            "no header": header is None,
            f"{counted(len(self.titles), 'line')} above the table skipped": self.titles,
            "the numbers in the first row are column names": header and header.numbers > header.kinds.count("t"),
            "the header is one name short, so column 1 holds row names": top.row_names,
            f"the header has {len(top.more) + 1} rows": top.more,
        }
        body = b"".join(self.text[first : self.lines[-1].span.stop])
        return Layout(
            dialect=_spacing(body[: 1 << 16], Dialect(self.delimiter, True, reading.quote_mark)),
            columns=columns,
            headerless=header is None,
            header_rows=1 + len(top.more),
            trusted=reading.quote is not None,
            fields=min(max(top.body[0].count if top.body else width, width), most),
            spare=most - width,
            start=start + sum(map(len, self.text[:first])),
            line=skipped + first + 1,
            row_bytes=len(body) / len(self.rows) if self.rows else width,
            sample=[row.cells for row in top.body],
            header_line=self._numeric_header(),
            doubts=[
                f"{name}, line {skipped + first + 1} is unlike the rows below; "
                f"if it is no data, use --header-rows {len(top.more) + 2}"
            ]
            * (top.odd == "apart"),
            remarks=[fact for fact, holds in facts.items() if holds] + remarks,
        )

    def _numeric_header(self) -> bytes:
        """Nothing among small integers, where a row such as 0,1,2,3 can be data as well."""
        header, body = self.header, self.top.body
        if not (header and header.numbers and body) or all(c.isdecimal() and len(c) < 3 for c in body[-1].cells[1:]):
            return b""
        line = b"".join(self.text[header.span.start : header.span.stop]).strip()
        labelled = header.kinds[0] == "t" and header.numbers > 3 and not header.quoted
        return line.removeprefix(header.cells[0].encode()) if labelled else line  # the next may have another label


def _best_guess(text: bytes, name: str, reading: Reading, context: Context) -> _Guess | None:
    possible = [mark for mark in DELIMITERS if mark != reading.decimal or b'"' in text]
    delimiters = [mark for mark in possible if mark.encode() in text] or possible[-1:]
    if b" " in text or b"\t" in text:
        delimiters.append(WHITESPACE)
    if len(text) > MOST_COLUMNS and b'"' not in (line := re.split(rb"[\r\n]", text, maxsplit=1)[0]):
        check_width(name, max(line.count(mark.encode()) for mark in DELIMITERS) + 1)  # before the cells take up memory
    best = None
    for delimiter in [reading.delimiter] if reading.delimiter else delimiters:
        whole = text[: Dialect(delimiter, True, reading.quote_mark).whole_length(text)].splitlines(keepends=True)
        if lines := list(islice(_lines(whole, delimiter, reading), TOP_LINES)):
            guess = _Guess(delimiter, whole, lines, find_top(lines, reading, context.expected))
            best = guess if best is None or guess.beats(best) else best
            if best.merit == (True, True, 0) and best.header is not None:
                break
    return best


def _lines(text: list[bytes], delimiter: str, reading: Reading) -> Iterator[Line]:
    """The records that are not blank. The standard library reads them, as it minds no row's length."""
    decoded = (line.decode() for line in text)
    if aligned := delimiter == WHITESPACE:
        decoded = (line.replace("\t", " ").strip(" \r\n") + "\n" for line in decoded)
    quote, notation, start = reading.quote_mark.decode() or None, Notation(None, reading.na), 0
    quoting: Any = csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE
    separator = " " if aligned else delimiter
    reader = csv.reader(
        decoded, delimiter=separator, skipinitialspace=delimiter != " ", quotechar=quote, quoting=quoting
    )
    for record, fields in enumerate(reader):
        if any(map(str.strip, fields)):
            marked = fields[0].startswith(("# ", "!Series_", "!Sample_", "!series_")) or (aligned and fields[0] == "#")
            fields = fields[1:] if marked and fields[0] == "#" and len(fields) > 1 else fields
            fields[0] = fields[0].removeprefix("# ")
            yield Line(record, range(start, reader.line_num), fields, text[start].startswith(b'"'), marked, notation)
        start = reader.line_num


def _trimmed(names: list[str]) -> list[str]:
    return names[: max((j + 1 for j, name in enumerate(names) if name), default=0)]


def _spacing(body: bytes, spaced: Dialect) -> Dialect:
    """Spaced if a space follows nearly every delimiter that has anything after it, or any comes before a quote."""
    if spaced.delimiter in (WHITESPACE, " ") or b" " not in body:
        return replace(spaced, spaced=False)
    bare = spaced.masked(body)
    followed = spaced.pattern(rb"(?<![^E])(?<![\r\n])(?<!\A)([^E])").findall(bare)
    padded = bool(spaced.quote and spaced.pattern(rb"(?<![^E]) +Q").search(bare))
    return replace(spaced, spaced=padded or followed.count(b" ") > 0.9 * len(followed))
