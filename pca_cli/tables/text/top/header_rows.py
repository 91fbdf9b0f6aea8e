"""Headers of several rows: how far they reach, and the names that they give."""

import re
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from pca_cli.tables.text.top.lines import Body, Line
from pca_cli.tables.text.top.numeric_names import strangeness, values_of
from pca_cli.tables.text.values.totals import TOTAL

_DATE = re.compile(r"[0-9]{1,4}[-/. :QM][0-9]")
_TYPES = ("string", "discrete", "time", "s", "d")  # as Orange declares a column of labels
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[/%°µ²³$€£].*|[kcmnud]?(m|g|l|s|pa|w|v|hz|mol)[23]?|h|min|yrs?|years|days|pp[mb]|units?|\d+[sdn]",
    re.I,
)


def header_rows(header: int, lines: Sequence[Line], shape: Body) -> range:
    """The row `header`, with those above that repeated names need, and those below that are no data."""
    start, stop = header, header + 1
    while start and _repeats(lines[start:stop], shape) and _names_groups(lines[start - 1], lines[start], shape):
        start -= 1
    grouped = bool(start) and _names_groups(lines[start - 1], lines[start], shape)
    while stop < len(lines) and _goes_on(lines[start:stop], lines[stop : stop + 3], shape, grouped):
        stop += 1
    return range(start, stop)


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


def are_units(words: Sequence[str]) -> bool:
    return 4 * sum(bool(_UNIT.fullmatch(word)) for word in words) > len(words)


def oddness(line: Line, shape: Body) -> str | None:
    """For a row of numbers just below the header: whether it could be more "names", or only lies "apart"."""
    rest = [row for row in shape.body if row.record > line.record]
    columns = [j for j in shape.numeric if j < len(line.kinds) and line.kinds[j] == "n"]
    if len(rest) < 5 or len(columns) < 3 or not shape.fits(line):
        return None
    first, below = values_of([line.cells[j] for j in columns], [[row.cells[j] for j in columns] for row in rest])
    unlike, apart = strangeness(first, below)
    captioned = bool(shape.label(line)) and shape.stands_apart(line) and not TOTAL.fullmatch(line.cells[0])
    rising = len(first) > 3 and (np.diff(first) > 0).all() and (np.diff(below) > 0).all(axis=1).mean() < 0.5
    if (unlike and rising and shape.label(line)) or (captioned and (unlike or apart) and _is_dated(shape)):
        return "names"
    return "apart" if captioned and apart else None


def _is_dated(shape: Body) -> bool:
    return all(_DATE.match(row.cells[0]) for row in shape.body[-3:])


def _or_left(left: str, name: str) -> str:
    return name or left


def _repeats(rows: Sequence[Line], shape: Body) -> bool:
    names = list(zip(*([cell for cell, _ in shape.over_numbers(row)] for row in rows), strict=False))
    return len(set(names) - {("",) * len(rows)}) < len([name for name in names if any(name)])


def _names_groups(line: Line, below: Line, shape: Body) -> bool:
    return (
        line.record + 1 == below.record
        and not line.comment
        and shape.fits(line)
        and line.filled > 1
        and shape.names(line) > 1
    )


def _goes_on(header: Sequence[Line], following: Sequence[Line], shape: Body, grouped: bool) -> bool:
    """Whether the next line is one more row of the header. In doubt it is not, and its words get an error."""
    line, after = following[0], following[1:]
    if line.comment or not shape.fits(line):
        return False
    cells = shape.over_numbers(line)
    words, numbers = ([cell for cell, found in cells if found == kind] for kind in "tn")
    label, apart = shape.label(line), shape.stands_apart(line)
    dated = label is not None and _is_dated(shape)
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
    indexed = bool(after) and after[0].filled == 1 and not after[0].numbers and line.filled > 2
    if numbers:
        numbering = [cell.strip("()") for cell in line.cells] == [str(j + 1) for j in range(len(line.cells))]
        if (numbering and label == "1" and line.count > 3) or (indexed and label and _repeats(header, shape)):
            return True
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


def _is_units(line: Line, shape: Body) -> bool:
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
