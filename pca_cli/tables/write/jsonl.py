"""Results as JSON Lines."""

import json

import pyarrow as pa
import pyarrow.compute as pc

from pca_cli.tables import arrays
from pca_cli.tables.typed.columns import is_number
from pca_cli.tables.write import text
from pca_cli.tables.write.encoder import Result


class Encoder(text.Encoder):
    def encode(self, result: Result) -> bytes | memoryview:
        parts = []
        for number, (name, column) in enumerate(zip(self.schema.names, self.columns(result), strict=True)):
            key = f"{',' if number else '{'}{json.dumps(name, ensure_ascii=False)}:"
            parts += [arrays.string(key), _values(column)]
        return self.packed(arrays.joined(pc.binary_join_element_wise(*parts, arrays.string("}\n"), arrays.string(""))))

    def header(self) -> bytes:
        return b""


def _values(column: pa.Array) -> pa.Array:
    kind, texts, present = column.type, arrays.as_text(column), column.is_valid()
    if pa.types.is_floating(kind):
        present = pc.and_kleene(present, pc.is_finite(column.cast(pa.float64())))
    elif not (is_number(kind) or pa.types.is_boolean(kind) or pa.types.is_nested(kind)):
        if arrays.matches(texts, r'[\x00-\x1f"\\]').any():
            texts = arrays.strings([json.dumps(cell, ensure_ascii=False) for cell in texts.to_pylist()])
        else:
            texts = pc.binary_join_element_wise(arrays.string('"'), texts, arrays.string('"'), arrays.string(""))
    return pc.if_else(present, texts, arrays.string("null"))
