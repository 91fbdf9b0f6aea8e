"""The kind of each column of a text table, going by its first rows."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from pca_cli.tables import arrays
from pca_cli.tables.table import HEAD_BYTES, HEAD_ROWS
from pca_cli.tables.text.cells import Cells
from pca_cli.tables.text.values import numbers, vectors
from pca_cli.tables.text.values.numbers import Notation

MOSTLY = "mostly "  # and then the one word that stands among its numbers
BOOLEAN = r"(?i)^\s*(?:true|false)\s*$"


def column_kinds(head: Iterable[Cells], width: int, notation: Notation) -> list[str]:
    """A column is text only if most of its cells are. Numbers with marks count as numbers.

    It is settled once the rest of the head could not change its majority, or if it begins with fractions and no text.
    """
    texts, counts, bare = np.zeros((3, width), int)
    fractions, lettered, zeros, short = np.zeros((4, width), bool)
    rows, size, unsettled, first = 0, 0, np.arange(width), None
    for whole in filter(len, head):
        cells, first = whole.columns(unsettled), first or whole
        values = cells.numbers(notation)
        text = values == numbers.TEXT
        present = ~(text | np.isnan(values))
        for tally, found in ((texts, text), (counts, present), (bare, np.isfinite(values))):
            tally[unsettled] += found.sum(axis=0, dtype=np.int32)
        fractions[unsettled] |= (np.floor(values) < values).any(axis=0)
        short[unsettled] |= (values < 2**53).any(axis=0)
        if not fractions[unsettled].all():
            zeros[unsettled] |= _leading_zeros(cells).any(axis=0)
            coded = ((zeros | ~short) & ~fractions & ~lettered)[unsettled] & present.any(axis=0)
            for j in np.flatnonzero(coded).tolist():
                lettered[unsettled[j]] = not all(map(str.isdecimal, cells.glimpse(np.flatnonzero(present[:, j]), [j])))
        rows, size = rows + len(cells), size + whole.flat.nbytes - 3 * len(whole.flat)
        left = min(HEAD_ROWS - rows, rows * (HEAD_BYTES / max(size, 1) - 1))
        unsettled = unsettled[((np.abs(counts - texts) <= left) & ~(fractions & (texts == 0)))[unsettled]]
        if not len(unsettled):
            break
    if first is None:
        return []
    # Digits that a float would spoil, with leading zeros or too many to hold, are codes.
    tests = [texts > counts, counts == 0, fractions, (zeros | ~short) & ~lettered]
    kinds = np.select(tests, ["text", "empty", "numbers", "codes"], "integers").tolist()
    for j in np.flatnonzero((texts > 0) | (bare < counts)).tolist():
        kinds[j] = _closer_look(first.column(j), kinds[j], bare[j] > 0, notation)
    return kinds


def _closer_look(texts: pa.Array, kind: str, has_bare: bool, notation: Notation) -> str:
    """For a column that is not all plain numbers."""
    if kind == "text" and vectors.are_vectors(texts):
        return "vector"
    values = numbers.read(texts[:1000], notation)
    texts, values = arrays.take(texts, np.flatnonzero(~np.isnan(values))), values[~np.isnan(values)]
    if not len(texts):
        return kind
    if arrays.matches(texts, r"^\s*[0-9]+[A-Za-z][0-9]+\s*$").all():  # so 1E3 is no thousand
        return "codes"
    if arrays.matches(texts, BOOLEAN).all():
        return "booleans"
    if kind == "text" and has_bare:
        words = {word.strip() for word in arrays.take(texts, np.flatnonzero(np.isinf(values))).to_pylist()}
        if len(words) == 1 and len(np.unique(values)) > 5:
            return MOSTLY + words.pop()
    if kind == "text" or has_bare or not (marked := len(numbers.marks_of(texts, notation)[0])):
        return kind
    return "marked numbers" if marked > 0.9 * len(texts) else "text"


def _leading_zeros(cells: Cells) -> np.ndarray:
    offsets, codes = arrays.layout(cells.flat)
    first, second = (codes.take(offsets[:-1] + step, mode="clip") for step in (0, 1))
    return cells.shaped((first == ord("0")) & (second - ord("0") < 10) & (np.diff(offsets) > 1))
