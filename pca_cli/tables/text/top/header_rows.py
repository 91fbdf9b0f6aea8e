"""Headers of several rows: how far they reach, and the names that they give."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, takewhile
from typing import Literal

from pca_cli.tables.text.top.body import Body
from pca_cli.tables.text.top.lines import Line
from pca_cli.tables.text.values.totals import TOTAL

_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[/%°µ²³$€£].*|[kcmnud]?(m|g|l|s|pa|w|v|hz|mol)[23]?|h|min|yrs?|years|days|pp[mb]|units?|\d+[sdn]",
    re.I,
)
_GROUPING = re.compile(r"label|class|group|condition|batch", re.I)  # of the samples, where they are columns
_CAPTION = re.compile(r"year|weights?|points possible|out of|(max|maximum|full)\W+(marks?|scores?|points)", re.I)


def header_rows(header: int, lines: Sequence[Line], body: Body) -> range:
    """The row `header`, with those above that repeated names need, and those below that are no data."""

    def under_groups(i: int) -> bool:
        above = lines[i - 1]
        return i > 0 and lines[i].follows(above) and not above.comment and body.fits(above) and body.names(above) > 1

    start, stop = header, header + 1
    while _repeats(lines[start:stop], body) and under_groups(start):
        start -= 1
    while stop < len(lines) and _goes_on(lines[start:stop], lines[stop : stop + 5], body, under_groups(start)):
        stop += 1
    return range(start, stop)


def joined_names(rows: Sequence[Line]) -> list[str]:
    """The first row's, with the next rows joined on for as long as names repeat. A blank there continues a group."""
    corner, *names = map(str.strip, rows[0].fields)
    for row in rows[1:]:
        label, *cells = [*map(str.strip, row.fields), *[""] * len(names)][: len(names) + 1]
        pairs = list(zip(names, cells, strict=True))
        if row.filled == 1 and len(rows) < 6:  # pandas gives the name of the index a row of its own
            corner = label
        elif len(set(names)) < len(names) or any(cell and not name for name, cell in pairs):
            corner = f"{corner} {label}".strip() if corner in names or label in cells else label or corner
            groups: Iterable[str] = accumulate(names, lambda left, name: name or left)
            names = [f"{group} {c}".strip() if c else name for group, (name, c) in zip(groups, pairs, strict=True)]
    return [corner, *names]


def are_units(words: Sequence[str], share: float) -> bool:
    return sum(bool(_UNIT.fullmatch(word)) for word in words) >= share * len(words)


def oddness(line: Line, body: Body) -> Literal["further", "apart"] | None:
    """For a row of numbers just below the header: whether it could be a "further" row of it, or only lies "apart"."""
    if (label := body.label(line)) is None or TOTAL.fullmatch(label) or not body.fits(line):
        return None
    figures, worded = body.figures(line), not re.search("[0-9]", label)
    rows, count = figures.below.shape
    if rows < 5 or count < 3:
        return None
    captioned = bool(label) and body.stands_apart(line)
    if (
        (label and figures.unlike and figures.alone and count > 3 and figures.steps[0] > 0)
        or (captioned and body.dated and (figures.unlike or figures.apart))
        or (_GROUPING.fullmatch(label) and figures.integers and 2 * len(set(figures.first)) <= count)
    ):
        return "further"
    odd = (
        (figures.apart and (captioned or not label or (worded and figures.unlike)))
        or (figures.outside and _CAPTION.fullmatch(label))
        or (worded and figures.number_the_columns)
    )
    return "apart" if odd else None


def _repeats(rows: Sequence[Line], body: Body) -> bool:
    names = [name for name in zip(*(body.over_numbers(row) for row in rows if row.filled), strict=False) if any(name)]
    return len(set(names)) < len(names)


def _goes_on(header: Sequence[Line], following: Sequence[Line], body: Body, grouped: bool) -> bool:
    """Whether the next line is one more row of the header. In doubt it is not, and its words get an error."""
    line, *after = following
    if not line.filled or (line.placed and not line.numbers and not line.comment):
        return True
    if line.comment or not body.fits(line):
        return False
    words, numbers = body.over_numbers(line, "t"), body.over_numbers(line, "n")
    label, apart = body.label(line), body.stands_apart(line)
    if len(header) == 1 and _is_units(line, words, body):
        return True
    if label and label.endswith(":"):
        return apart
    if not words and not numbers:  # the name of an index, or the roles of a few columns
        sparse = not line.numbers and (line.filled == 1 or not line.cells[0])
        return sparse and (grouped or len(header) > 1) and header[-1].filled > 1
    indexed = line.filled > 2 and any(row.filled == 1 and not row.numbers for row in after[:1])  # its name comes next
    captions = takewhile(lambda row: body.label(row) is not None and body.stands_apart(row), after)
    listed = any(map(body.is_text, captions))  # the header plainly goes on below it
    repeats, settles = _repeats(header, body), not _repeats([*header, line], body)
    if numbers:
        return (
            (label is not None and _are_column_numbers(line, body))
            or (bool(label) and indexed and repeats)
            or (bool(label) and apart and body.dated and (listed or (not words and _are_codes(numbers, body))))
            or (not words and repeats and settles and not line.cells[0] and bool(body.rows[-1].cells[0]))
        )
    unnamed = "" in body.over_numbers(header[0])[1:]
    described = len(header) > 1 or sum(map(len, words)) > 15 * len(words) or listed
    return (
        indexed
        or label == ""
        or words[0] in ("c", "continuous")  # as Orange declares a column of numbers
        or (len(set(words)) > 1 and (label is None or ((unnamed or repeats) and settles)))
        or (label is not None and apart and (body.dated or described))
    )


def _are_column_numbers(line: Line, body: Body) -> bool:
    """The labels are numbered too, or else a caption stands above them."""
    if [cell.strip("(-)") for cell in line.cells] == [str(j + 1) for j in range(len(line.cells))]:
        return line.count > 3
    return line.numbers > 3 and not re.search("[0-9]", line.cells[0]) and body.figures(line).number_the_columns


def _are_codes(numbers: Sequence[str], body: Body) -> bool:
    """One or two digits each, above rows that are mostly fractions."""
    below = [cell.isdecimal() for row in body.rows[-3:] for cell in body.over_numbers(row, "n")]
    return len(numbers) > 2 and all(c.isdecimal() and len(c) < 3 for c in numbers) and 2 * sum(below) < len(below)


def _is_units(line: Line, words: Sequence[str], body: Body) -> bool:
    """A row of data with words for numbers differs in having a label."""
    labels = [cell for j, cell in enumerate(line.cells) if j not in body.numeric]
    if line.numbers or not are_units([cell for cell in labels if cell not in ("", "-")], 1):
        return False
    return are_units(words, 0.5) if words else bool(labels) and set(line.cells) <= {"", "-"}  # dashes for no unit
