"""Joining a sample sheet to the carried columns."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from pca_cli.core.errors import PcaError, listed, quoted
from pca_cli.tables import arrays
from pca_cli.tables.formats import shown
from pca_cli.tables.opening import open_table
from pca_cli.tables.reading import Reading
from pca_cli.tables.table import Context, Roles, distinct


def _unpunctuated(key: str) -> str:
    """R turns 6h-mock into X6h.mock. Between digits a mark still parts them."""
    return re.sub(r"^X(?=[0-9._])|(?<![0-9])[\W_]+|[\W_]+(?![0-9])", "", re.sub(r"[\W_]+", ".", key.strip())).casefold()


def _file_name(key: str) -> str:
    """featureCounts names a sample by the path of its file."""
    return _unpunctuated(re.sub(r"(?i).*[/\\]|(\.?Aligned\..*|\.sorted)?(\.[a-z]{2,6}){1,3}$", "", key.strip()))


_SPELLINGS: tuple[Callable[[str], str], ...] = (str.strip, _unpunctuated, _file_name)  # the strictest first


class Sheet:
    """A small table with a column that matches the carried column number `key`. `schema` is that of its others."""

    def __init__(
        self, path: str, reading: Reading, context: Context, carried: pa.Schema, labels: tuple[int, Sequence[str]]
    ) -> None:
        table = open_table(path, Reading(header=True, encoding=reading.encoding, decimal=".", totals="keep"), context)
        everything = range(len(table.columns))
        blocks = [task.read().carried for task in table.tasks(Roles(np.empty(0, int), everything)) if task]
        columns = [pa.concat_arrays(pieces) for pieces in zip(*blocks, strict=True)]
        if not columns or not len(columns[0]):
            raise PcaError(f"{shown(path)} has no rows.")
        self._path, self.key = shown(path), labels[0]
        indexes = [_indexes(arrays.as_text(column).to_pylist()) for column in columns]
        found = [[_rows(each, label) for label in labels[1]] for each in indexes]
        best = max(everything, key=lambda j: (sum(len(rows) == 1 for rows in found[j]), sum(map(bool, found[j]))))
        self._indexes, self._name = indexes[best], table.columns[best]
        self._columns = columns[:best] + columns[best + 1 :]
        names, _ = distinct([*carried.names, *(table.columns[j] for j in everything if j != best)])
        self.schema = pa.schema(zip(names[len(carried) :], (column.type for column in self._columns), strict=True))

    def rows_for(self, labels: pa.Array) -> list[pa.Array]:
        encoded = arrays.as_text(labels).dictionary_encode()
        rows = np.array([self._row(label) for label in encoded.dictionary.to_pylist()], int)
        return [arrays.take(column, rows[arrays.to_numpy(encoded.indices, np.int32)]) for column in self._columns]

    def _row(self, label: str) -> int:
        if len(rows := _rows(self._indexes, label)) > 1:
            raise PcaError(
                f"{self._path} has the key {quoted(label.strip())} more than once.", "Keep one row for each."
            )
        if not rows:
            raise PcaError(
                f"{self._path} has no row for {quoted(label.strip())}.",
                f"Its column {quoted(self._name)} matches best, and has {listed(list(self._indexes[0]), 3)}.",
            )
        return rows[0]


def _indexes(keys: Sequence[str]) -> list[dict[str, list[int]]]:
    indexes = [defaultdict[str, list[int]](list) for _ in _SPELLINGS]
    for spell, index in zip(_SPELLINGS, indexes, strict=True):
        for row, key in enumerate(keys):
            index[spell(key)].append(row)
    return list(map(dict, indexes))


def _rows(indexes: Sequence[dict[str, list[int]]], label: str) -> list[int]:
    keys = (index.get(spell(label), []) for spell, index in zip(_SPELLINGS, indexes, strict=True) if spell(label))
    return next(filter(None, keys), indexes[0].get(label.strip(), []))
