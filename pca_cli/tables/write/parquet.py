"""Results as Parquet."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from pca_cli.tables.write.encoder import BaseEncoder

ROW_GROUP_BYTES = 32 << 20


class Encoder(BaseEncoder):
    @contextmanager
    def writer(self, file: IO[bytes]) -> Iterator[Callable[[pa.RecordBatch], None]]:
        held: list[pa.RecordBatch] = []

        def write(batch: pa.RecordBatch) -> None:
            held.append(batch)
            if sum(batch.get_total_buffer_size() for batch in held) >= ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(held))
                held.clear()

        carried = self.schema.names[: self.carried]  # scores are not worth compressing
        compression = dict.fromkeys(carried, "snappy")
        with pq.ParquetWriter(file, self.schema, use_dictionary=carried, compression=compression) as writer:
            yield write
            if held:
                writer.write_table(pa.Table.from_batches(held))
