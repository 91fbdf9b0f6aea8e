"""Seeded hashes of row numbers, for sampling, and of rows, for fingerprints."""

import hashlib
from collections.abc import Sequence

import numpy as np

from pca_cli.core.sparse import Sparse

PIECE_CELLS = 1 << 16  # so many stay in the cache through the steps of a hash


def draws(seed: int, stream: int, start: int, count: int) -> np.ndarray:
    """A uniform number in [0, 1) for each of `count` rows from number `start`, whatever the blocks."""
    return np.random.PCG64([seed, stream]).advance(start).random_raw(count) / 2.0**64


def spread(numbers: np.ndarray, seed: int) -> np.ndarray:
    """A key in [0, 1) for each of any whole numbers. By Weyl's sequence, the smallest lie evenly among them."""
    start = _mixed(np.array([seed + 1], np.uint64))
    turns = numbers.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + start
    return (turns >> np.uint64(11)).view(np.int64) * 2.0**-53


def name_keys(names: Sequence[str]) -> np.ndarray:
    """An odd multiplier for each column, so that a row's hash does not depend on column order."""
    digests = b"".join(hashlib.blake2b(name.encode(), digest_size=8).digest() for name in names)
    return np.frombuffer(digests, "<u8") | np.uint64(1)


def digest(rows: np.ndarray | Sparse, keys: np.ndarray, gaps: bool, zero: float = 0.0) -> int:
    """The sum of the rows' hashes. Modulo 2⁶⁴, the digests of blocks add up to that of their table.

    Every NaN counts alike, and so do the two zeros unless `zero` is -0.0.
    """
    hashes, (count, width) = np.zeros(len(rows), np.uint64), rows.shape
    if isinstance(rows, Sparse):  # zeros add nothing
        starts, filled = rows.matrix.indptr[:-1], np.diff(rows.matrix.indptr) > 0
        terms = _bits(rows.data, gaps, zero)
        terms *= keys.take(rows.matrix.indices)
        hashes[filled] = np.add.reduceat(terms, starts[filled])
        return int(_mixed(hashes).sum())
    by_column = rows.strides[0] < rows.strides[1]
    step = max(1, PIECE_CELLS // max(count if by_column else width, 1))
    for start in range(0, width if by_column else count, step):
        some, every = slice(start, start + step), slice(None)
        i, j = (every, some) if by_column else (some, every)
        hashes[i] += np.einsum("ij,j->i", _bits(rows[i, j], gaps, zero), keys[j])
    return int(_mixed(hashes).sum())


def _bits(values: np.ndarray, gaps: bool, zero: float) -> np.ndarray:
    values = np.add(values, zero, dtype=np.float64)
    if gaps:
        values[np.isnan(values)] = np.nan
    bits = values.view(np.uint64)
    bits ^= bits >> np.uint64(32)  # small integers differ only in their high bits
    return bits


def _mixed(hashes: np.ndarray) -> np.ndarray:
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # SplitMix64's
        hashes ^= hashes >> np.uint64(31)
        hashes *= np.uint64(multiplier)
    return hashes ^ (hashes >> np.uint64(31))
