"""Which of the top lines of a text file is the header, and where the data begins."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import dropwhile, pairwise
from typing import Literal

from pca_cli.core.coding import unnamed
from pca_cli.tables.reading import Reading
from pca_cli.tables.text.top.body import Body
from pca_cli.tables.text.top.header_rows import are_units, header_rows, joined_names, oddness
from pca_cli.tables.text.top.lines import Line

BODY_ROWS = 20


@dataclass(frozen=True, eq=False)
class Top:
    """The parts of the top of a file."""

    titles: Sequence[Line]
    header: Sequence[Line]
    rows: Sequence[Line]
    body: Sequence[Line] = ()  # some of the rows, which are surely data
    # The first row could be the "header" or a "further" row of it, or it only lies "apart" from the rest.
    doubt: Literal["header", "further", "apart"] | None = None

    @cached_property
    def widths(self) -> tuple[int, int]:
        """The columns of the table, and the most fields that a row may have with trailing separators."""
        if self.header and not self.body:
            return self.header[0].filled, self.header[0].count
        count = (self.body or self.rows)[0].count
        filled = max((row.filled for row in self.rows if row.count == count), default=1)
        if not self.header:
            return filled, count
        header = self.header[0]
        if header.count < min(filled, self.body[0].filled):
            return header.filled, header.count
        named = max((j + 1 for j, name in enumerate(joined_names(self.header)) if name), default=0)
        return max(named, min(filled, header.count)), max(count, header.count)

    @property
    def names(self) -> list[str]:
        if not self.header:
            return unnamed(self.widths[0])
        names, first = joined_names(self.header)[: self.widths[0]], self.header[0]
        above = self.titles[-1] if self.titles else first
        if above.comment or not first.follows(above) or above.count != first.count or first.placed:
            return names
        merged = 2 * above.filled > len(names) or (above.filled > 1 and not above.numbers)  # with the cells below
        return [name or cell.strip() * merged for name, cell in zip(names, above.fields, strict=False)]


def find_top(lines: list[Line], reading: Reading, expected: Collection[str]) -> Top:
    """`expected` are the names of the measurements, if a model or another table has given them."""
    if (at := _first_numbers(lines)) is None:
        return _without_numbers(lines, reading)
    near = lines[at : at + min(BODY_ROWS, (reading.rows or BODY_ROWS) + 1)]
    body = Body([line for line in near if line.count == lines[at].count and line.numbers])
    above, told = list[Line](), bool(reading.header or reading.header_rows)
    for line in lines[:at]:
        above.append(line if reading.header is False else body.placed(line, above[-1] if above else None, told))
    lines, above = above + lines[at:], [*above, lines[at]]

    def headed(rows: range) -> Top:
        data = dropwhile(lambda line: line.comment and line.record < body.rows[0].record, lines[rows.stop :])
        header = lines[rows.start : rows.stop]
        return Top(lines[: rows.start], header, list(data), body.below(header[-1]))

    if reading.header_rows is not None:
        full = (i for i, line in enumerate(above) if line.filled > 1 + line.placed and not line.comment)
        start = next((i for i in full if body.fits(above[i])), at)
        return headed(range(start, start + reading.header_rows))
    header = None if reading.header is False else _text_header(above, body)
    if header is not None and not (header == at - 1 and _names_only_groups(above[header], above[at], body)):
        top = headed(header_rows(header, lines, body))
        return replace(top, doubt=oddness(top.rows[0], body)) if top.rows else top

    # No names, or only group names: the first full row of numbers may be a header of years or the like.
    lead = next((i for i, line in enumerate(above) if body.fits(line) and 2 * line.numbers > above[at].numbers), at)
    verdict = reading.header if header is None else None
    if verdict is None:
        verdict = _is_header(above[lead], body, expected)
    if verdict and (header is None or lead > header):
        header = lead
    if header is not None:
        return headed(header_rows(header, lines, body))
    while lead and not _is_title(above[lead - 1], above[lead], body):
        lead -= 1
    if reading.header is None and not above[lead].numbers and not body.fits(above[lead]):
        return headed(range(lead, lead + 1))  # a header of another width: the next row will say so
    return Top(lines[:lead], [], lines[lead:], body.rows, "header" if verdict is None else None)


def _first_numbers(lines: Sequence[Line]) -> int | None:
    """Where two rows of numbers with equal field counts first follow each other, else the most numbers."""
    for least in (2, 1):
        for i, (line, following) in enumerate(pairwise(lines)):
            if line.count == following.count and min(line.numbers, following.numbers) >= least:
                return i
    best = max(range(len(lines)), key=lambda i: lines[i].numbers)
    return best if lines[best].numbers else None


def _without_numbers(lines: list[Line], reading: Reading) -> Top:
    """The table begins with the first line of several fields."""
    start = max(range(min(len(lines), BODY_ROWS)), key=lambda i: (not lines[i].comment, lines[i].count > 1))
    stop = start if reading.header is False else start + (reading.header_rows or 1)
    header, near = lines[start:stop], lines[stop : stop + BODY_ROWS]
    if header and 1 < len({line.cells[0] for line in near if line.filled == header[0].count + 1}) == len(near):
        header[0] = replace(header[0], fields=["", *header[0].fields], placed=True)  # above row names
    return Top(lines[:start], header, lines[stop:])


def _text_header(above: list[Line], body: Body) -> int | None:
    """The row of text that names the most columns; the highest, so that no row of data is passed over."""
    found = [i for i, line in enumerate(above) if body.is_text(line)]
    units = len(above) > 2 and above[-3].count == above[-2].count and are_units(above[-2].cells, 0.26)
    found = [i for i in found if not above[i].comment] or [i for i in found if i >= len(above) - 2 - units]
    if not found:
        return None
    # A blank line sets export details off from the table, unless what is above it holds data.
    gap = next((i for i in range(found[-1], found[0], -1) if not above[i].follows(above[i - 1])), 0)
    if not any(line.mostly_numbers for line in above[found[0] : gap]):
        found = [i for i in found if i >= gap]
    # Likewise a row of data ends the search.
    last = next((i for i in found[:-1] if body.fits(above[i + 1]) and above[i + 1].mostly_numbers), found[-1])
    found = [i for i in found if i <= last]
    return max(found, key=lambda i: (not above[i].placed or above[i].count > 3, body.names(above[i])))


def _names_only_groups(line: Line, below: Line, body: Body) -> bool:
    """Repeated names are a header, if data follows them."""
    cells, enough = list(filter(None, body.over_numbers(line))), len(set(body.numeric) - {0})
    return len(cells) < enough or (len(set(cells)) < enough and body.stands_apart(below))


def _is_header(line: Line, body: Body, expected: Collection[str]) -> bool | None:
    """For a row with numbers in it. None if both readings are sensible."""
    numbers, words = body.over_numbers(line, "n"), body.over_numbers(line, "t")
    if 2 * sum(cell in expected for cell in numbers) > len(numbers):
        return True
    if not words and any(f"V{j + 1}" in expected for j in body.numeric):
        return False
    labels = [row.cells[0] for row in body.below(line)]
    corner = not line.cells[0] and body.names(line) == len(numbers) and labels and all(labels)
    if corner and (body.labelled or labels == [str(i) for i in range(len(labels))]):
        return True
    labelled = bool(line.cells[0]) and body.labelled
    verdict = body.figures(line).are_names(labelled)
    verdict = True if verdict is None and labelled and body.stands_apart(line) else verdict
    return (verdict is not False or None) if words else verdict


def _is_title(line: Line, following: Line, body: Body) -> bool:
    """For a line above a table with no header. In doubt it is not, so that no row of data is passed over."""
    if line.comment:
        return True
    if not following.follows(line) and not body.fits(line):
        return not line.mostly_numbers
    if line.filled > 1 or body.count == 1 or not any(map(str.isalpha, line.cells[0])):
        return False
    if body.fits(line):
        return not body.labelled
    # One word above 1,5 and 2,25 may be the name of a single column with decimal commas.
    return body.count > 2 or " " in line.cells[0] or not all("".join(row.cells).isdecimal() for row in body.rows)
