"""What every kind of table offers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from pca_cli.core.errors import PcaError, quoted
from pca_cli.tables.block import Block

HEAD_ROWS, HEAD_BYTES = 10_000, 16 << 20  # so much of the first table fixes the roles
MOST_COLUMNS = 2_000_000


Mapper = Callable[[Sequence[Callable[[], Any]]], Iterable[Any]]


@dataclass(frozen=True, eq=False)
class Context:
    """What a reader is told besides the user's flags."""

    block_cells: int
    memory: int  # what it may hold
    expected: frozenset[str] = frozenset()  # names that help to tell a header of numbers from data
    live: bool = False  # rows from a pipe are wanted as they come
    booleans: bool = False  # a measured column of true and false is 1 and 0
    repeatable: bool = False  # a pipe will be read more than once
    keep_empty_rows: bool = False  # in a file of scores, a row of separators stands for a row with gaps


@dataclass(frozen=True, eq=False)
class Profile:
    """What each column holds, and the lengths of the vector columns by position. No `kinds` if no rows.

    A kind is "integers", "numbers", "vector", or else the reason to carry the column.
    """

    kinds: Sequence[str]
    lengths: dict[int, int] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Roles:
    """Positions of the columns to read, with the `measured` ones rising."""

    measured: np.ndarray
    carried: Sequence[int] = ()
    lengths: dict[int, int] = field(default_factory=dict)
    sparse: bool = False  # a sparse table may give its measurements as they are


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
