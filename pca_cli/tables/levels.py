"""A column as a few labels."""

import unicodedata
from collections.abc import Collection

import numpy as np
import pyarrow as pa

from pca_cli.tables import arrays

FEW = 50  # levels that `--categories auto` takes

# Fewer than for numbers: None and - are answers, and Na is sodium.
_GAPS = {"", "?", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "null", "Null", "NULL"}


def levels(column: pa.Array, most: float = np.inf) -> tuple[list[str], np.ndarray] | None:
    """A column's values without their padding, which may repeat, and each row's index into them; None if too many."""
    if len(column) > 8 * most and levels(column[: int(4 * most)], most) is None:
        return None
    encoded = arrays.as_text(column).dictionary_encode()
    if len(encoded.dictionary) > most:
        return None
    labels = [unicodedata.normalize("NFC", label.strip()) for label in encoded.dictionary.to_pylist()]
    return labels, arrays.to_numpy(encoded.indices, np.int32)


def is_gap(label: str, na: Collection[str]) -> bool:
    return label in _GAPS or any(label.lower() == text.strip().lower() for text in na)


def distinct_levels(head: pa.Array, na: Collection[str]) -> int | None:
    """How many the first rows of a column have. None if it is many, or one for each row, as names are."""
    found = levels(head, 4 * FEW)
    count = len({label for label in found[0] if not is_gap(label, na)}) if found else len(head)
    return None if count > FEW or count == len(head) > 5 else count
