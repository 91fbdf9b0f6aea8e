"""Drawing rows from a stream of unknown length: those with the smallest seeded keys."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from pca_cli.core import hashing
from pca_cli.pipeline.run.store import Kept, Store
from pca_cli.tables.block import Block
from pca_cli.tables.levels import levels

# A stratum's share is known only at the end. Keeping three times the sample, and at least 32 rows of
# each stratum, leaves one short with a probability under 1e-12.
SURPLUS, RESERVE = 3, 32


@dataclass(frozen=True, eq=False)
class Draw:
    """Up to `size` usable rows, spread evenly over a data set. It merges, so it can be part of any pass."""

    size: int
    bar: float  # no key above it can be drawn
    pieces: tuple[tuple[np.ndarray, Block], ...]

    @classmethod
    def of(cls, size: int, seed: int, rows: int, block: Block) -> Self:
        """Knowing that there are at least so many `rows` saves holding those that have no chance."""
        keys, bar = hashing.spread(block.ids, seed), min(SURPLUS * size / max(rows, 1), 1.0)
        hopeful = keys < bar if block.usable is None else (keys < bar) & block.usable
        piece = (keys, block) if hopeful.all() else (keys[hopeful], block.take(np.flatnonzero(hopeful)))
        return cls(size, bar, (piece,))

    def merge(self, other: Self) -> Self:
        bar = min(self.bar, other.bar)
        both = type(self)(self.size, bar, self.pieces + other._below(bar).pieces)
        keys = [keys for keys, _ in both.pieces]
        return both._below(both._last_key()) if sum(map(len, keys)) > SURPLUS * self.size else both

    def rows(self) -> Block | None:
        """In the order of their keys, so that any first few are a sample too. `places` hold their ids."""
        if not (pieces := self._below(self._last_key()).pieces):
            return None
        whole = Block.joined([Block(np.asarray(block.values), block.carried, block.ids) for _, block in pieces])
        return whole.take(np.argsort(np.concatenate([keys for keys, _ in pieces]), kind="stable"))

    def _last_key(self) -> float:
        keys = np.concatenate([[self.bar], *(keys for keys, _ in self.pieces)])
        return float(np.partition(keys, self.size)[self.size]) if len(keys) > self.size else self.bar

    def _below(self, bar: float) -> Self:
        chosen = ((keys, block, np.flatnonzero(keys < bar)) for keys, block in self.pieces)
        pieces = ((keys[rows], block if len(rows) == len(keys) else block.take(rows)) for keys, block, rows in chosen)
        return type(self)(self.size, bar, tuple(piece for piece in pieces if len(piece[0])))


class Reservoir:
    """`size` rows, drawn by their positions alone and held in a store. Draws with another `salt` are independent."""

    def __init__(self, size: int, seed: int, store: Store, salt: int = 0) -> None:
        self.size, self.seed, self.store, self.salt = size, seed, store, salt
        self._seen: Counter[int] = Counter()
        self._strata: dict[str, int] = {}
        self._counts, self._bars = np.zeros(0, int), np.zeros(0)
        self._pool: list[tuple[Kept, np.ndarray, np.ndarray]] = []
        self._fresh = self._settled = 0

    def add(self, block: Block, strata: pa.Array | None = None, only_usable: bool = False) -> None:
        count = len(block.values)
        keys = hashing.draws(self.seed, self.salt + block.source, self._seen[block.source], count)
        self._seen[block.source] += count
        groups = np.zeros(count, int)
        if strata is not None and (found := levels(strata)):
            groups = np.array([self._strata.setdefault(label, len(self._strata)) for label in found[0]], int)[found[1]]
        if new := max(len(self._strata), 1) - len(self._counts):
            self._counts, self._bars = np.append(self._counts, [0] * new), np.append(self._bars, [2.0] * new)
        self._counts += np.bincount(groups, minlength=len(self._counts))
        hopeful = keys < np.maximum(self._bars[groups], self._common_bar)
        rows = np.flatnonzero(hopeful & block.usable if only_usable and block.usable is not None else hopeful)
        if len(rows):
            self._pool.append((self.store.keep(block.take(rows)), keys[rows], groups[rows]))
            self._fresh += len(rows)
        if self._fresh > max(self.size, self._settled):
            self._thin(np.full(len(self._counts), RESERVE if self._strata else self.size), self._common_bar)

    def result(self) -> list[Kept]:
        """In input order."""
        if self._pool:
            total = int(self._counts.sum())
            quotas, remainders = np.divmod(self._counts * min(self.size, total), total)
            quotas[np.argsort(-remainders, kind="stable")[: remainders.sum() // total]] += 1
            self._thin(quotas, 0)
        return [kept for kept, _, _ in self._pool]

    @property
    def _common_bar(self) -> float:
        return SURPLUS * self.size / max(self._seen.total(), 1) if self._strata else 0

    def _thin(self, quotas: np.ndarray, bar: float) -> None:
        """Keep each stratum's quota of smallest keys, and any key below `bar`."""
        keys, groups = (np.concatenate([piece[i] for piece in self._pool]) for i in (1, 2))
        order = np.lexsort((keys, groups))
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
        last = ranks == quotas[groups] - 1
        self._bars[groups[last]] = keys[last]
        stays = (ranks < quotas[groups]) | (keys < bar)
        pool, self._pool, self._fresh, self._settled = self._pool[::-1], [], 0, int(stays.sum())
        while pool:  # piece by piece, so that the sample is never held twice
            kept, keys, groups = pool.pop()
            rows, stays = np.flatnonzero(stays[: len(keys)]), stays[len(keys) :]
            if len(rows):
                kept = kept if len(rows) == len(keys) else self.store.keep(kept.get().take(rows))
                self._pool.append((kept, keys[rows], groups[rows]))
