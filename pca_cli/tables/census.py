"""What the first rows of a text table show: the kind of each column, and the decimal mark."""

import re
from collections.abc import Collection, Iterable

import numpy as np

from pca_cli.tables import numbers
from pca_cli.tables.cells import Cells
from pca_cli.tables.numbers import Notation
from pca_cli.tables.table import HEAD_BYTES, HEAD_ROWS, Kind


def column_kinds(head: Iterable[Cells], width: int, notation: Notation) -> list[Kind]:
    """A column is text only if most of its cells are. Stops once the rest of the head could change no majority."""
    texts, counts = np.zeros((2, width), int)
    fractions, lettered, zeros, short = np.zeros((4, width), bool)
    rows = size = 0
    for cells in head:
        values = numbers.read(cells, notation)
        text = values == numbers.TEXT
        present = ~(text | np.isnan(values))
        texts += text.sum(axis=0, dtype=np.int32)
        counts += present.sum(axis=0, dtype=np.int32)
        fractions |= (np.floor(values) < values).any(axis=0)
        short |= (values < 2**53).any(axis=0)
        if not fractions.all():
            zeros |= _leading_zeros(cells).any(axis=0)
            for j in np.flatnonzero((zeros | ~short) & ~fractions & ~lettered & present.any(axis=0)):
                lettered[j] = not all(map(str.isdecimal, cells[present[:, j], j].glimpse()))
        rows, size = rows + len(cells), size + len(cells.data)
        if np.abs(counts - texts).min() > min(HEAD_ROWS - rows, rows * (HEAD_BYTES / size - 1)):
            break
    # Digits that a float would spoil, with leading zeros or too many to hold, are codes.
    tests = [texts > counts, counts == 0, fractions, (zeros | ~short) & ~lettered]
    return np.select(tests, ["text", "empty", "numbers", "codes"], "integers").tolist() if rows else []


def marked_cells(head: Iterable[Cells], notation: Notation) -> dict[int, Collection[str]]:
    """Distinct cells of some columns that have a point or a comma, up to where they show the decimal mark."""
    seen: dict[int, dict[str, None]] = {}
    for cells in head:
        values = numbers.read(cells, notation)
        for j in np.flatnonzero(((values == numbers.MISWRITTEN) | (np.floor(values) < values)).any(axis=0))[:16]:
            if len(seen.setdefault(int(j), {})) < 2000:
                seen[int(j)].update(dict.fromkeys(cells[:, j].glimpse()))
        if numbers.decimal_mark(seen.values()):
            break
    return dict(seen)


def doubtful_point(cells: Collection[str]) -> str | None:
    """A cell such as 1.234 in a column that also has 987, where the point may well mark thousands."""
    if any(re.fullmatch(r"-?[0-9]{2,3}", cell) for cell in cells):
        return next((cell for cell in cells if re.fullmatch(r"-?[0-9]+\.[0-9]{3}", cell)), None)
    return None


def _leading_zeros(cells: Cells) -> np.ndarray:
    starts = cells.starts.astype(np.intp)
    second = cells.codes[1:].take(starts, mode="clip")
    return (cells.codes.take(starts) == ord("0")) & (second - ord("0") < 10)
