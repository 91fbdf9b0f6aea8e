"""A table for formats whose columns are known only once all is read."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import pyarrow as pa

from pca_cli.tables import arrays
from pca_cli.tables.reading import Reading
from pca_cli.tables.scratch import Scratch, held
from pca_cli.tables.table import Context
from pca_cli.tables.typed.columns import is_number
from pca_cli.tables.typed.table import TypedTable

IN_MEMORY = 32 << 20


class SpooledTable(TypedTable):
    """All but its first pieces wait in a temporary file. They may lack columns, and differ in their types."""

    def __init__(self, name: str, pieces: Iterable[pa.Table], reading: Reading, context: Context, loose: bool = False):
        self.pieces, self.loose = list[Callable[[], pa.RecordBatch]](), loose
        scratch, types, rows, size = Scratch(), dict[str, pa.DataType](), 0, 0
        for piece in pieces:
            for field in piece.schema:
                types[field.name] = _common(types.get(field.name, field.type), field.type)
            rows, size = rows + len(piece), size + piece.get_total_buffer_size()
            self.pieces += map(scratch.put_batch if size > IN_MEMORY else held, piece.combine_chunks().to_batches())
        self.stored = list(types)
        super().__init__(name, pa.schema(types.items()), rows, reading, context)

    def batches(self, chosen: Sequence[int], rows: int) -> Iterator[pa.RecordBatch]:
        for batch in (piece() for piece in self.pieces):
            yield pa.record_batch([self._column(batch, j) for j in chosen], list(map(str, chosen)))

    def _column(self, batch: pa.RecordBatch, column: int) -> pa.Array:
        at, kind = batch.schema.get_field_index(self.stored[column]), self.types[column]
        if at < 0:
            return pa.nulls(len(batch), kind)
        if batch[at].type == kind:
            return batch[at]
        return arrays.as_text(batch[at]) if kind == pa.string() else batch[at].cast(kind, safe=False)


def _common(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    if first == second or pa.null() in (first, second):
        return second if first == pa.null() else first
    if pa.types.is_list(first) and pa.types.is_list(second):
        inner = _common(first.value_type, second.value_type)
        return pa.list_(inner) if is_number(inner) else pa.string()
    return pa.float64() if is_number(first) and is_number(second) else pa.string()
