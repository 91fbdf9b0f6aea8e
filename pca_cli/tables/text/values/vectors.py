"""Vectors written in a cell, as JSON or PostgreSQL has them or as NumPy prints them."""

import pyarrow as pa
import pyarrow.compute as pc

from pca_cli.tables import arrays
from pca_cli.tables.text.values.numbers import SCALAR, VECTOR


def are_vectors(texts: pa.Array) -> bool:
    """Whether most of the strings that hold anything begin as one."""
    starts = pc.utf8_trim_whitespace(pc.utf8_slice_codeunits(texts[:200], 0, 80))
    return bool(2 * arrays.matches(starts, VECTOR).sum() > arrays.matches(starts, "^.{5}").sum())


def as_lists(texts: pa.Array, missing: frozenset[str]) -> pa.Array:
    """Lists of strings, null for a gap."""
    texts = pc.ascii_trim_whitespace(texts)
    gaps = pc.is_in(pc.ascii_lower(pc.utf8_slice_codeunits(texts, 0, 30)), value_set=arrays.strings(sorted(missing)))
    if b"np." in bytes(arrays.joined(texts)):
        texts = pc.replace_substring_regex(texts, rf"{SCALAR}|\)", "")
    items = pc.ascii_split_whitespace(pc.ascii_trim(arrays.swapped(texts, ",", "\v"), "[]{} \t\r\n\v"))
    return pa.ListArray.from_arrays(items.offsets, items.values, mask=gaps)
