"""Where the records of delimited text end, and how many fields they have.

The readers pad short rows, swallow what follows an unclosed quote and cannot name a line, so this is counted beside
them: quickly to cut a stream, and record by record only where a chunk is not plain.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pca_cli.tables.reading import WHITESPACE

LF, CR = b"\n\r"
# What programs print around a table: a border, a count of the rows, GEO's last line, and DOS's end of file.
ORNAMENT = re.compile(
    rb"(?=[-+|]*--\+)[-+|]++|===[= ]*|\(\d+ rows?( affected)?\)|\d+ rows? in set \(.*\)|!series_matrix_table_end|\x1a"
)


@dataclass(frozen=True, eq=False)
class Dialect:
    delimiter: str  # one character, or WHITESPACE
    spaced: bool = False  # spaces after the delimiter belong to it
    quote: bytes = b'"'  # or nothing

    @property
    def separators(self) -> bytes:
        return b" \t" if self.delimiter == WHITESPACE else self.delimiter.encode()

    def has_quotes(self, data: bytes, stop: int | None = None) -> bool:
        return bool(self.quote) and data.find(self.quote, 0, stop) >= 0

    def pattern(self, text: bytes) -> re.Pattern[bytes]:
        """With Q for the quote, and E in a class for what ends a field."""
        parts = {b"Q": re.escape(self.quote), b"E": re.escape(self.separators) + rb"\r\n"}
        return re.compile(re.sub(rb"[QE]", lambda letter: parts[letter[0]], text))

    @cached_property
    def _quoted(self) -> re.Pattern[bytes]:
        """A quote opens a field only at its start; elsewhere it is an inch mark or the like. It may not close."""
        return self.pattern((rb"(?<![^E])( *Q)" if self.spaced else rb"(Q)(?<![^E]Q)") + rb"((?:[^Q]++|QQ)*+)(Q?)")

    def masked(self, data: bytes) -> bytes:
        """With an x for every byte within quotes."""
        return self._quoted.sub(lambda m: m[1] + b"x" * len(m[2]) + m[3], data) if self.has_quotes(data) else data

    def whole_length(self, data: bytes) -> int:
        """The length of the whole records that `data` begins with."""
        end = whole_lines(data, len(data))
        while self.has_quotes(data, end):
            # A lone quote straight after text closes a field or is part of one, so all before it can be passed over.
            sure = self.pattern(rb"(?s).*[^E Q]Q(?!Q)").match(data, 0, data.rfind(self.quote, 0, end) + 1)
            fields = self._quoted.finditer(data, sure.end() if sure else 0, end)
            if (unclosed := next((field for field in fields if not field[3]), None)) is None:
                break
            end = whole_lines(data, unclosed.start())
        return end

    def count(self, record: bytes) -> int:
        """The fields of a record that has been masked."""
        return len(record.split()) if self.delimiter == WHITESPACE else record.count(self.separators) + 1

    def trimmed(self, record: bytes) -> bytes:
        """A masked record without the empty fields at its end, so nothing if it is blank or an ornament."""
        record = record.rstrip(self.separators + self.quote + b" \t\r\n")
        return b"" if ORNAMENT.fullmatch(record) else record


def line_ends(data: bytes) -> np.ndarray:
    """The positions of the bytes that end a line: LF, and CR if no LF follows."""
    codes = np.frombuffer(data, np.uint8)
    ends = codes == LF
    if CR in data:
        ends[:-1] |= (codes[:-1] == CR) & ~ends[1:]
        ends[-1] |= codes[-1] == CR
    return np.flatnonzero(ends)


def count_lines(data: bytes) -> int:
    return len(line_ends(data))


def whole_lines(data: bytes, stop: int) -> int:
    """The position after the last line end before `stop`."""
    end = data.rfind(b"\n", 0, stop) + 1
    return max(end, data.rfind(b"\r", end, min(stop, len(data) - 1)) + 1)  # an LF may follow a final CR
