"""The top lines of a text file, split with one delimiter."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pca_cli.tables.reading import WHITESPACE, Reading
from pca_cli.tables.text.chunks import LONGEST_ROW
from pca_cli.tables.text.records import ORNAMENT
from pca_cli.tables.text.values.numbers import Notation

TOP_CELLS = 128
_RULE = re.compile(rb"(?=[-=+|:,;\s]*+\Z).*(---|===)")

csv.field_size_limit(max(csv.field_size_limit(), 2 * LONGEST_ROW + 2))


@dataclass(frozen=True, eq=False)
class Line:
    """A record that is not blank, and the lines of the file that it spans. A rule has one empty field."""

    record: int
    span: range
    text: bytes
    fields: list[str]
    marked: bool  # it began with "# "
    notation: Notation
    placed: bool = False  # its fields were moved to the columns that they stand for

    @property
    def count(self) -> int:
        return len(self.fields)

    @property
    def quoted(self) -> bool:
        return self.text.startswith(b'"')

    @cached_property
    def filled(self) -> int:
        """The fields up to the last that holds anything."""
        return next((j for j in range(self.count, 0, -1) if self.fields[j - 1].strip()), 0)

    @cached_property
    def cells(self) -> list[str]:
        """The first fields, which are enough to judge it by."""
        return [field[:500].strip() for field in self.fields[:TOP_CELLS]]

    @cached_property
    def kinds(self) -> str:
        """n, t or - for each of the `cells`."""
        return "".join(map(self.notation.kind, self.cells))

    @cached_property
    def comment(self) -> bool:
        hashed = self.cells[0].startswith("#") and self.kinds[0] == "t" and "n" not in self.kinds
        return self.marked or hashed or not self.filled

    @property
    def numbers(self) -> int:
        return 0 if self.comment else self.kinds.count("n")

    @property
    def mostly_numbers(self) -> bool:
        return self.numbers > self.kinds.count("t")

    def follows(self, other: "Line") -> bool:
        """With no blank line between."""
        return self.record == other.record + 1


def read_lines(text: list[bytes], delimiter: str, reading: Reading) -> Iterator[Line]:
    """The standard library reads them, as it minds no row's length."""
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
            raw = b"".join(text[start : reader.line_num])
            ruled = _RULE.match(raw) or ORNAMENT.fullmatch(raw.strip())
            yield Line(record, range(start, reader.line_num), raw, [""] if ruled else fields, marked, notation)
        start = reader.line_num
