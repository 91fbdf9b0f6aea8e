"""Some rows of a table, as they travel through a pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from pca_cli.core.sparse import Sparse
from pca_cli.tables import arrays

PLACE_BITS = 44  # of a row's id; those above are the number of its table
_BY_ROW = ("values", "places", "usable", "gaps", "weights", "raw")


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows of one table: measurements (n, m) and carried columns.

    The measurements are float64 or float32 with NaN in the gaps, or `Sparse`.
    """

    values: np.ndarray
    carried: Sequence[pa.Array]
    places: np.ndarray  # each row's line or row number
    ledger: Any = None  # for the table's own `review`, once those of all its blocks are merged
    usable: np.ndarray | None = None  # the rows that a fit takes; None if it takes all
    source: int = 0  # which table of the data set
    digests: tuple[int, ...] = ()
    gaps: np.ndarray | None = None  # (n, the table's own measurements), if there are any
    weights: np.ndarray | None = None  # (n,)
    raw: np.ndarray | None = None  # the values before their steps, where they are wanted back unchanged
    levels: Any = None  # a count of those that the coding does not know

    @classmethod
    def joined(cls, blocks: Sequence["Block"]) -> "Block":
        if len(blocks) == 1:
            return blocks[0]

        def stacked(name: str, absent: bool = False) -> Any:
            parts = [getattr(block, name) for block in blocks]
            if (some := next((part for part in parts if part is not None), None)) is None:
                return None
            if isinstance(some, Sparse):
                return Sparse.stacked(parts)
            shapes = ((len(block.values), *some.shape[1:]) for block in blocks)
            pairs = zip(parts, shapes, strict=True)
            return np.concatenate([np.full(shape, absent) if part is None else part for part, shape in pairs])

        carried = [pa.concat_arrays(pieces) for pieces in zip(*(block.carried for block in blocks), strict=True)]
        by_row = {name: stacked(name, name == "usable") for name in _BY_ROW}
        return cls(carried=carried, source=blocks[0].source, **by_row)

    @cached_property
    def count(self) -> int:
        """Of usable rows."""
        return len(self.values) if self.usable is None else int(self.usable.sum())

    @property
    def fitted(self) -> np.ndarray:
        return self.values if self.count == len(self.values) else self.values[self.usable]

    @property
    def fitted_weights(self) -> np.ndarray | None:
        return self.weights if self.weights is None or self.usable is None else self.weights[self.usable]

    @property
    def ids(self) -> np.ndarray:
        """A number for each row that no other in the data set has."""
        return self.places + (self.source << PLACE_BITS) if self.source else self.places

    @property
    def size(self) -> int:
        carried = sum(column.get_total_buffer_size() for column in self.carried)
        return carried + sum(array.nbytes for array in self._by_row.values())

    def take(self, rows: np.ndarray) -> "Block":
        carried = [arrays.take(column, rows) for column in self.carried]
        return Block(carried=carried, source=self.source, **{name: each[rows] for name, each in self._by_row.items()})

    def slab(self, columns: slice) -> np.ndarray:
        """Some columns of the usable rows."""
        values = np.asarray(self.values[:, columns])
        return values if self.usable is None else values[self.usable]

    def merge(self, other: "Block") -> "Block":
        return Block.joined([self, other])

    def dense(self, cells: int) -> Iterator["Block"]:
        """Itself, or if it is sparse, pieces of up to twice so many cells."""
        if not isinstance(self.values, Sparse):
            yield self
            return
        count = min(self.values.size // (2 * cells) + 1, len(self.values))
        for rows in np.array_split(np.arange(len(self.values)), count):
            piece = self if count == 1 else self.take(rows)
            raw = None if piece.raw is None else np.asarray(piece.raw)
            yield replace(piece, values=np.asarray(piece.values), raw=raw)

    def columns(self, kept: np.ndarray) -> "Block":
        return replace(self, values=self.values[:, kept], raw=None if self.raw is None else self.raw[:, kept])

    def only_usable(self) -> "Block":
        return self if self.count == len(self.values) else self.take(np.flatnonzero(self.usable))  # type: ignore[arg-type]

    def bare(self) -> "Block":
        return replace(self, carried=(), gaps=None, raw=None)

    @property
    def _by_row(self) -> dict[str, Any]:
        return {name: array for name in _BY_ROW if (array := getattr(self, name)) is not None}
