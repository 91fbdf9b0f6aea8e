"""Which of the top lines of a text file is the header, and where the data begins."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from pca_cli.tables.reading import Reading
from pca_cli.tables.text.top.header_rows import are_units, header_rows, oddness
from pca_cli.tables.text.top.lines import Body, Line

BODY_ROWS = 20


@dataclass(frozen=True)
class Top:
    """The parts of the top of a file, by position among its lines."""

    header: int | None
    first: int  # the first row of data
    body: Sequence[Line] = ()  # some rows that are surely data
    row_names: bool = False  # the header has no name for the first column, as R writes it
    more: Sequence[Line] = ()  # the further rows of the header
    doubtful: bool = False  # the first row could be either header or data
    odd: str | None = None  # the first row below the header has numbers like "names", or lies "apart" from the rest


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
    shape = Body([line for line in near if line.count == lines[at].count and line.numbers])
    above = list(lines[: at + 1])
    header = None if reading.header is False else _text_header(above, shape)
    if reading.header_rows is not None:
        start = next(
            i
            for i, line in enumerate(above)
            if i == at or (line.filled > 1 and not line.comment and (shape.fits(line) or shape.lacks_a_name(line)))
        )
        return _headed(range(start, min(start + reading.header_rows, len(lines))), lines, shape)
    if header is not None and not (header == at - 1 and shape.is_sparse(above[header], above[at])):
        top = _headed(header_rows(header, lines, shape), lines, shape)
        return replace(top, odd=oddness(lines[top.first], shape)) if top.first < len(lines) else top

    # No names, or only group names: the first full row of numbers may be a header of years or the like.
    full = (i for i, line in enumerate(above) if shape.fits(line) and 2 * line.numbers > above[at].numbers)
    lead = next(full, at)
    verdict = reading.header if header is None else None
    if verdict is None:
        verdict = shape.is_header(above[lead], expected)
    if verdict and (header is None or lead > header):
        return _headed(header_rows(lead, lines, shape), lines, shape)
    if header is not None:
        return _headed(header_rows(header, lines, shape), lines, shape)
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


def _text_header(above: list[Line], shape: Body) -> int | None:
    """The row of text that names the most columns; the highest, so that no row of data is passed over."""
    found = [i for i, line in enumerate(above) if shape.is_text(line)]
    units = len(above) > 2 and above[-3].count == above[-2].count and are_units(above[-2].cells)
    found = [i for i in found if not above[i].comment] or [i for i in found if i >= len(above) - 2 - units]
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


def _headed(rows: range, lines: Sequence[Line], shape: Body) -> Top:
    start, stop, first = rows.start, rows.stop, rows.stop
    while first < len(lines) and lines[first].comment and lines[first].record < shape.body[0].record:
        first += 1
    body = [line for line in shape.body if line.record > lines[stop - 1].record]
    return Top(start, first, body, shape.lacks_a_name(lines[start]), lines[start + 1 : stop])


def _is_title(line: Line, following: Line, shape: Body) -> bool:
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
