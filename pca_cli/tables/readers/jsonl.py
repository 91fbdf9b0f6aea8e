"""JSON Lines. A record may lack keys or add them."""

import codecs
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa
from pyarrow import json as arrow_json

from pca_cli.core.errors import PcaError
from pca_cli.tables import arrays
from pca_cli.tables.source import Source
from pca_cli.tables.table import Context, Table
from pca_cli.tables.text.chunks import check_text
from pca_cli.tables.typed.spool import SpooledTable


def open_table(source: Source, context: Context) -> Table:
    return SpooledTable(source.name, _pieces(source), source.reading, context, loose=True)


def _pieces(source: Source) -> Iterator[pa.Table]:
    line, dated = 1, list[pa.Field]()
    for data in source.pieces():
        check_text(data := data.removeprefix(codecs.BOM_UTF8), source.name, line, source.reading)
        if data.strip():
            piece = _by_arrow(data, dated)
            yield _by_record(data, source.name, line) if piece is None else piece
        line += data.count(b"\n")


def _by_arrow(data: bytes, dated: list[pa.Field]) -> pa.Table | None:
    """Arrow takes strings for times, which would then not come out as they went in. `dated` gathers those keys."""
    options = arrow_json.ReadOptions(block_size=max(1 << 20, 4 * data.find(b"\n")))
    with suppress(pa.ArrowException):
        table = arrow_json.read_json(pa.py_buffer(data), options, arrow_json.ParseOptions(pa.schema(dated)))
        if more := [pa.field(field.name, pa.string()) for field in table.schema if pa.types.is_timestamp(field.type)]:
            order, dated[:] = table.column_names, [*dated, *more]
            table = _by_arrow(data, dated)
            return None if table is None else table.select(order)
        return None if "timestamp[" in str(table.schema.types) else table
    return None


def _by_record(data: bytes, name: str, first: int) -> pa.Table:
    """For keys whose values differ in type, and to name a line that is wrong."""
    records = []
    for number, line in enumerate(data.split(b"\n"), first):
        try:
            records += [dict(json.loads(line).items())] if line.strip() else []
        except (ValueError, AttributeError, RecursionError):
            raise PcaError(f"{name}, line {number} is not a whole JSON object.", "Is the file cut short?") from None
    keys = dict.fromkeys(key for record in records for key in record)
    return pa.table({key: _column([record.get(key) for record in records]) for key in keys})


def _column(values: list[Any]) -> pa.Array:
    with suppress(pa.ArrowException, OverflowError, UnicodeError):
        if len({type(value) for value in values} - {type(None), int}) < 2:
            return pa.array(values)
    return arrays.strings([arrays.spelled(value) for value in values])
