"""A table over Arrow batches. A format adds only `batches`, and whatever its metadata tells."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from pca_cli.core.merging import total
from pca_cli.tables import arrays
from pca_cli.tables.block import Block
from pca_cli.tables.reading import Reading
from pca_cli.tables.table import (
    HEAD_BYTES,
    HEAD_ROWS,
    Context,
    Profile,
    Review,
    Roles,
    Table,
    Task,
    check_width,
    distinct,
)
from pca_cli.tables.text.cells import Cells
from pca_cli.tables.text.values.kinds import column_kinds
from pca_cli.tables.text.values.marks import Marks
from pca_cli.tables.text.values.numbers import Notation
from pca_cli.tables.typed import columns

LARGEST_BATCH = 8 << 20  # of carried cells
_TENSOR_TYPES = {pa.type_for_alias(name).id for name in ("f8", "f4", "i8", "i4", "i2", "i1", "u1")}


class TypedTable(Table):
    quick = True
    first = 0  # the number of its first row, if it is a part
    loose = False  # a column of numbers is stored as text if one cell is not a number
    batching = 5  # Arrow pays for each column of each batch, so a wide table gets so many times the cells

    def __init__(self, name: str, schema: pa.Schema, rows: int, reading: Reading, context: Context) -> None:
        check_width(name, len(schema))
        self.name, self.types, self.reading, self.context = name, schema.types, reading, context
        self.columns, self.remarks = distinct(schema.names)
        self.notation = Notation(reading.decimal, reading.na, reading.parse_numbers)
        self.at_least = min(rows, reading.rows or rows)

    def batches(self, chosen: Sequence[int], rows: int) -> Iterator[pa.RecordBatch]:
        """These rising columns, best in batches of so many rows. Longer ones are cut by the caller."""
        raise NotImplementedError

    def declared(self) -> dict[int, str]:
        """The kinds that the file itself states, or shows without reading."""
        return {}

    def type_of(self, column: int) -> pa.DataType:
        return self.types[column]

    def profile(self) -> Profile:
        declared, lists = self.declared(), {}
        kinds = [declared.get(j) or columns.kind_of(kind) for j, kind in enumerate(self.types)]
        open_kinds = ("integers", "numbers", "vector", *["text"] * self.loose)
        unsure = [j for j, kind in enumerate(kinds) if kind in open_kinds and j not in declared]
        if not ((head := self._head(unsure, HEAD_ROWS) if unsure else []) or (self.at_least and not unsure)):
            return Profile([])
        for j, column in zip(unsure, pa.concat_batches(head).columns if unsure else (), strict=True):
            if kinds[j] == "text":
                kinds[j] = self._kind_of_text(column) if columns.is_string(column.type) else "text"
            elif kinds[j] != "vector" and np.isnan(self.numbers(column)).all():
                kinds[j] = "empty"
            if kinds[j] == "vector":
                lists[j] = column
        return columns.with_lengths(kinds, lists, self.notation)

    def head(self, chosen: Sequence[int]) -> list[pa.Array]:
        batches = self._head(list(chosen), 500) if chosen else []
        return pa.concat_batches(batches).columns if batches else [pa.nulls(0)] * len(chosen)

    def numbers(self, cells: pa.Array) -> np.ndarray:
        values = None if pa.types.is_boolean(cells.type) else columns.floats(cells, self.notation)
        return np.full(len(cells), np.inf) if values is None else values

    def holds_vectors(self, column: int) -> bool:
        return columns.is_vector(self.types[column]) or columns.is_string(self.types[column])

    def review(self, ledger: Marks, rows: int) -> Review:
        return ledger.review(self.name)

    def tasks(self, roles: Roles) -> Iterator[Task | None]:
        measured = roles.measured.tolist()
        wanted = sorted({*measured, *roles.carried})
        at, width = {column: i for i, column in enumerate(wanted)}, len(wanted) + sum(roles.lengths.values())
        rows = self.context.block_cells * (1 if width < 500 else self.batching) // width
        if 32 * width * (enough := min(512, self.at_least, self.context.block_cells // 500)) <= self.context.memory:
            rows = max(rows, enough)
        if bulky := sorted(j for j in roles.carried if not pa.types.is_primitive(self.types[j])):
            rows = min([rows, *(LARGEST_BATCH * len(head) // (head.nbytes + 1) for head in self._head(bulky, 64))])
        alike = defaultdict(list)  # columns of one plain type are converted together
        for j in measured:
            alike[self.types[j].id if self.types[j].id in _TENSOR_TYPES else -1 - j].append(j)
        first = self.first
        for batch in self._limited(wanted, max(rows, 1)):
            yield Task(len(batch) * width, partial(self._block, batch, first, roles, at, list(alike.values())))
            first += len(batch)

    def _limited(self, chosen: Sequence[int], rows: int) -> Iterator[pa.RecordBatch]:
        left = self.reading.rows or np.inf
        for whole in self.batches(chosen, rows):
            for first in range(0, len(whole), rows):
                batch = whole if len(whole) <= min(rows, left) else whole[first : first + min(rows, left)]
                yield batch
                if (left := left - len(batch)) <= 0:
                    return

    def _head(self, chosen: list[int], most: int) -> list[pa.RecordBatch]:
        batches, rows, size = [], 0, 0
        for batch in self._limited(chosen, min(most, 500)):
            batches.append(batch)
            rows, size = rows + len(batch), size + batch.nbytes
            if rows >= most or size >= HEAD_BYTES:
                break
        return batches

    def _kind_of_text(self, column: pa.Array) -> str:
        texts = arrays.as_text(column)
        (kind,) = column_kinds([Cells(texts, (len(texts), 1))], 1, self.notation)
        return "codes" if kind == "integers" and arrays.matches(texts, "^[0-9]+$").all() else kind  # yet made text

    def _block(
        self, batch: pa.RecordBatch, first: int, roles: Roles, at: dict[int, int], alike: list[list[int]]
    ) -> Block:
        def convert(group: list[int]) -> np.ndarray:
            j, kind = group[0], self.types[group[0]]
            if kind.id not in _TENSOR_TYPES:
                place = lambda row: self.place(first + row)  # noqa: E731
                return columns.measurements(batch[at[j]], self.columns[j], roles.lengths.get(j), self.notation, place)
            chosen = batch if len(group) == batch.num_columns else batch.select([at[j] for j in group])
            values = chosen.to_tensor(null_to_nan=True, row_major=False).to_numpy()
            return self.notation.blanked(values if columns.is_single(kind) else values.astype(float, copy=False))

        parts = [convert(group) for group in alike]
        values = parts[0] if len(parts) == 1 else np.concatenate([np.empty((0, len(batch))), *(p.T for p in parts)]).T
        if len(parts) > 1:
            owners = np.concatenate([np.repeat(group, roles.lengths.get(group[0], 1)) for group in alike])
            values = values if (np.diff(owners) >= 0).all() else values.T[np.argsort(owners, kind="stable")].T
        texts = ((group[0], part) for group, part in zip(alike, parts, strict=True) if self.notation.marks)
        marks = total(
            Marks.of(self.columns[j], arrays.as_text(batch[at[j]]), part[:, 0], self.notation)
            for j, part in texts
            if columns.is_string(self.types[j]) and j not in roles.lengths
        )
        return Block(values, [batch[at[j]] for j in roles.carried], np.arange(first, first + len(batch)), marks)
