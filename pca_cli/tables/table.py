"""What every kind of table offers, and the blocks that it is read in."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from pca_cli.core.errors import PcaError, quoted
from pca_cli.core.sparse import Sparse
from pca_cli.tables import arrays

HEAD_ROWS, HEAD_BYTES = 10_000, 16 << 20  # so much of the first table fixes the roles
MOST_COLUMNS = 2_000_000

_BY_ROW = ("values", "places", "usable", "gaps", "weights", "raw")

Mapper = Callable[[Sequence[Callable[[], Any]]], Iterable[Any]]


@dataclass(frozen=True)
class Context:
    """What a reader is told besides the user's flags."""

    block_cells: int
    memory: int  # what it may hold
    expected: frozenset[str] = frozenset()  # names that help to tell a header of numbers from data
    live: bool = False  # rows from a pipe are wanted as they come
    booleans: bool = False  # a measured column of true and false is 1 and 0
    repeatable: bool = False  # a pipe will be read more than once
    keep_empty_rows: bool = False  # in a file of scores, a row of separators stands for a row with gaps


@dataclass(frozen=True)
class Profile:
    """What each column holds, and the lengths of the vector columns by position. No `kinds` if no rows.

    A kind is "integers", "numbers", "vector", or else the reason to carry the column.
    """

    kinds: Sequence[str]
    lengths: dict[int, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Roles:
    """Positions of the columns to read, with the `measured` ones rising."""

    measured: np.ndarray
    carried: Sequence[int] = ()
    lengths: dict[int, int] = field(default_factory=dict)
    sparse: bool = False  # a sparse table may give its measurements as they are


@dataclass(frozen=True)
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
        return self.places + (self.source << 44) if self.source else self.places

    @property
    def size(self) -> int:
        return sum(array.nbytes for array in self._by_row.values()) + sum(
            column.get_total_buffer_size() for column in self.carried
        )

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
            yield replace(
                piece, values=np.asarray(piece.values), raw=None if piece.raw is None else np.asarray(piece.raw)
            )

    def columns(self, kept: np.ndarray) -> "Block":
        return replace(self, values=self.values[:, kept], raw=None if self.raw is None else self.raw[:, kept])

    def only_usable(self) -> "Block":
        return self if self.count == len(self.values) else self.take(np.flatnonzero(self.usable))  # type: ignore[arg-type]

    def bare(self) -> "Block":
        return replace(self, carried=(), gaps=None, raw=None)

    @property
    def _by_row(self) -> dict[str, Any]:
        return {name: array for name in _BY_ROW if (array := getattr(self, name)) is not None}


class Matrix(NamedTuple):
    """A NumPy or SciPy matrix as an input, with any names that its columns are known to have."""

    values: Any
    names: Sequence[str] | None = None


class Task(NamedTuple):
    """Gives a block of about so many `cells`, on any thread."""

    cells: int
    read: Callable[[], Block]
    source: int = 0


class Review(NamedTuple):
    notes: Sequence[str] = ()
    cautions: Sequence[str] = ()


class Table:
    name: str
    context: Context
    columns: Sequence[str]
    remarks: Sequence[str]  # what was not plain about the layout, for the note on what was read

    path = ""  # as it was given
    doubts: Sequence[str] = ()  # cautions about it
    location: str | None = None  # the file, if other machines can read it
    repeatable = True
    quick = False  # reading it again costs no more than keeping it
    headerless = False
    turned = False  # its columns were rows, or are genes, so their names say nothing of their roles
    labels = 0  # if so, how many columns come before those
    sparse = False
    transposed = False  # it has heeded --transpose by itself
    at_least = 0  # rows, as far as can be told without reading them
    size = 0  # in bytes
    footprint = 0  # the memory that reading it takes, besides the blocks
    strands = 1  # how many threads can decode parts of it side by side

    def profile(self) -> Profile:
        raise NotImplementedError

    def head(self, chosen: Sequence[int]) -> list[pa.Array]:
        """The first rows of these rising columns."""
        raise NotImplementedError

    def numbers(self, cells: pa.Array) -> np.ndarray:
        """For some of its cells: NaN for a gap, and an infinity for anything else that is not a number."""
        raise NotImplementedError

    def holds_vectors(self, column: int) -> bool:
        return False

    def review(self, ledger: Any, rows: int) -> Review:
        """Refuse what only all the rows together can show."""
        return Review()

    def type_of(self, column: int) -> pa.DataType:
        raise NotImplementedError

    def place(self, number: int) -> str:
        """'sales.csv, line 12', for a number in `Block.places`."""
        return f"{self.name}, row {number + 1}"

    def tasks(self, roles: Roles) -> Iterator[Task | None]:
        """One pass, in order, with None wherever a live pipe has nothing more for now."""
        raise NotImplementedError

    def in_blocks_for(self, growth: float) -> Self:
        """With fewer cells in a block, as each is about to turn into so many."""
        table = copy(self)
        table.context = replace(self.context, block_cells=int(self.context.block_cells / growth) + 1)
        return table

    def split(self, size: int, mapper: Mapper) -> list[Self]:
        """Parts of about `size` bytes that can be read apart. `mapper` runs any work that it takes to find them."""
        return [self]


def distinct(names: Sequence[str]) -> tuple[list[str], list[str]]:
    """The names with repeats numbered (a, a.1) and blanks after the first named by position; a remark on that."""
    names = [name or (f"V{i + 1}" if i else "") for i, name in enumerate(names)]
    taken = set(names)
    if len(taken) == len(names):
        return names, []
    repeats: dict[str, int] = {}
    for i, name in enumerate(names):
        if name in repeats:
            while names[i] in taken:
                repeats[name] += 1
                names[i] = f"{name}.{repeats[name]}"
            taken.add(names[i])
            example = names[i]
        repeats.setdefault(name, 0)
    return names, [f"repeated names are numbered, as in {quoted(example)}"]


def check_width(name: str, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise PcaError(f"{name} has over {MOST_COLUMNS:,} columns, which is the limit.")
