"""Parquet files."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from copy import copy
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pca_cli.core.errors import failing_as
from pca_cli.tables import arrays
from pca_cli.tables.readers import stripes
from pca_cli.tables.remote import LONGEST, RemoteFile
from pca_cli.tables.source import Source
from pca_cli.tables.table import Context, Mapper
from pca_cli.tables.typed import columns, pandas_metadata
from pca_cli.tables.typed.table import TypedTable


class ParquetTable(TypedTable):
    whole = True

    def __init__(self, source: Source, context: Context) -> None:
        self.name, self.size, self.file = source.name, source.size, source.seekable()
        self.location = source.location if source.is_plain_file else None
        self.remote = source.remote if source.is_plain_file else None
        with self._failing():
            reader = pq.ParquetFile(self._file())
            self.metadata, self.groups, self.int96_unit = reader.metadata, range(reader.num_row_groups), "ns"
            schema = reader.schema_arrow
            self.stored, extended = schema.names, pandas_metadata.register_types(schema)
            if pa.timestamp("ns") in schema.types and self._exceeds_nanoseconds():
                self.int96_unit = "us"
            schema = self._reader().schema_arrow if extended or self.int96_unit == "us" else schema
        self.index, label, self.counter = pandas_metadata.index_of(schema, self.metadata.num_rows)
        schema = schema if self.counter is None else schema.append(pa.field(label, pa.int64()))
        super().__init__(source.name, schema, self.metadata.num_rows, source.reading, context)
        if self.index is None:
            self.remarks = [*self.remarks, "its pandas metadata is damaged, so no column is known as an index"]
        pages = stripes.page_memory(self.metadata)
        self.in_stripes = pages > context.memory
        self.footprint, self.batching = (stripes.FOOTPRINT, 3) if self.in_stripes else (pages, self.batching)
        # The rows of a wide table will be held anyway, and a row group is far quicker to read in one piece.
        whole = max(8 * self.metadata.num_rows * len(self.stored), stripes.largest_group(self.metadata))
        self.at_once = self.in_stripes and self.at_least < 4 * len(self.stored) and whole < 0.75 * context.memory
        self.footprint += whole * self.at_once
        if self.remote:
            self.largest = stripes.largest_group(self.metadata)
            self.footprint += min(max(self.largest, LONGEST), context.memory // 2)
        self.strands = len(self.groups) if self.location and source.reading.rows is None and not self.in_stripes else 1

    def declared(self) -> dict[int, str]:
        """Statistics show which columns begin with numbers, which saves reading them twice."""
        full = set()
        if self.groups and not len(self.notation.sentinels):
            with self._failing():
                group = self.metadata.row_group(0)
                chunks = ((chunk, chunk.statistics) for chunk in map(group.column, range(group.num_columns)))
                full = {
                    chunk.path_in_schema
                    for chunk, facts in chunks
                    if facts and facts.has_min_max and facts.null_count == 0
                }
        kinds = {j: columns.kind_of(self.types[j]) for j, name in enumerate(self.stored) if name in full}
        index = [j for j, name in enumerate(self.stored) if name in (self.index or ())]
        return kinds | dict.fromkeys([*index, *range(len(self.stored), len(self.columns))], "index")

    def batches(self, chosen: Sequence[int], rows: int) -> Iterator[pa.RecordBatch]:
        stored, first = [j for j in chosen if j < len(self.stored)], self.first
        for batch in self._stored(stored, rows):
            if self.counter is not None and len(stored) < len(chosen):
                labels = np.array(self.counter[first : first + len(batch)], np.int64)
                batch = batch.append_column(self.columns[-1], arrays.from_numpy(labels))
            yield batch
            first += len(batch)

    def split(self, size: int, mapper: Mapper) -> list[Self]:
        """Runs of row groups."""
        if self.strands < 2:
            return [self]
        parts, start, held, first, rows = [], 0, 0, 0, 0
        for number, group in enumerate(map(self.metadata.row_group, self.groups)):
            held, rows = held + group.total_byte_size, rows + group.num_rows
            if held >= size or number == self.groups[-1]:
                parts.append(copy(self))
                parts[-1].groups, parts[-1].first, parts[-1].whole = range(start, number + 1), first, False
                start, held, first = number + 1, 0, rows
        return parts

    def _requests(self, width: int) -> tuple[int, pq.ParquetFile]:
        """How many row groups of an object to ask for at once, and a reader that fetches them in few requests."""
        size, room = max(self.largest * width // self.metadata.num_columns, 1), self.context.memory // 2
        if size <= room:
            return max(1, min(LONGEST, room) // size), self._reader(pre_buffer=True)
        return 1, self._reader(buffer_size=min(room // width, LONGEST))

    def _file(self) -> object:
        """Each reader of an object has its own position, and reads no further than it asks."""
        return self.file if self.remote is None else RemoteFile(self.remote, horizon=0)

    def _reader(self, pre_buffer: bool = False, buffer_size: int = 1 << 13) -> pq.ParquetFile:
        """Unbuffered, Arrow holds a whole row group of each column; pre-buffered, all the groups asked for."""
        return pq.ParquetFile(
            self._file(),
            metadata=self.metadata,
            pre_buffer=pre_buffer,
            buffer_size=buffer_size,
            page_checksum_verification=True,
            coerce_int96_timestamp_unit=self.int96_unit,
        )

    def _stored(self, chosen: Sequence[int], rows: int) -> Iterator[pa.RecordBatch]:
        def read(groups: Sequence[int], rows: int, chosen: Sequence[int]) -> Iterator[pa.RecordBatch]:
            by_name = len(chosen) < len(self.stored) == len(set(self.stored))
            names = [self.stored[j] for j in chosen] if by_name else None
            step, reader = self._requests(len(chosen)) if local is None else (len(groups) or 1, local)
            for first in range(0, len(groups), step):
                for batch in reader.iter_batches(rows, groups[first : first + step], names, use_threads=self.whole):
                    yield batch if batch.num_columns == len(chosen) else batch.select(chosen)

        with self._failing():
            local = None if self.remote else self._reader()
            if not self.in_stripes or len(chosen) < 100:
                yield from read(self.groups, rows, chosen)
                return
            column_bytes = stripes.page_memory(self.metadata) / len(self.stored)
            for group in self.groups:
                count = self.metadata.row_group(group).num_rows
                step = max(count, rows) if self.at_once else rows
                yield from stripes.striped(partial(read, [group], step), chosen, column_bytes, count <= step)
                pa.default_memory_pool().release_unused()

    def _exceeds_nanoseconds(self) -> bool:
        """Whether an INT96 time, such as the end of 9999, lies beyond what nanoseconds can count."""
        leaves = map(self.metadata.schema.column, range(self.metadata.num_columns))
        paths = [leaf.path for leaf in leaves if leaf.physical_type == "INT96" and leaf.path in self.stored]
        reader = pq.ParquetFile(self._file(), metadata=self.metadata, coerce_int96_timestamp_unit="ms")
        times = (
            column.drop_null() for batch in (reader.iter_batches(columns=paths) if paths else ()) for column in batch
        )
        return any(np.abs(arrays.to_numpy(column, np.int64)).max(initial=0) >= 2**63 // 10**6 for column in times)

    def _failing(self) -> AbstractContextManager[None]:
        return failing_as(f"cannot read {self.name} as Parquet", pa.ArrowException, ValueError)


open_table = ParquetTable
