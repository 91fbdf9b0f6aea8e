"""Results as an Arrow IPC file, which is also Feather."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

import pyarrow as pa

from pca_cli.tables.write.encoder import BaseEncoder


class Encoder(BaseEncoder):
    @contextmanager
    def writer(self, file: IO[bytes]) -> Iterator[Callable[[pa.RecordBatch], None]]:
        """The format allows a column one dictionary, and each block has its own, so they are spelled out."""
        schema = pa.schema(f.with_type(f.type.value_type) if pa.types.is_dictionary(f.type) else f for f in self.schema)
        writer = pa.ipc.new_file(file, schema)
        yield lambda batch: writer.write_batch(batch if schema == self.schema else batch.cast(schema))
        writer.close()
