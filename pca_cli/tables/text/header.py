"""Which of the top lines of a text file is the header, and where the data begins."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

from pca_cli.tables.reading import Reading
from pca_cli.tables.text.numbers import Notation
from pca_cli.tables.text.numeric_names import are_names

BODY_ROWS, TOP_CELLS = 20, 128
_DATE = re.compile(r"[0-9]{1,4}[-/. :QM][0-9]")
_TYPES = ("string", "discrete", "time", "s", "d")  # as Orange declares a column of labels
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[/%°µ²³$€£].*|[kcmnud]?(m|g|l|s|pa|w|v|hz|mol)[23]?|h|min|yrs?|years|days|pp[mb]|units?", re.I
)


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


@dataclass(frozen=True)
class Top:
    """The parts of the top of a file, by position among its lines."""

    header: int | None
    first: int  # the first row of data
    body: Sequence[Line] = ()  # some rows that are surely data
    row_names: bool = False  # the header has no name for the first column, as R writes it
    more: Sequence[Line] = ()  # the further rows of the header
    doubtful: bool = False  # the first row could be either header or data


def find_top(lines: Sequence[Line], reading: Reading, expected: Collection[str]) -> Top:
    """`expected` are the names of the measurements, if a model or another table has given them."""
    at = _first_numbers(lines)
    if at is None:
        widest = max(range(min(len(lines), BODY_ROWS)), key=lambda i: (not lines[i].comment, lines[i].count > 1))
        if reading.header is False:
            return Top(None, widest)
        first = min(widest + (reading.header_rows or 1), len(lines))
        labels = [line.cells[0] for line in lines[first : first + BODY_ROWS] if line.filled == lines[widest].count + 1]
        row_names = 1 < len(set(labels)) == len(lines[first : first + BODY_ROWS])
        return Top(widest, first, row_names=row_names, more=lines[widest + 1 : first])

    near = lines[at : at + min(BODY_ROWS, (reading.rows or BODY_ROWS) + 1)]
    shape = _Shape([line for line in near if line.count == lines[at].count and line.numbers])
    above = list(lines[: at + 1])
    header = None if reading.header is False else _text_header(above, shape)
    if reading.header_rows is not None:
        start = next(
            i
            for i, line in enumerate(above)
            if i == at or (line.filled > 1 and not line.comment and (shape.fits(line) or shape.lacks_a_name(line)))
        )
        return _headed(start, min(start + reading.header_rows, len(lines)), lines, shape)
    if header is not None and not (header == at - 1 and shape.is_sparse(above[header], above[at])):
        return _below(header, lines, shape)

    # No names, or only group names: the first full row of numbers may be a header of years or the like.
    full = (i for i, line in enumerate(above) if shape.fits(line) and 2 * line.numbers > above[at].numbers)
    lead = next(full, at)
    verdict = reading.header if header is None else None
    if verdict is None:
        verdict = shape.is_header(above[lead], expected)
    if verdict and (header is None or lead > header):
        return _below(lead, lines, shape)
    if header is not None:
        return _below(header, lines, shape)
    first = lead
    while first and not _is_title(above[first - 1], above[first], shape):
        first -= 1
    if reading.header is None and not above[first].numbers and not shape.fits(above[first]):
        return Top(first, first + 1, shape.body)  # a header of another width: the next row will say so
    return Top(None, first, shape.body, doubtful=verdict is None)


def _first_numbers(lines: Sequence[Line]) -> int | None:
    """Where two rows of numbers with equal field counts first follow each other, else the most numbers."""
    for least in (2, 1):
        for i, (line, following) in enumerate(pairwise(lines)):
            if line.count == following.count and min(line.numbers, following.numbers) >= least:
                return i
    best = max(range(len(lines)), key=lambda i: lines[i].numbers)
    return best if lines[best].numbers else None


class _Shape:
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


def _text_header(above: list[Line], shape: _Shape) -> int | None:
    """The row of text that names the most columns; the highest, so that no row of data is passed over."""
    found = [i for i, line in enumerate(above) if shape.is_text(line)]
    found = [i for i in found if not above[i].comment] or [i for i in found if i >= len(above) - 2]
    if not found:
        return None
    # A blank line sets export details off from the table, unless what is above it holds data.
    for i in range(found[-1], found[0], -1):
        if above[i].record > above[i - 1].record + 1:
            if not any(line.numbers > line.kinds.count("t") for line in above[found[0] : i]):
                found = [j for j in found if j >= i]
            break
    for i in found:  # likewise a row of data ends the search
        if i + 1 < len(above) and shape.fits(above[i + 1]) and above[i + 1].numbers > above[i + 1].kinds.count("t"):
            found = [j for j in found if j <= i]
            break
    return max(found, key=lambda i: (shape.fits(above[i]) or len(above[i].cells) > 2, shape.names(above[i])))


def _below(header: int, lines: Sequence[Line], shape: _Shape) -> Top:
    """With the rows above that repeated names need, and the rows below that are no data."""
    start, stop = header, header + 1
    while start and _repeats(lines[start:stop], shape) and _names_groups(lines[start - 1], lines[start], shape):
        start -= 1
    grouped = bool(start) and _names_groups(lines[start - 1], lines[start], shape)
    while stop < len(lines) and _goes_on(lines[start:stop], lines[stop : stop + 3], shape, grouped):
        stop += 1
    return _headed(start, stop, lines, shape)


def _headed(start: int, stop: int, lines: Sequence[Line], shape: _Shape) -> Top:
    first = stop
    while first < len(lines) and lines[first].comment and lines[first].record < shape.body[0].record:
        first += 1
    body = [line for line in shape.body if line.record > lines[stop - 1].record]
    return Top(start, first, body, shape.lacks_a_name(lines[start]), lines[start + 1 : stop])


def joined_names(rows: Sequence[Line]) -> list[str]:
    """The first row's, with the next rows joined on for as long as names repeat. A blank there continues a group."""
    names = [name.strip() for name in rows[0].fields]
    for row in rows[1:]:
        cells = [cell.strip() for cell in row.fields[: len(names)]] + [""] * (len(names) - row.count)
        if row.filled == 1:  # pandas gives the name of the index a row of its own
            names[0] = cells[0]
        elif len(set(names[1:])) < len(names) - 1 or not all(
            name for name, cell in zip(names[1:], cells[1:], strict=True) if cell
        ):
            groups = accumulate(names[1:], _or_left)
            joined = (
                f"{group} {cell}".strip() if cell else name
                for group, name, cell in zip(groups, names[1:], cells[1:], strict=True)
            )
            names = [
                f"{names[0]} {cells[0]}".strip()
                if names[0] in names[1:] or row.cells[0] in row.cells[1:]
                else cells[0] or names[0],
                *joined,
            ]
    return names


def _or_left(left: str, name: str) -> str:
    return name or left


def _repeats(rows: Sequence[Line], shape: _Shape) -> bool:
    names = list(zip(*([cell for cell, _ in shape.over_numbers(row)] for row in rows), strict=False))
    return len(set(names) - {("",) * len(rows)}) < len([name for name in names if any(name)])


def _names_groups(line: Line, below: Line, shape: _Shape) -> bool:
    return (
        line.record + 1 == below.record
        and not line.comment
        and shape.fits(line)
        and line.filled > 1
        and shape.names(line) > 1
    )


def _goes_on(header: Sequence[Line], following: Sequence[Line], shape: _Shape, grouped: bool) -> bool:
    """Whether the next line is one more row of the header. In doubt it is not, and its words get an error."""
    line, after = following[0], following[1:]
    if line.comment or not shape.fits(line):
        return False
    cells = shape.over_numbers(line)
    words, numbers = ([cell for cell, found in cells if found == kind] for kind in "tn")
    label, apart = shape.label(line), shape.stands_apart(line)
    dated = label is not None and all(_DATE.match(row.cells[0]) for row in shape.body[-3:])
    if len(header) == 1 and _is_units(line, shape):
        return True
    if label and label.endswith(":"):
        return apart
    if not words and not numbers:  # the name of an index, or the roles of a few columns
        return (
            (grouped or len(header) > 1)
            and header[-1].filled > 1
            and (line.filled == 1 or not line.cells[0])
            and not line.numbers
        )
    if numbers:
        below = [cell for row in shape.body[-3:] for cell, kind in shape.over_numbers(row) if kind == "n"]
        coded = (
            all(map(str.isdecimal, numbers))
            and max(map(len, numbers)) < 3
            and 2 * sum(map(str.isdecimal, below)) < len(below)
        )
        level = _repeats(header, shape) and not _repeats([*header, line], shape) and not line.cells[0]
        return not words and (
            (apart and dated and coded and len(numbers) > 2) or (level and bool(shape.body[-1].cells[0]))
        )
    indexed = bool(after) and after[0].filled == 1 and not after[0].numbers and line.filled > 2
    if label is None:
        return len(set(words)) > 1 or indexed or words[0] in ("c", "continuous")
    described = (
        len(header) > 1
        or sum(map(len, words)) > 15 * len(words)
        or (bool(after) and shape.is_text(after[0]) and shape.stands_apart(after[0]))
    )
    unnamed = any(not cell for cell, _ in shape.over_numbers(header[0])[1:])
    distinguishing = (
        (unnamed or _repeats(header, shape)) and len(set(words)) > 1 and not _repeats([*header, line], shape)
    )
    return (
        indexed
        or distinguishing
        or not label
        or (label in _TYPES and words[0] in ("c", "continuous"))
        or (apart and (dated or described))
    )


def _is_units(line: Line, shape: _Shape) -> bool:
    """A row of data with words for numbers differs in having a label."""
    labels = [cell for j, cell in enumerate(line.cells) if j not in shape.numeric]
    if line.comment or line.numbers or not shape.fits(line):
        return False
    if not all(cell in ("", "-") or _UNIT.fullmatch(cell) for cell in labels):
        return False
    words = [cell for cell, kind in shape.over_numbers(line) if kind == "t"]
    if not words:  # dashes, for columns without a unit
        return bool(labels) and set(line.cells) <= {"", "-"}
    return 2 * sum(bool(_UNIT.fullmatch(word)) for word in words) >= len(words)


def _is_title(line: Line, following: Line, shape: _Shape) -> bool:
    """For a line above a table with no header. In doubt it is not, so that no row of data is passed over."""
    if line.comment:
        return True
    if following.record > line.record + 1 and not shape.fits(line):
        return line.numbers <= line.kinds.count("t")
    if line.filled > 1 or shape.count == 1 or not any(map(str.isalpha, line.cells[0])):
        return False
    if shape.fits(line):
        return 0 in shape.numeric
    # One word above 1,5 and 2,25 may be the name of a single column with decimal commas.
    return not (
        shape.count == 2 and " " not in line.cells[0] and all("".join(row.cells).isdecimal() for row in shape.body)
    )
