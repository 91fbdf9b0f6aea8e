"""The top lines of a text file, and what its rows of data look like."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from pca_cli.tables.text.top.numeric_names import are_names
from pca_cli.tables.text.values.numbers import Notation

TOP_CELLS = 128


@dataclass(frozen=True)
class Line:
    """A record that is not blank, and the lines of the file that it spans."""

    record: int
    span: range
    fields: list[str]
    quoted: bool  # its first field is
    marked: bool  # it began with "# "
    notation: Notation

    @property
    def count(self) -> int:
        return len(self.fields)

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
        return self.marked or (self.cells[0].startswith("#") and self.kinds[0] == "t" and "n" not in self.kinds)

    @property
    def numbers(self) -> int:
        return 0 if self.comment else self.kinds.count("n")


class Body:
    """What the rows of data look like."""

    def __init__(self, body: list[Line]) -> None:
        self.body, self.count = body, body[0].count
        self.filled = max(line.filled for line in body)
        columns = zip(*(line.kinds for line in body), strict=True)
        self.numeric = [j for j, kinds in enumerate(columns) if kinds.count("n") >= max(kinds.count("t"), 1)]

    def fits(self, line: Line) -> bool:
        """Whether it has the fields of a row, give or take trailing separators."""
        return line.filled <= self.count and line.count >= self.filled

    def lacks_a_name(self, line: Line) -> bool:
        """Whether it could be R's header, which has no name for the column of row names."""
        return line.count == self.count - 1 and not self.fits(line) and self._has_row_names

    @cached_property
    def _has_row_names(self) -> bool:
        """Otherwise every row simply has a field too many."""
        labels = [row.cells[0] for row in self.body]
        if len(set(labels)) < len(labels):
            return False
        if all(row.quoted for row in self.body) or (0 not in self.numeric and len(labels) > 1):
            return True
        if self.count < 3 or len(labels) < 3 or not all(map(str.isdecimal, labels)):
            return False
        return len(labels) > 9 or sorted(labels, key=int) == labels

    def over_numbers(self, line: Line) -> list[tuple[str, str]]:
        """The line's cells above the columns of numbers, each with its kind."""
        shift = self.lacks_a_name(line)
        return [
            (line.cells[j - shift], line.kinds[j - shift]) for j in self.numeric if 0 <= j - shift < len(line.cells)
        ]

    def is_text(self, line: Line) -> bool:
        kinds = [kind for _, kind in self.over_numbers(line)]
        texts = kinds.count("t")
        return (self.fits(line) or self.lacks_a_name(line)) and texts > 2 * kinds.count("n") and 3 * texts >= len(kinds)

    def names(self, line: Line) -> int:
        return len({cell for cell, _ in self.over_numbers(line) if cell})

    def is_sparse(self, line: Line, below: Line) -> bool:
        """Whether it may only name groups of the columns. Repeated names are a header, if data follows them."""
        cells = [cell for cell, _ in self.over_numbers(line) if cell]
        enough = len([j for j in self.numeric if j])
        return len(cells) < enough or (len(set(cells)) < enough and self.stands_apart(below))

    def label(self, line: Line) -> str | None:
        """Its first cell, if the rows are labelled."""
        return None if 0 in self.numeric else line.cells[0]

    def stands_apart(self, line: Line) -> bool:
        """Whether its label is unlike those of the rows: absent, a caption, or a word above codes or dates."""
        label, others = self.label(line), [row.cells[0] for row in self.body[-10:] if row.record > line.record][1:]
        if label is None or not others:
            return label is None
        if not label or label.endswith((":", "}")):
            return all(other and not other.endswith((":", "}")) for other in others)
        return not re.search("[0-9]", label) and all(re.search("[0-9]", other) for other in others)

    def is_header(self, line: Line, expected: Collection[str]) -> bool | None:
        """For a row with numbers in it. None if both readings are sensible."""
        cells = self.over_numbers(line)
        numbers = [cell for cell, kind in cells if kind == "n"]
        has_text = any(kind == "t" for _, kind in cells)
        if numbers and 2 * sum(cell in expected for cell in numbers) > len(numbers):
            return True
        if not has_text and any(f"V{j + 1}" in expected for j in self.numeric):
            return False
        rest = [row for row in self.body if row is not line]
        if not line.cells[0] and self.names(line) == len(numbers) and rest and all(row.cells[0] for row in rest):
            labels = [row.cells[0] for row in rest]
            if 0 not in self.numeric or labels == [str(i) for i in range(len(labels))]:
                return True  # the corner above row labels
        columns = [j for j, (_, kind) in zip(self.numeric[-len(cells) :], cells, strict=False) if kind == "n"]
        labelled = bool(line.cells[0]) and 0 not in self.numeric
        verdict = are_names(numbers, [[row.cells[j] for j in columns] for row in rest], labelled)
        verdict = True if verdict is None and labelled and self.stands_apart(line) else verdict
        return (verdict is not False or None) if has_text else verdict
