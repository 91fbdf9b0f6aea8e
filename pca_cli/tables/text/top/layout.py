"""How a text file is laid out: the reading of its top that gives the most consistent table of numbers."""

import codecs
import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from pca_cli.core.errors import PcaError, counted
from pca_cli.tables.reading import WHITESPACE, Reading
from pca_cli.tables.stream import Stream
from pca_cli.tables.table import MOST_COLUMNS, Context, check_width, distinct
from pca_cli.tables.text.chunks import LONGEST_ROW, check_text, too_long, unclosed
from pca_cli.tables.text.records import Dialect, whole_lines
from pca_cli.tables.text.top.header import BODY_ROWS, Top, find_top
from pca_cli.tables.text.top.lines import read_lines

DELIMITERS = ("\t", ";", "|", ",")  # the rarer in text, the earlier
TOP_LINES, FEW_LINES = 1000, 48  # the few will do where they show the names that are expected


@dataclass(frozen=True, eq=False)
class Layout:
    dialect: Dialect
    columns: list[str]
    header_rows: int  # 0 if it has none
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
            best = _best_guess(top, name, reading, context, FEW_LINES) if context.expected else None
            if not (best and best.is_settled and best.meets(context)):
                best = _best_guess(top, name, reading, context, TOP_LINES)
            if best and (last_chance or best.is_sure or (idle and best.meets(context))):
                return best.layout(name, top, start, len(skipped), reading)
            if last_chance and top.strip(b" \t\r\n,;|"):
                raise unclosed(f"{name}, near its top")
            if last_chance:
                raise PcaError(f"{name} is empty{' below the skipped lines' if skipped else ''}.")
        size = size if idle else min(size * 4, start + 2 * LONGEST_ROW + 1)


@dataclass(frozen=True, eq=False)
class _Guess:
    """The top of the file, read with one delimiter."""

    delimiter: str
    text: list[bytes]  # its physical lines, as far as they were read
    top: Top
    is_sure: bool  # more lines would not change it

    @cached_property
    def merit(self) -> tuple[bool, bool, int]:
        """Several columns, numbers in them, and the fewest lines left unexplained."""
        top, (width, most) = self.top, self.top.widths
        misfits = sum(not width <= row.count <= most for row in top.rows if row.filled)
        return width > 1 and bool(top.body), width > 1, -misfits - sum(not title.comment for title in top.titles)

    @property
    def is_plain(self) -> bool:
        return self.merit == (True, True, 0) and bool(self.top.header)

    @property
    def is_settled(self) -> bool:
        """Later rows could still fill a column that has no name."""
        return self.is_plain and len(self.top.rows) > BODY_ROWS and len(set(self.top.widths)) == 1

    @property
    def texts(self) -> float:
        return sum(line.kinds.count("t") for line in self.top.body) / max(len(self.top.body), 1)

    def beats(self, other: "_Guess") -> bool:
        """A tie goes to the earlier delimiter, unless spaces turn more of the cells into numbers."""
        if self.merit == other.merit:
            return self.delimiter == WHITESPACE and self.texts < other.texts
        return self.merit > other.merit

    def meets(self, context: Context) -> bool:
        """Whether it has a row of data under the names that are expected, so that a pipe need show no more."""
        names = {name.casefold() for name in distinct(self.top.names)[0]}
        return bool(self.top.body) and names >= {name.casefold() for name in context.expected}

    def layout(self, name: str, text: bytes, start: int, skipped: int, reading: Reading) -> Layout:
        top, header, (width, most) = self.top, self.top.header, self.top.widths
        check_width(name, width)
        first = top.rows[0].span.start if top.rows else len(self.text)
        if header and not any(line.strip(b' \t\r\n,;|"') for line in self.text[header[-1].span.stop : first]):
            first = header[-1].span.stop  # in a file of scores, a row of separators is a row
        place, further = f"{name}, line {skipped + first + 1}", f"--header-rows {len(header) + 1}"
        if top.doubt == "header":
            raise PcaError(f"{place} could be a header or a row of data.", "Say which with --header or --no-header.")
        if top.doubt == "further":
            raise PcaError(
                f"{place} could be a further row of the header, or a row of data.",
                f"Say which with {further} or --header-rows {len(header)}",
            )
        columns, remarks = distinct(top.names)
        facts = {
            "no header": not header,
            f"{counted(len(top.titles), 'line')} above the table skipped": top.titles,
            "the numbers in the first row are column names": header and header[0].mostly_numbers,
            "the header is one name short, so column 1 holds row names": header and header[0].placed and not columns[0],
            f"the header has {len(header)} rows": len(header) > 1,
        }
        above, read = (sum(map(len, lines)) for lines in (self.text[:first], self.text[first:]))
        return Layout(
            dialect=_spacing(text[above : above + (1 << 16)], Dialect(self.delimiter, True, reading.quote_mark)),
            columns=columns,
            header_rows=len(header),
            trusted=reading.quote is not None,
            fields=min(max(top.body[0].count if top.body else width, width), most),
            spare=most - width,
            start=start + above,
            line=skipped + first + 1,
            row_bytes=read / len(top.rows) if top.rows else width,
            sample=[row.cells for row in top.body],
            header_line=_numeric_header(top),
            doubts=[f"{place} is unlike the rows below; if it is no data, use {further}"] * (top.doubt == "apart"),
            remarks=[fact for fact, holds in facts.items() if holds] + remarks,
        )


def _best_guess(text: bytes, name: str, reading: Reading, context: Context, most: int) -> _Guess | None:
    possible = [mark for mark in DELIMITERS if mark != reading.decimal or b'"' in text]
    delimiters = [mark for mark in possible if mark.encode() in text] or possible[-1:]
    if b" " in text or b"\t" in text:
        delimiters.append(WHITESPACE)
    if len(text) > MOST_COLUMNS and b'"' not in (line := re.split(rb"[\r\n]", text, maxsplit=1)[0]):
        check_width(name, max(line.count(mark.encode()) for mark in DELIMITERS) + 1)  # before the cells take up memory
    best = None
    for delimiter in [reading.delimiter] if reading.delimiter else delimiters:
        whole = text[: Dialect(delimiter, True, reading.quote_mark).whole_length(text)].splitlines(keepends=True)
        if lines := list(islice(read_lines(whole, delimiter, reading), most)):
            top = find_top(lines, reading, context.expected)
            guess = _Guess(delimiter, whole[: lines[-1].span.stop], top, len(top.body) > 3 or len(lines) == TOP_LINES)
            best = guess if best is None or guess.beats(best) else best
            if best.is_plain:
                break
    return best


def _numeric_header(top: Top) -> bytes:
    """Nothing among small integers, where a row such as 0,1,2,3 can be data as well."""
    if not (top.header and top.body and (header := top.header[0]).numbers):
        return b""
    if all(cell.isdecimal() and len(cell) < 3 for cell in top.body[-1].cells[1:]):
        return b""
    labelled = header.kinds[0] == "t" and header.numbers > 3 and not header.quoted  # the next may have another label
    return header.text.strip().removeprefix(header.cells[0].encode() * labelled)


def _spacing(body: bytes, spaced: Dialect) -> Dialect:
    """Spaced if a space follows nearly every delimiter that has anything after it, or any comes before a quote."""
    if spaced.delimiter in (WHITESPACE, " ") or not (spaced.separators + b" " in body or b" " + spaced.quote in body):
        return replace(spaced, spaced=False)
    bare = spaced.masked(body)
    followed = spaced.pattern(rb"(?<![^E])(?<![\r\n])(?<!\A)([^E])").findall(bare)
    padded = bool(spaced.quote and spaced.pattern(rb"(?<![^E]) +Q").search(bare))
    return replace(spaced, spaced=padded or followed.count(b" ") > 0.9 * len(followed))
