"""From a chunk to its cells. pandas defines what a cell is, and reads every dialect.

A chunk whose records all have the same number of fields goes straight to Arrow, the engine that pandas itself offers,
because importing pandas doubles a small run.
"""

import io
from collections.abc import Sequence
from contextlib import suppress
from csv import QUOTE_MINIMAL, QUOTE_NONE
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from pca_cli.tables import arrays
from pca_cli.tables.reading import WHITESPACE
from pca_cli.tables.text.cells import Cells
from pca_cli.tables.text.chunks import Chunk
from pca_cli.tables.text.records import CR, LF, Dialect

# Arrow pays for each column of each chunk, so beyond so many it is given them as one.
WIDE, WIDE_IF_ALL_NUMBERS = 400, 10


class Spelling(NamedTuple):
    decimal: str = "."
    gaps: Sequence[str] = ()


def by_pandas(records: Sequence[bytes], dialect: Dialect, fields: int) -> Cells:
    """`records` have no line ends, and at most so many `fields`."""
    import pandas as pd

    frame = pd.read_csv(
        io.BytesIO(b"\n".join([b"-", *records, b""])),  # the first line keeps pandas from guessing at an index
        sep=r"\s+" if dialect.delimiter == WHITESPACE else dialect.delimiter,
        lineterminator=None if dialect.delimiter == WHITESPACE else "\n",
        skipinitialspace=dialect.spaced,
        quotechar=dialect.quote.decode() or '"',
        quoting=QUOTE_MINIMAL if dialect.quote else QUOTE_NONE,
        names=range(fields),
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        low_memory=False,
    )
    return Cells(pa.array(frame.to_numpy()[1:].ravel("F"), pa.string()), (len(frame) - 1, fields))


def by_arrow(chunk: Chunk, dialect: Dialect, fields: int) -> Cells | None:
    """A row for each record, empty lines too. None unless they all have so many `fields`."""
    if (plain := _plain(chunk, dialect)) is None:
        return None
    with suppress(pa.ArrowInvalid):
        column = _as_one_column(plain, dialect, fields, pa.string(), Spelling()) if fields > WIDE else None
        if column is not None:
            return _unspaced(Cells(column, (len(column) // fields, fields), by_row=True), dialect)
        return _unspaced(_stacked(_read(plain.data, dialect, [pa.string()] * fields, Spelling())), dialect)
    return None


def numbers_by_arrow(
    chunk: Chunk, dialect: Dialect, fields: int, measured: np.ndarray, spelling: Spelling
) -> tuple[np.ndarray, Cells] | None:
    """As `by_arrow`, but with the `measured` columns as floats apart from the rest. None unless they are bare."""
    if (plain := _plain(chunk, dialect)) is None or (fields > WIDE and len(measured) < fields):
        return None
    with suppress(pa.ArrowInvalid):
        alike = len(measured) == fields > WIDE_IF_ALL_NUMBERS
        if alike and (column := _as_one_column(plain, dialect, fields, pa.float64(), spelling)) is not None:
            values = arrays.floats(column, np.float64).reshape(-1, fields)
            return values, Cells(arrays.strings([]), (len(values), 0))
        chosen = np.bincount(measured, minlength=fields) > 0
        table = _read(plain.data, dialect, [pa.float64() if number else pa.string() for number in chosen], spelling)
        (batch,) = (table if chosen.all() else table.select(measured.tolist())).combine_chunks().to_batches()
        rest = _unspaced(_stacked(table.select(np.flatnonzero(~chosen).tolist())), dialect)
        return batch.to_tensor(null_to_nan=True, row_major=False).to_numpy(), rest
    return None


def _plain(chunk: Chunk, dialect: Dialect) -> Chunk | None:
    if dialect.spaced and dialect.has_quotes(chunk.data) and b" " + dialect.quote in chunk.data:
        return None
    return replace(chunk, data=_squeezed(chunk.data, dialect)) if dialect.delimiter == WHITESPACE else chunk


def _read(data: bytes | np.ndarray, dialect: Dialect, types: list[pa.DataType], spelling: Spelling) -> pa.Table:
    names = list(map(str, range(len(types))))
    return csv.read_csv(
        pa.py_buffer(data),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        csv.ParseOptions(
            delimiter=chr(dialect.separators[0]), quote_char=dialect.quote.decode() or False, ignore_empty_lines=False
        ),
        csv.ConvertOptions(
            column_types=dict(zip(names, types, strict=True)),
            null_values=list(spelling.gaps),
            decimal_point=spelling.decimal,
            check_utf8=False,
        ),
    )


def _stacked(table: pa.Table) -> Cells:
    pieces = [piece for column in table for piece in column.chunks]
    return Cells(pa.concat_arrays(pieces) if pieces else arrays.strings([]), table.shape)


def _unspaced(cells: Cells, dialect: Dialect) -> Cells:
    return replace(cells, flat=pc.ascii_ltrim(cells.flat, " ")) if dialect.spaced else cells


def _as_one_column(
    chunk: Chunk, dialect: Dialect, fields: int, kind: pa.DataType, spelling: Spelling
) -> pa.Array | None:
    """The chunk with line ends for separators. Were one of them within quotes, the cells would be too few."""
    data, separator = chunk.data, dialect.separators[0]
    if CR in data and bytes([CR, separator]) in data:  # which would turn into one line end
        return None
    codes, stops = np.frombuffer(data, np.uint8), chunk.ends
    marks = codes == separator
    if (np.diff(_counts_before(marks, stops), prepend=0) != fields - 1).any():
        return None
    steps = marks.view(np.uint8)
    steps *= np.uint8((LF - separator) % 256)
    (column,) = _read(np.add(codes, steps, out=steps), dialect, [kind], spelling)
    return column.chunk(0) if len(column) == len(stops) * fields and column.num_chunks == 1 else None


def _counts_before(marks: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """`cumsum(marks)` just before each position, 64 marks at a time."""
    packed = np.packbits(marks, bitorder="little")
    words = np.append(packed, np.zeros(-len(packed) % 8, np.uint8)).view("<u8")
    after = np.bitwise_count(words[positions >> 6] >> (positions & 63).astype(np.uint64))
    return np.cumsum(np.bitwise_count(words), dtype=np.int32)[positions >> 6] - after


def _squeezed(data: bytes, dialect: Dialect) -> bytes:
    """With one space between the fields, and none around them."""
    if b"\t" not in data:
        codes = np.frombuffer(data, np.uint8)
        low, spaces = codes <= ord(" "), codes == ord(" ")
        if not (spaces[0] or (spaces[1:] & low[:-1]).any() or (spaces[:-1] & low[1:]).any()):
            return data
    bare, codes = np.frombuffer(dialect.masked(data), np.uint8), np.frombuffer(data, np.uint8)
    blanks, ends = (bare == ord(" ")) | (bare == ord("\t")), (bare == LF) | (bare == CR)
    kept = ~(blanks & np.roll(blanks | ends, -1))  # the last of each run, if a field follows
    codes, blanks, ends = codes[kept], blanks[kept], ends[kept]
    codes[blanks] = ord(" ")
    return codes[~(blanks & np.roll(ends, 1))].tobytes()
