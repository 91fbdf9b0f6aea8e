"""What every kind of table offers, and the blocks that it is read in."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal, Protocol

import numpy as np
import pyarrow as pa

from pca_cli.core.errors import PcaError, quoted
from pca_cli.tables.totals import Ledger

HEAD_ROWS, HEAD_BYTES = 10_000, 16 << 20  # so much of the first table fixes the roles
MOST_COLUMNS = 2_000_000

Kind = Literal[
    "integers", "numbers", "vector", "text", "dates", "booleans", "codes", "index", "empty", "nested", "uneven lists"
]


@dataclass(frozen=True)
class Profile:
    """What each column holds, and the lengths of the vector columns by position. No `kinds` if no rows."""

    kinds: Sequence[Kind]
    lengths: dict[int, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Roles:
    """Positions of a table's columns, rising. `watched` ones are carried only because they began empty."""

    measured: np.ndarray
    carried: Sequence[int] = ()
    watched: Sequence[int] = ()
    lengths: dict[int, int] = field(default_factory=dict)
    order: np.ndarray | None = None  # puts the measurements, vectors spread out, in the data set's order


@dataclass(frozen=True)
class Block:
    """Some rows: float64 measurements (n, m) with NaN in the gaps, and the carried columns."""

    values: np.ndarray
    carried: list[pa.Array]
    places: np.ndarray | None = None  # each row's line or row number, for messages
    ledger: Ledger | None = None
    gaps: bool = False
    usable: np.ndarray | None = None  # the rows that a fit takes, unless that is all of them
    source: int = 0  # which table of the data set

    @property
    def count(self) -> int:
        """Of usable rows."""
        return len(self.values) if self.usable is None else int(self.usable.sum())

    @property
    def fitted(self) -> np.ndarray:
        return self.values if self.usable is None else self.values[self.usable]

    def pieces(self, cells: float) -> Iterator["Block"]:
        """In nearly equal parts of about so many cells, or whole if it has fewer."""
        count = min(max(1, round(self.values.size / cells)), len(self.values)) or 1
        for start, stop in pairwise(len(self.values) * i // count for i in range(count + 1)):
            usable = None if self.usable is None else self.usable[start:stop]
            carried = [column[start:stop] for column in self.carried]
            yield replace(self, values=self.values[start:stop], carried=carried, usable=usable)


class Table(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def columns(self) -> Sequence[str]: ...

    @property
    def remarks(self) -> Sequence[str]:
        """What was not plain about the layout, for the note on what was read."""

    @property
    def repeatable(self) -> bool: ...

    def profile(self) -> Profile: ...

    def type_of(self, column: int) -> pa.DataType: ...

    def place(self, number: int) -> str:
        """'sales.csv, line 12', for a number in `Block.places`."""

    def tasks(self, roles: Roles) -> Iterator[Callable[[], Block]]:
        """One pass. The tasks come in order and can run on any thread; measurements are in file order."""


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


def late_number(place: str, column: str) -> PcaError:
    return PcaError(
        f"{place}, column {quoted(column)}: a number in a column that is carried because it begins empty.",
        f"Leave it out with -x {quoted(column)}, or list the measurements with -c.",
    )


def bad_cell(place: str, column: str, text: str, hint: str = "") -> PcaError:
    hint = hint or f"Correct the cell, or count it as missing with --na {quoted(text)}."
    return PcaError(f"{place}, column {quoted(column)}: {quoted(text)} is not a number.", hint)
