"""Seeded hashes of row numbers, for sampling, and of rows, for fingerprints."""

import hashlib
from collections.abc import Sequence

import numpy as np


def draws(seed: int, stream: int, start: int, count: int) -> np.ndarray:
    """A uniform uint64 for each of `count` rows from number `start`, whatever the blocks."""
    generator = np.random.PCG64([seed, stream])
    return generator.advance(start).random_raw(count)


def name_keys(names: Sequence[str]) -> np.ndarray:
    """An odd multiplier for each column, so that a row's hash does not depend on column order."""
    digests = b"".join(hashlib.blake2b(name.encode(), digest_size=8).digest() for name in names)
    return np.frombuffer(digests, "<u8") | np.uint64(1)


def digest(rows: np.ndarray, keys: np.ndarray) -> int:
    """The sum of the rows' hashes. Modulo 2⁶⁴, the digests of blocks add up to that of their table."""
    bits = rows.view(np.uint64)
    folded = bits >> np.uint64(32)  # small integers differ only in their high bits
    folded ^= bits
    hashes = np.einsum("ij,j->i", folded, keys)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # SplitMix64's
        hashes ^= hashes >> np.uint64(31)
        hashes *= np.uint64(multiplier)
    return int((hashes ^ (hashes >> np.uint64(31))).sum())
