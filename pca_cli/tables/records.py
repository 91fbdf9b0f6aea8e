"""Where the records and fields of delimited text begin and end.

pandas pads short rows and cannot name a line, so the separators are counted here first. In a plain
block, one that is quoted as RFC 4180 has it or not at all, that count already gives every cell.
In any other, pandas reads the quoted cells.
"""

import io
import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pca_cli.tables import arrays
from pca_cli.tables.cells import Cells
from pca_cli.tables.reading import WHITESPACE

LF, CR, SPACE, TAB, QUOTE = b'\n\r \t"'
_QUOTED = re.compile(rb'"(?:[^"]++|"")*+"')
_Split = tuple[Cells, np.ndarray, np.ndarray]  # the cells, and each record's count of them and stop


@dataclass(frozen=True)
class Dialect:
    delimiter: str  # one character, or WHITESPACE
    spaced: bool = False  # a space after the delimiter belongs to it

    @property
    def separators(self) -> bytes:
        return b" \t" if self.delimiter == WHITESPACE else self.delimiter.encode()


@dataclass(frozen=True)
class Records:
    """The whole records at the start of some text."""

    cells: Cells  # of all records, in one run
    counts: np.ndarray  # of fields in each record
    stops: np.ndarray  # the position after each record
    lines: np.ndarray  # the number of line ends before each record
    plain: bool  # if not, the cells still have their quotes

    @cached_property
    def firsts(self) -> np.ndarray:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def filled(self) -> np.ndarray:
        """Each record's fields up to the last that holds anything: 0 for a blank or separator-only row."""
        cells = self.cells.trimmed()
        held = np.concatenate([[-1], np.flatnonzero(cells.ends > cells.starts)])
        last = held[np.searchsorted(held, self.firsts + self.counts) - 1]
        return np.maximum(last + 1 - self.firsts, 0)

    @cached_property
    def blank(self) -> np.ndarray:
        if self.counts.all():  # most blocks are settled by their first column
            leading = self.cells[self.firsts]
            if (leading.ends > leading.starts).all() and not (leading.first_bytes() == SPACE).any():
                return np.zeros(len(self.counts), bool)
        return self.filled == 0

    def start(self, record: int) -> int:
        return int(self.stops[record - 1]) if record else 0


def line_ends(data: bytes) -> np.ndarray:
    """A mask of the bytes that end a line: LF, and CR if no LF follows."""
    codes = np.frombuffer(data, np.uint8)
    ends = codes == LF
    if CR in data:
        ends[:-1] |= (codes[:-1] == CR) & ~ends[1:]
        ends[-1] |= codes[-1] == CR
    return ends


def count_lines(data: bytes) -> int:
    return int(np.count_nonzero(line_ends(data)))


def whole_length(data: bytes, dialect: Dialect | None) -> int:
    """The length of the whole records, or with no dialect the whole lines, that `data` begins with."""

    def after_last_line(stop: int) -> int:
        end = data.rfind(b"\n", 0, stop) + 1
        return max(end, data.rfind(b"\r", end, min(stop, len(data) - 1)) + 1)  # an LF may follow a final CR

    end = after_last_line(len(data))
    if dialect is None or (last := data.rfind(b'"', 0, end)) < 0:
        return end
    # A quote straight after text opens nothing: it closes a field or is part of one.
    if last == 0 or data[last - 1] in dialect.separators + b' "\r\n':
        quotes, _ = _quotes(data, dialect)
        while (before := int(np.searchsorted(quotes, end))) % 2:
            end = after_last_line(int(quotes[before - 1]))
    return end


def scan(data: bytes, dialect: Dialect) -> Records:
    codes, breaks = np.frombuffer(data, np.uint8), line_ends(data)
    separators = breaks | (codes == dialect.separators[0])
    if dialect.delimiter == WHITESPACE:
        separators |= (codes == TAB) | (codes == CR)
    split = _split_at_runs if dialect.delimiter == WHITESPACE else _split_at_each
    count = int(np.count_nonzero(codes == QUOTE)) if QUOTE in data else 0
    if not count or count > len(data) / 10:  # so many quotes most likely just wrap every cell
        cells, counts, stops = split(data, separators, breaks, dialect)
        if not count or 2 * _unwrap(cells) == count:
            return Records(cells, counts, stops, np.arange(len(stops)), plain=True)

    quotes, plain = _quotes(data, dialect)
    stretches = np.diff(quotes, prepend=0, append=len(data))
    separators &= np.repeat(np.arange(len(stretches)) & 1 == 0, stretches)
    cells, counts, stops = split(data, separators, breaks, dialect)
    lines = np.arange(len(stops))
    if np.count_nonzero(breaks) > len(stops):
        lines = np.searchsorted(np.flatnonzero(breaks), np.concatenate([[0], stops]))[:-1]
    cells = replace(cells, escaped=2 * _unwrap(cells) < count) if plain else _from_opening_quotes(cells, quotes)
    return Records(cells, counts, stops, lines, plain)


def interpreted(found: Records, dialect: Dialect) -> Cells:
    """The cells with their quoting undone."""
    cells = found.cells
    if found.plain or not len(quoted := np.flatnonzero(cells.first_bytes() == QUOTE)):
        return cells
    texts = _through_pandas(cells[quoted].text(), dialect)
    # No cell grows by losing its quotes, so each goes back where it was.
    lengths, starts = arrays.to_numpy(pc.binary_length(texts), np.int32), cells.starts[quoted]
    places = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
    codes = cells.codes.copy()
    codes[places] = np.frombuffer(arrays.joined(texts), np.uint8)
    cells = Cells(codes.tobytes(), cells.spans.copy())
    cells.ends[quoted] = starts + lengths
    return cells


def _through_pandas(raw: pa.Array, dialect: Dialect) -> pa.Array:
    """As one column, since pandas pays for each column of each block."""
    import pandas as pd

    column = pd.read_csv(
        io.BytesIO(b"cell\n" + arrays.as_lines(raw)),
        sep=chr(dialect.separators[0]),
        lineterminator="\n",
        dtype=str,
        na_filter=False,
        skip_blank_lines=False,
    )["cell"]
    return arrays.strings(column.tolist())


def _split_at_each(data: bytes, separators: np.ndarray, breaks: np.ndarray, dialect: Dialect) -> _Split:
    ends = np.flatnonzero(separators)
    lasts = np.flatnonzero(breaks.take(ends))
    ends = ends[: lasts[-1] + 1 if len(lasts) else 0]
    spans = ends << 32
    ends += 1
    spans[1:] += ends[:-1]
    cells, stops = Cells(data, spans), ends[lasts]
    if CR in data:
        cells.ends[lasts] -= (cells.codes[stops - 2] == CR) & (cells.ends[lasts] > cells.starts[lasts])
    if dialect.spaced:
        spans += (cells.first_bytes() == SPACE) & (cells.codes[cells.starts - 1] == dialect.separators[0])
    return cells, np.diff(lasts, prepend=-1), stops


def _split_at_runs(data: bytes, separators: np.ndarray, breaks: np.ndarray, dialect: Dialect) -> _Split:
    stops = np.flatnonzero(breaks & separators) + 1
    edges = np.flatnonzero(np.diff(separators[: stops[-1] if len(stops) else 0], prepend=True))
    counts = np.diff(np.searchsorted(edges, stops), prepend=0) // 2
    return Cells(data, edges.astype(np.int32).view(np.int64)), counts, stops


def _quotes(data: bytes, dialect: Dialect) -> tuple[np.ndarray, bool]:
    """The positions of opening and closing quotes in turn, and whether every quote is one of them."""
    codes = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(codes == QUOTE)
    opening, closing = quotes[::2], quotes[1::2]
    edges = dialect.separators + b"\r\n"
    allowed = np.zeros(256, bool)
    allowed[list(edges + b'"')] = True
    begins_well = allowed.take(codes.take(opening - 1)) | (opening == 0)
    if dialect.spaced:
        begins_well |= (codes[opening - 1] == SPACE) & (codes.take(opening - 2, mode="clip") == edges[0])
    if begins_well.all() and allowed.take(codes.take(closing + 1, mode="clip")).all():
        return quotes, True

    # A quote opens a field only at its start; elsewhere it is an inch mark or the like.
    found, at = [], 0
    while (at := data.find(b'"', at)) >= 0:
        before = at - 1
        while before >= 0 and data[before] == SPACE and SPACE not in edges:
            before -= 1
        if before >= 0 and data[before] not in edges:
            at += 1
            continue
        found.append(at)
        match = _QUOTED.match(data, at)
        # A stray quote would swallow the rows up to the next one, which gives it away by not ending a field.
        if not match or (data[match.end() : match.end() + 1] not in edges + b" " and count_lines(match[0])):
            break
        at = match.end()
        found.append(at - 1)
    return np.array(found, int), False


def _unwrap(cells: Cells) -> int:
    """Move the bounds of the cells that are in quotes to within them, and count those."""
    wrapped = (cells.first_bytes() == QUOTE) & (cells.last_bytes() == QUOTE) & (cells.ends > cells.starts + 1)
    np.add(cells.spans, wrapped * (1 - (1 << 32)), out=cells.spans)
    return int(np.count_nonzero(wrapped))


def _from_opening_quotes(cells: Cells, quotes: np.ndarray) -> Cells:
    """Drop the padding before each opening quote, which would make it part of the text."""
    holders = np.searchsorted(cells.ends, quotes[::2])
    whole = holders < len(cells)
    cells.starts[holders[whole]] = quotes[::2][whole]
    return cells
