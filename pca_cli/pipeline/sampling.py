"""Drawing rows from a stream of unknown length: those with the smallest seeded keys."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from pca_cli.core import hashing
from pca_cli.tables import arrays
from pca_cli.tables.encode import as_text
from pca_cli.tables.table import Block

# A stratum's share is known only at the end. Keeping three times the sample, and at least 32 rows of
# each stratum, leaves one short with a probability under 1e-12.
SURPLUS, RESERVE = 3, 32


class Labels:
    """Numbers the distinct values of a column in order of appearance, across blocks."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}

    def encode(self, column: pa.Array, most: int | None = None) -> np.ndarray | None:
        """None once there are more than `most` values."""
        encoded = as_text(column).dictionary_encode()
        if most is not None and len(encoded.dictionary) > 2 * most:
            return None
        labels = [unicodedata.normalize("NFC", label.strip()) for label in encoded.dictionary.to_pylist()]
        numbers = np.array([self.numbers.setdefault(label, len(self.numbers)) for label in labels], int)
        if most is not None and len(self.numbers) > most:
            return None
        return numbers[arrays.to_numpy(encoded.indices, np.int32)]


class Reservoir:
    """`size` rows in input order. Draws for different purposes are independent if their `salt` differs."""

    def __init__(self, size: int, seed: int, salt: int = 0) -> None:
        self.size, self.seed, self.salt = size, seed, salt
        self.seen: Counter[int] = Counter()
        self._labels, self._stratified = Labels(), False
        self._counts, self._bars = np.zeros(0, int), np.zeros(0)
        self._pool: list[tuple[Block, np.ndarray, np.ndarray]] = []
        self._fresh = self._settled = 0

    @property
    def rows_held(self) -> int:
        return self._fresh + self._settled

    def add(self, block: Block, strata: pa.Array | None = None, only_usable: bool = False) -> None:
        count = len(block.values)
        keys = hashing.draws(self.seed, self.salt + block.source, self.seen[block.source], count) / 2.0**64
        self.seen[block.source] += count
        groups = None if strata is None else self._labels.encode(strata)
        self._stratified = groups is not None
        groups = np.zeros(count, int) if groups is None else groups
        new = max(len(self._labels.numbers), 1) - len(self._counts)
        if new:
            self._counts, self._bars = np.append(self._counts, [0] * new), np.append(self._bars, [2.0] * new)
        self._counts += np.bincount(groups, minlength=len(self._counts))
        hopeful = keys < np.maximum(self._bars[groups], self._common_bar)
        rows = np.flatnonzero(hopeful & block.usable if only_usable and block.usable is not None else hopeful)
        if len(rows):
            self._pool.append((_take(block, rows), keys[rows], groups[rows]))
            self._fresh += len(rows)
        if self._fresh > max(self.size, self._settled):
            self._thin(np.full(len(self._counts), RESERVE if self._stratified else self.size), self._common_bar)

    def result(self) -> Block | None:
        if not self._pool:
            return None
        total = int(self._counts.sum())
        quotas, remainders = np.divmod(self._counts * min(self.size, total), total)
        quotas[np.argsort(-remainders, kind="stable")[: remainders.sum() // total]] += 1
        self._thin(quotas, 0)
        return self._pool[0][0]

    @property
    def _common_bar(self) -> float:
        return SURPLUS * self.size / max(self.seen.total(), 1) if self._stratified else 0

    def _thin(self, quotas: np.ndarray, bar: float) -> None:
        """Keep each stratum's quota of smallest keys, and any key below `bar`."""
        blocks, *rest = zip(*self._pool, strict=True)
        keys, groups = map(np.concatenate, rest)
        order = np.lexsort((keys, groups))
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
        last = ranks == quotas[groups] - 1
        self._bars[groups[last]] = keys[last]
        rows = np.flatnonzero((ranks < quotas[groups]) | (keys < bar))
        self._pool = [(_take(_joined(blocks), rows), keys[rows], groups[rows])]
        self._fresh, self._settled = 0, len(rows)


def _take(block: Block, rows: np.ndarray) -> Block:
    usable = None if block.usable is None else block.usable[rows]
    carried = [arrays.take(column, rows) for column in block.carried]
    return replace(block, values=block.values[rows], carried=carried, usable=usable)


def _joined(blocks: Sequence[Block]) -> Block:
    masks = [np.ones(len(block.values), bool) if block.usable is None else block.usable for block in blocks]
    usable = np.concatenate(masks)
    return Block(
        np.concatenate([block.values for block in blocks]),
        [pa.concat_arrays(pieces) for pieces in zip(*(block.carried for block in blocks), strict=True)],
        gaps=any(block.gaps for block in blocks),
        usable=None if usable.all() else usable,
    )
