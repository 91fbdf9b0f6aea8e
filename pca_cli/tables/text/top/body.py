"""What the rows of data look like, and how a line above them compares."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from pca_cli.tables.text.top.figures import Figures
from pca_cli.tables.text.top.lines import TOP_CELLS, Line

_DATE = re.compile(r"[0-9]{1,4}[-/. :QM][0-9]")
_YEAR = re.compile(r"(1[6-9]|20)[0-9]{2}")


class Body:
    """Some rows that are surely data, all with the same number of fields."""

    def __init__(self, rows: Sequence[Line]) -> None:
        self.rows, self.count = rows, rows[0].count
        self.filled = max(row.filled for row in rows)
        columns = zip(*(row.kinds for row in rows), strict=True)
        self.numeric = [j for j, kinds in enumerate(columns) if kinds.count("n") >= max(kinds.count("t"), 1)]
        self.labelled = 0 not in self.numeric
        date = _DATE.match if self.labelled else _YEAR.fullmatch
        self.dated = all(date(row.cells[0]) for row in rows[-3:]) and (self.labelled or len(rows) > 1)

    def below(self, line: Line) -> list[Line]:
        return [row for row in self.rows if row.record > line.record]

    def fits(self, line: Line) -> bool:
        """Whether it has the fields of a row, give or take trailing separators."""
        return line.filled <= self.count and line.count >= self.filled

    def over_numbers(self, line: Line, kinds: str = "nt-") -> list[str]:
        """The line's cells of these kinds above the columns of numbers."""
        return [line.cells[j] for j in self.numeric if j < len(line.cells) and line.kinds[j] in kinds]

    def figures(self, line: Line) -> Figures:
        columns = [j for j in self.numeric if line.kinds[j : j + 1] == "n"]
        return Figures([[row.cells[j] for j in columns] for row in (line, *self.below(line))])

    def is_text(self, line: Line) -> bool:
        texts, numbers, cells = (len(self.over_numbers(line, kinds)) for kinds in ("t", "n", "nt-"))
        return self.fits(line) and texts > 2 * numbers and 3 * texts >= cells

    def names(self, line: Line) -> int:
        return len(set(self.over_numbers(line)) - {""})

    def label(self, line: Line) -> str | None:
        """Its first cell, if the rows are labelled, or it has no number above their years."""
        return line.cells[0] if self.labelled or (self.dated and line.kinds[0] != "n") else None

    def stands_apart(self, line: Line) -> bool:
        """Whether its label is unlike those of the rows: absent, a caption, or a word above codes or dates."""
        label, others = self.label(line), [row.cells[0] for row in self.below(line)[-10:][1:]]
        if label is None or not others:
            return label is None
        if not label or label.endswith((":", "}")):
            return all(other and not other.endswith((":", "}")) for other in others)
        return not re.search("[0-9]", label) and all(re.search("[0-9]", other) for other in others)

    def placed(self, line: Line, above: Line | None, told: bool) -> Line:
        """With a field for each column, if it is a header that has none for the row names, or is printed in place.

        Unless the user has `told` that there is a header, a short line of numbers may be a row that was cut.
        """
        if fields := self._by_position(line):
            timed = self.dated and bool(re.match(r"\d\d:\d\d", "".join(self.rows[0].cells[1:2])))
            further = above is not None and line.follows(above) and self.is_text(above) and not line.numbers
            if further or all(fields[2 if timed else self._has_row_names :]):
                return line if fields == line.fields else replace(line, fields=fields, placed=True)
        short = line.count == self.count - 1 and not self.fits(line) and self._has_row_names
        padded = replace(line, fields=["", *line.fields], placed=True, marked=line.comment)
        return padded if short and (told or self.is_text(padded)) else line

    def _by_position(self, line: Line) -> list[str] | None:
        """The words above each column, if they end where its cells do. The first column may be set to the left."""
        if line.comment or not self._ends:
            return None
        text, spans = line.text.decode().rstrip(), dict[int, tuple[int, int]]()
        if text == " ".join(line.fields) and len(text) < self._ends[1] and not (self.fits(line) or line.numbers):
            return [text, *[""] * (self.count - 1)]  # the name of an index
        for word in re.finditer(r"\S+", text):
            j = bisect_right(self._ends, word.start())
            spans[j] = spans.get(j, word.span())[0], word.end()
        fields = [text[slice(*spans.get(j, (0, 0)))] for j in range(self.count)]
        if max(spans, default=0) != self.count - 1 or any("  " in field for field in fields):
            return None
        return fields if all(abs(end - self._ends[j]) <= 1 for j, (_, end) in spans.items() if j) else None

    @cached_property
    def _ends(self) -> list[int]:
        """Where the cells of each column end, if spaces alone separate them."""
        rows = self.rows[:5] if 1 < self.count <= TOP_CELLS else []
        if any(b"\t" in row.text or row.text.decode().split() != row.fields for row in rows):
            return []
        ends = ([word.end() for word in re.finditer(r"\S+", row.text.decode())] for row in rows)
        return [sorted(column)[len(rows) // 2] for column in zip(*ends, strict=True)]

    @cached_property
    def _has_row_names(self) -> bool:
        """Otherwise every row simply has a field too many."""
        labels = [row.cells[0] for row in self.rows]
        if len(set(labels)) < len(labels):
            return False
        if all(row.quoted for row in self.rows) or (self.labelled and len(labels) > 1):
            return True
        if self.count < 3 or len(labels) < 3 or not all(map(str.isdecimal, labels)):
            return False
        return len(labels) > 9 or sorted(labels, key=int) == labels
