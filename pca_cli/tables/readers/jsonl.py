"""JSON Lines. A record may lack keys or add them. Lines that are arrays are read as rows of text."""

import codecs
import csv
import io
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import pyarrow as pa
from pyarrow import json as arrow_json

from pca_cli.core.errors import PcaError
from pca_cli.tables import arrays
from pca_cli.tables.source import Source
from pca_cli.tables.table import Context, Table
from pca_cli.tables.text.chunks import check_text
from pca_cli.tables.text.table import TextTable
from pca_cli.tables.typed.spool import SpooledTable


def open_table(source: Source, context: Context) -> Table:
    first = next(pieces := _pieces(source))
    pieces, name = chain([first], pieces), source.name
    if first[0].startswith(b"["):
        reading = replace(source.reading, delimiter=",", decimal=".", quote='"')
        return TextTable(source.rewritten((_as_text(data, name, line) for data, line in pieces), reading), context)
    dated = list[pa.Field]()
    tables = (_by_arrow(data, dated) or _by_record(data, name, line) for data, line in pieces if data.strip())
    return SpooledTable(name, tables, source.reading, context, loose=True)


def _pieces(source: Source) -> Iterator[tuple[bytes, int]]:
    """Each with the number of its first line."""
    line = 1
    for data in source.pieces():
        check_text(data := data.removeprefix(codecs.BOM_UTF8), source.name, line, source.reading)
        yield data, line
        line += data.count(b"\n")


def _parsed(data: bytes, name: str, first: int, kind: type) -> Iterator[Any]:
    """A dict or a list for each line, None if it is blank."""
    for number, line in enumerate(data.splitlines(), first):
        try:
            value = json.loads(line) if line.strip() else None
        except (ValueError, RecursionError):
            raise PcaError(f"{name}, line {number} is not a whole JSON value.", "Is the file cut short?") from None
        if line.strip() and not isinstance(value, kind):
            raise PcaError(f"{name}, line {number}: the lines must all be JSON objects, or all arrays.")
        yield value


def _as_text(data: bytes, name: str, first: int) -> bytes:
    csv.writer(text := io.StringIO()).writerows(row or () for row in _parsed(data, name, first, list))
    return text.getvalue().encode(errors="replace")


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
    records = [record for record in _parsed(data, name, first, dict) if record is not None]
    keys = dict.fromkeys(key for record in records for key in record)
    return pa.table({key: _column([record.get(key) for record in records]) for key in keys})


def _column(values: list[Any]) -> pa.Array:
    with suppress(pa.ArrowException, OverflowError, UnicodeError):
        if len({type(value) for value in values} - {type(None), int}) < 2:
            return pa.array(values)
    return arrays.strings([arrays.spelled(value) for value in values])
