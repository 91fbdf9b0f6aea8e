"""Columns whose numbers have marks: what --parse-numbers took off them, and marks that do not go together."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pca_cli.core.errors import PcaError, counted, listed, quoted, to_paste
from pca_cli.tables import arrays
from pca_cli.tables.table import Review
from pca_cli.tables.text.values.numbers import MULTIPLIERS, Notation, marks_of

_MAGNITUDE = re.compile(r"m| ?(k|[KMB]|mm?n|[bt]n|MM|(?i:thousand|[mb]illion)s?)")  # which no flag would be


@dataclass(frozen=True, eq=False)
class Marks:
    """By column name: its `numbers`, and by (name, what followed the number) those that had a mark."""

    numbers: Counter[str]
    marked: Counter[tuple[str, str]]

    @classmethod
    def of(cls, name: str, texts: pa.Array, values: np.ndarray, notation: Notation) -> Self:
        _, parts = marks_of(arrays.take(texts, np.flatnonzero(np.isfinite(values))), notation)
        suffixes = pc.value_counts(parts.field("suffix")).to_pylist()
        marked = Counter({(name, each["values"]): each["counts"] for each in suffixes})
        return cls(Counter({name: int(np.isfinite(values).sum())}), marked)

    def merge(self, other: Self) -> Self:
        return type(self)(self.numbers + other.numbers, self.marked + other.marked)

    def review(self, table: str) -> Review:
        columns, multiplied = defaultdict[str, dict[str, int]](dict), []
        for (name, suffix), count in self.marked.items():
            columns[name][suffix] = count
        for name, suffixes in columns.items():
            worded = {suffix: count for suffix, count in suffixes.items() if re.match(r" ?[^\W_]| ?°", suffix)}
            units = {re.sub(r"(?<=..)s$", "", suffix.strip(" .")) for suffix in worded.keys() - MULTIPLIERS.keys()}
            bare = self.numbers[name] > sum(worded.values())
            scaled = worded.keys() & MULTIPLIERS.keys()
            if any(map(_MAGNITUDE.fullmatch, worded.keys() - scaled)) if bare else len(units) + bool(scaled) > 1:
                raise PcaError(
                    f"{table}, column {quoted(name)} mixes units: {listed([*worded, *['none'] * bare])}.",
                    f"Convert them to one, or leave it out with {to_paste('-x', name)}",
                )
            multiplied += [name] * bool(scaled)
        counts = [f"{name} ({sum(suffixes.values()):,})" for name, suffixes in columns.items()]
        notes = [f"took a mark or a unit off {counted(self.marked.total(), 'cell')}, in {listed(counts, 4)}"]
        cautions = [
            f"K, M and B were read as thousands, millions and billions in {listed(multiplied)}; "
            f"if they are not, use {to_paste('-x', *multiplied[:20])}"
        ]
        return Review(notes * bool(columns), cautions * bool(multiplied))


def check_percents(place: Callable[[int], str], name: str, texts: pa.Array, values: np.ndarray) -> None:
    """Refuse 12% beside 0.12, as a spreadsheet has them where only some cells are formatted."""
    signed = arrays.matches(texts, "%")
    bare, sizes = np.flatnonzero(~signed & (np.abs(values) > 0)), np.abs(values)
    if (
        len(bare)
        and (sizes[bare] <= 1).all()
        and (sizes[bare] < 1).any()
        and (sizes[signed] > 1).sum() > signed.sum() / 2
    ):
        one, other = (texts[int(row)].as_py().strip() for row in (bare[0], signed.argmax()))
        raise PcaError(
            f"{place(bare[0])}, column {quoted(name)}: {one} could be a share or a percentage, beside {other}.",
            f"Write them all one way, or leave the column out with {to_paste('-x', name)}",
        )
