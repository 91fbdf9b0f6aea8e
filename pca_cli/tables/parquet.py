"""A Parquet file as a table, read a batch at a time."""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import IO, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pca_cli.core.errors import failing_as
from pca_cli.tables import arrays, stripes, typed
from pca_cli.tables.numbers import Notation
from pca_cli.tables.source import Source
from pca_cli.tables.table import HEAD_BYTES, HEAD_ROWS, Block, Profile, Roles, check_width, distinct, late_number


@dataclass(frozen=True)
class ParquetTable:
    source: Source
    file: str | IO[bytes]  # the index is at the end, so a pipe is first copied to an unlinked file
    metadata: pq.FileMetaData
    schema: pa.Schema
    columns: Sequence[str]
    remarks: Sequence[str]
    groups: range
    in_stripes: bool
    counter: range | None  # a last column that is stored only as a range
    repeatable = True

    @classmethod
    def open(cls, source: Source, claim: Callable[[int], bool]) -> Self:
        file: str | IO[bytes] = source.location
        with _failing(source):
            if source.pipe is not None:
                file = tempfile.TemporaryFile()  # noqa: SIM115
                shutil.copyfileobj(source.pipe, file, 1 << 20)
            reader = pq.ParquetFile(file)
            schema = reader.schema_arrow
            check_width(source.name, len(schema))
            in_stripes = not claim(stripes.page_memory(reader.metadata))
            name, counter = _range_index(schema, reader.metadata.num_rows)
        columns, remarks = distinct(schema.names if counter is None else [*schema.names, name])
        groups = range(reader.num_row_groups)
        return cls(source, file, reader.metadata, schema, columns, remarks, groups, in_stripes, counter)

    @property
    def name(self) -> str:
        return self.source.name

    def type_of(self, column: int) -> pa.DataType:
        return self._types[column] if column < len(self.schema) else pa.int64()

    def place(self, number: int) -> str:
        return f"{self.name}, row {number}"

    def profile(self) -> Profile:
        by_type = {kind: typed.kind_of(kind) for kind in set(self._types)}
        kinds, lengths = [by_type[kind] for kind in self._types], {}
        full = self._surely_full()
        unsure = [
            column
            for column, (name, kind) in enumerate(zip(self.schema.names, kinds, strict=True))
            if kind == "vector" or (kind in ("numbers", "integers") and name not in full)
        ]
        converter = typed.Converter(self._notation, self.place)
        for column, head in zip(unsure, self._head(unsure), strict=False):
            if kinds[column] != "vector":
                if np.isnan(converter.column(head, self.columns[column])).all():
                    kinds[column] = "empty"
            elif length := typed.vector_length(head):
                lengths[column] = length
        for column in unsure:
            if kinds[column] == "vector" and column not in lengths:
                kinds[column] = "uneven lists"
        index = _pandas_index(self.schema)
        kinds = ["index" if name in index else kind for name, kind in zip(self.schema.names, kinds, strict=True)]
        if self.counter is not None:
            kinds.append("index")
        return Profile(kinds if self.metadata.num_rows else [], lengths)

    def tasks(self, roles: Roles) -> Iterator[Callable[[], Block]]:
        wanted = sorted({*roles.measured.tolist(), *roles.carried, *roles.watched})
        width = len(wanted) + sum(roles.lengths.values())
        # Arrow pays for each column of each batch, so wide tables get more cells at a time.
        cells = self.source.reading.block_cells * (1 if len(wanted) < 500 else 3 if self.in_stripes else 5)
        types = {self.type_of(column) for column in roles.measured}
        plan = _Plan(roles, {column: i for i, column in enumerate(wanted)}, len(types) == 1 and types <= _PRIMITIVE)
        row = 1 + sum(self.metadata.row_group(group).num_rows for group in range(self.groups.start))
        limit = self.source.reading.rows
        stored = [column for column in wanted if column < len(self.schema)]
        for batch in self._batches(stored, max(1, cells // width)):
            if self.counter is not None and len(stored) < len(wanted):
                labels = np.array(self.counter[row - 1 : row - 1 + len(batch)], np.int64)
                batch = batch.append_column(self.columns[-1], arrays.from_numpy(labels))
            yield partial(self._convert, batch[: None if limit is None else limit + 1 - row], plan, row)
            row += len(batch)
            if limit is not None and row > limit:
                return

    def parts(self, size: int) -> Iterator[Self]:
        """Runs of row groups of about `size` bytes."""
        start = held = 0
        for group in self.groups:
            held += self.metadata.row_group(group).total_byte_size
            if held >= size or group == self.groups[-1]:
                yield replace(self, groups=range(start, group + 1))
                start, held = group + 1, 0

    @cached_property
    def _types(self) -> list[pa.DataType]:
        return self.schema.types

    @cached_property
    def _notation(self) -> Notation:
        return Notation(self.source.reading.decimal, self.source.reading.na)

    def _surely_full(self) -> set[str]:
        """The columns whose statistics show that they begin with numbers, which saves reading them twice."""
        if not self.groups:
            return set()
        with _failing(self.source):
            group = self.metadata.row_group(0)
            chunks = ((chunk, chunk.statistics) for chunk in map(group.column, range(group.num_columns)))
            return {
                chunk.path_in_schema for chunk, facts in chunks if facts and facts.has_min_max and facts.null_count == 0
            }

    def _head(self, columns: list[int]) -> list[pa.Array]:
        batches, rows, size = [], 0, 0
        for batch in self._batches(columns, 500) if columns else ():
            batches.append(batch)
            rows, size = rows + len(batch), size + batch.get_total_buffer_size()
            if rows >= min(HEAD_ROWS, self.source.reading.rows or HEAD_ROWS) or size >= HEAD_BYTES:
                break
        return pa.concat_batches(batches)[: self.source.reading.rows].columns if batches else []

    def _batches(self, columns: Sequence[int], rows: int) -> Iterator[pa.RecordBatch]:
        names = self.schema.names
        by_name = len(names) == len(set(names))

        def read(groups: Sequence[int], chosen: Sequence[int]) -> Iterator[pa.RecordBatch]:
            wanted = [names[i] for i in chosen] if by_name and len(chosen) < len(names) else None
            for batch in reader.iter_batches(rows, groups, wanted, use_threads=not self.in_stripes):
                yield batch if batch.num_columns == len(chosen) else batch.select(chosen)

        with _failing(self.source):
            # Unbuffered, Arrow holds a whole row group of each column; pre-buffered, the whole file.
            reader = pq.ParquetFile(self.file, metadata=self.metadata, pre_buffer=False, buffer_size=1 << 13)
            if not self.in_stripes:
                yield from read(self.groups, columns)
                return
            column_bytes = stripes.page_memory(self.metadata) / len(names)
            for group in self.groups:
                yield from stripes.striped(partial(read, [group]), columns, column_bytes)
                pa.default_memory_pool().release_unused()

    def _convert(self, batch: pa.RecordBatch, plan: "_Plan", first: int) -> Block:
        roles, at = plan.roles, plan.positions
        converter = typed.Converter(self._notation, lambda row: self.place(first + row))
        measured = batch if len(at) == len(roles.measured) else batch.select([at[i] for i in roles.measured])
        lengths = [] if plan.uniform and len(batch) else [roles.lengths.get(column) for column in roles.measured]
        for column in roles.watched:
            if (
                typed.is_number(self._types[column])
                and (late := ~np.isnan(converter.column(batch[at[column]], ""))).any()
            ):
                raise late_number(converter.place(int(late.argmax())), self.columns[column])
        values = converter.matrix(measured, lengths, plan.uniform)
        return Block(values, [batch[at[column]] for column in roles.carried], first + np.arange(len(batch)))


@dataclass(frozen=True)
class _Plan:
    """What is the same for every batch of a pass."""

    roles: Roles
    positions: dict[int, int]
    uniform: bool


_PRIMITIVE = {pa.float64(), pa.float32(), pa.int64(), pa.int32(), pa.int16(), pa.int8(), pa.uint8()}


def _pandas_index(schema: pa.Schema) -> list[Any]:
    """The names of the columns that hold a pandas index, or the description of a range."""
    return json.loads((schema.metadata or {}).get(b"pandas", "{}")).get("index_columns", [])


def _range_index(schema: pa.Schema, rows: int) -> tuple[str, range | None]:
    """pandas stores evenly spaced labels, such as ids from 1, as a range. Its default 0, 1, 2 says nothing."""
    for index in _pandas_index(schema):
        if isinstance(index, dict):
            name, labels = index["name"], range(index["start"], index["stop"], index["step"])
            if len(labels) == rows and (name is not None or labels != range(rows)):
                return "index" if name is None else str(name), labels
    return "", None


def _failing(source: Source) -> AbstractContextManager[None]:
    return failing_as(f"cannot read {source.name} as Parquet", pa.ArrowException, ValueError)
