"""Where the records of delimited text end, and how many fields they have.

The readers pad short rows, swallow what follows an unclosed quote and cannot name a line, so this is counted beside
them: quickly to cut a stream, and record by record only where a chunk is not plain.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pca_cli.tables.reading import WHITESPACE

LF, CR, QUOTE = b'\n\r"'


@dataclass(frozen=True)
class Dialect:
    delimiter: str  # one character, or WHITESPACE
    spaced: bool = False  # spaces after the delimiter belong to it

    @property
    def separators(self) -> bytes:
        return b" \t" if self.delimiter == WHITESPACE else self.delimiter.encode()

    @cached_property
    def _edges(self) -> bytes:
        return re.escape(self.separators) + rb"\r\n"

    @cached_property
    def _quoted(self) -> re.Pattern[bytes]:
        """A quote opens a field only at its start; elsewhere it is an inch mark or the like. It may not close."""
        opening = rb'(?<![^%s])( *)"' if self.spaced else rb'"(?<![^%s]")()'
        return re.compile(opening % self._edges + rb'((?:[^"]++|"")*+)("?)')

    def masked(self, data: bytes) -> bytes:
        """With an x for every byte within quotes."""
        return self._quoted.sub(lambda m: b'%s"%s%s' % (m[1], b"x" * len(m[2]), m[3]), data) if QUOTE in data else data

    def whole_length(self, data: bytes) -> int:
        """The length of the whole records that `data` begins with."""
        end = whole_lines(data, len(data))
        while data.find(b'"', 0, end) >= 0:
            # A lone quote straight after text closes a field or is part of one, so all before it can be passed over.
            sure = re.compile(rb'(?s).*[^%s "]"(?!")' % self._edges).match(data, 0, data.rfind(b'"', 0, end) + 1)
            fields = self._quoted.finditer(data, sure.end() if sure else 0, end)
            if (unclosed := next((field for field in fields if not field[3]), None)) is None:
                break
            end = whole_lines(data, unclosed.start())
        return end

    def count(self, record: bytes) -> int:
        """The fields of a record that has been masked."""
        return len(record.split()) if self.delimiter == WHITESPACE else record.count(self.separators) + 1

    def trimmed(self, record: bytes) -> bytes:
        """A masked record without the empty fields at its end, so nothing if it is blank."""
        return record.rstrip(self.separators + b' \t"\r\n') if record.strip(self.separators + b' \t"\r\n') else b""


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
