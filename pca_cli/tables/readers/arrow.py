"""Arrow IPC files and streams, and Feather."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from copy import copy

import pyarrow as pa
from pyarrow import feather

from pca_cli.core.errors import failing_as
from pca_cli.tables.source import Source
from pca_cli.tables.table import Context
from pca_cli.tables.typed import pandas_metadata
from pca_cli.tables.typed.table import TypedTable


class ArrowTable(TypedTable):
    def __init__(self, source: Source, context: Context) -> None:
        self.name, self.size, self.file = source.name, source.size, source.seekable()
        self.location = source.location if source.is_plain_file else None
        # Mapped, the first batch is not read three times over, but all that has been read stays resident.
        self.opener = pa.memory_map if 0 < source.size < context.memory // 2 else pa.OSFile
        with self._failing():
            pandas_metadata.register_types(self._open()[0])
            schema, batches = self._open()
            rows = next(filter(None, map(len, batches)), 0)
        self.index = pandas_metadata.index_of(schema, 0)[0] or []
        super().__init__(source.name, schema, rows, source.reading, context)

    def declared(self) -> dict[int, str]:
        return {j: "index" for j, name in enumerate(self.columns) if name in self.index}

    def batches(self, chosen: Sequence[int], rows: int) -> Iterator[pa.RecordBatch]:
        with self._failing():
            for batch in self._open()[1]:
                batch = batch.select(chosen)
                batch.validate(full=True)  # damaged offsets would otherwise be followed
                yield batch

    def _open(self) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        own = copy(self.file) if self.location else self.file  # so that what an object reads ahead goes with the pass
        file = self.opener(own) if isinstance(own, str) else pa.PythonFile(own, "r")
        magic = file.read_at(4, 0)
        file.seek(0)
        if magic == b"FEA1":
            return (table := feather.read_table(file)).schema, iter(table.to_batches())
        if magic == b"ARRO":
            return (reader := pa.ipc.open_file(file)).schema, map(reader.get_batch, range(reader.num_record_batches))
        return (stream := pa.ipc.open_stream(file)).schema, iter(stream)

    def _failing(self) -> AbstractContextManager[None]:
        return failing_as(f"cannot read {self.name} as Arrow", pa.ArrowException, ValueError)


open_table = ArrowTable
