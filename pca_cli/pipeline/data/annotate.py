"""Joining a sample sheet to the carried columns."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pca_cli.core.errors import PcaError, listed, quoted
from pca_cli.tables import arrays
from pca_cli.tables.opening import open_table
from pca_cli.tables.reading import Reading
from pca_cli.tables.table import Context, Roles


class Sheet:
    """A small table whose first column is the key. `schema` is that of its other columns."""

    def __init__(self, path: str, reading: Reading, context: Context, carried: pa.Schema) -> None:
        if not len(carried):
            raise PcaError(f"--annotate has no carried column to match {path} to.", "Carry the key with -x.")
        table = open_table(path, Reading(header=True, encoding=reading.encoding, decimal="."), context)
        everything = range(len(table.columns))
        blocks = [task.read().carried for task in table.tasks(Roles(np.empty(0, int), everything)) if task]
        if not blocks:
            raise PcaError(f"{path} has no rows.")
        key, *self._columns = (pa.concat_arrays(pieces) for pieces in zip(*blocks, strict=True))
        self._path, self._keys = path, _trimmed(key)
        self.schema = pa.schema([(table.columns[i], table.type_of(i)) for i in everything[1:]])
        if clashes := [name for name in self.schema.names if name in carried.names]:
            raise PcaError(f"{path} and the table both have {listed(clashes)}.", "Rename it in one of them.")
        if len(pc.unique(self._keys)) < len(self._keys):
            repeated = pc.value_counts(self._keys).sort("descending", by="counts")[0]["values"].as_py()
            raise PcaError(f"{path} has the key {quoted(repeated)} more than once.", "Keep one row for each.")

    def rows_for(self, labels: pa.Array) -> list[pa.Array]:
        keys = _trimmed(labels)
        rows = pc.index_in(keys, value_set=self._keys)
        if rows.null_count:
            key = keys[int(arrays.to_numpy(rows.is_null(), bool).argmax())].as_py()
            raise PcaError(
                f"{self._path} has no row for {quoted(key)}.",
                f"Below its header, its first column has {listed(self._keys.to_pylist(), 3)}.",
            )
        return [arrays.take(column, arrays.to_numpy(rows, np.int32)) for column in self._columns]


def _trimmed(keys: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(arrays.as_text(keys))
