"""Whether a file's decimal mark is the point or the comma."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

import numpy as np

from pca_cli.core.errors import PcaError, quoted
from pca_cli.tables.text.cells import Cells
from pca_cli.tables.text.values.numbers import MISWRITTEN, Notation, readings


def decimal_mark(columns: Collection[Iterable[str]]) -> str | None:
    """The mark that most cells need, counting those that are numbers with only one of the two."""
    points = commas = 0
    unopposed = "," not in "".join(map("".join, columns))
    for column in columns:
        if points and unopposed:
            break
        found = [readings(re.sub(r"^[<>≤≥~≈=]+|(?<=[0-9]) ?[^0-9.,]+$", "", cell)) for cell in column if cell]
        if 2 * found.count((False, False)) <= len(found):
            points, commas = points + found.count((True, False)), commas + found.count((False, True))
    return "," if commas > points else "." if points else None


def marked_cells(head: Iterable[Cells], notation: Notation) -> dict[int, set[str]]:
    """Distinct cells of some columns that have a point or a comma, up to where they show the decimal mark."""
    seen = defaultdict[int, set[str]](set)
    for cells in head:
        values = cells.numbers(notation)
        for j in np.flatnonzero(((values == MISWRITTEN) | (np.floor(values) < values)).any(axis=0))[:16].tolist():
            if len(seen[j]) < 2000:
                seen[j].update(cells.glimpse(range(len(cells)), [j]))
        if decimal_mark(seen.values()):
            break
    return seen


def check_point(cells: Collection[str], table: str, column: str) -> None:
    """Refuse 1.234 in a column that also has 987, where the point may well mark thousands."""
    pointed = [cell for cell in cells if re.fullmatch(r"-?[0-9]+\.[0-9]{3}", cell)]
    if pointed and any(re.fullmatch(r"-?[0-9]{2,3}", cell) for cell in cells):
        raise PcaError(
            f"{table}, column {quoted(column)}: {min(pointed)} has two readings.",
            "Name the decimal mark with --decimal . or --decimal ,",
        )
