"""Reading a very wide Parquet file within a memory budget.

Arrow holds a page of every column that it is reading. Where that is too much, each row group is read a
stripe of columns at a time into an unlinked file, and its batches are put together from there.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from pca_cli.tables.scratch import Scratch, held

PAGE_BYTES = 1 << 20
STRIPE_BYTES = 25_000_000
FOOTPRINT = 5 * STRIPE_BYTES


def largest_group(metadata: pq.FileMetaData) -> int:
    return max((metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups)), default=0)


def page_memory(metadata: pq.FileMetaData) -> int:
    """About what it takes to read all the columns at once: raw, unpacked and dictionary pages, and buffers."""
    return 3 * min(largest_group(metadata), metadata.num_columns * PAGE_BYTES) + 10_000 * metadata.num_columns


def striped(
    read: Callable[[Sequence[int]], Iterable[pa.RecordBatch]], columns: Sequence[int], column_bytes: float, short: bool
) -> Iterator[pa.RecordBatch]:
    """What `read(columns)` would give. If that is `short`, only one batch, the stripes need no file."""
    step = max(1, int(STRIPE_BYTES / column_bytes))
    put = held if short else Scratch().put_batch
    stripes = [list(map(put, read(columns[i : i + step]))) for i in range(0, len(columns), step)]
    for pieces in zip(*stripes, strict=True):
        wide = [column for piece in pieces for column in piece().columns]
        yield pa.RecordBatch.from_arrays(wide, [""] * len(wide))
