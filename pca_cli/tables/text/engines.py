"""From a chunk to its cells. pandas defines what a cell is, and reads every dialect.

A chunk whose records all have the same number of fields goes straight to Arrow, the engine that pandas itself offers,
because importing pandas doubles a small run.
"""

import io
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from pca_cli.tables.reading import WHITESPACE
from pca_cli.tables.text.cells import Cells
from pca_cli.tables.text.records import CR, LF, QUOTE, Dialect, line_ends

WIDE = 400  # Arrow pays for each column of each chunk, so beyond this many it is given them as one


def by_pandas(records: Sequence[bytes], dialect: Dialect, fields: int) -> Cells:
    """`records` have no line ends, and at most so many `fields`."""
    import pandas as pd

    frame = pd.read_csv(
        io.BytesIO(b"\n".join([b"-", *records, b""])),  # the first line keeps pandas from guessing at an index
        sep=r"\s+" if dialect.delimiter == WHITESPACE else dialect.delimiter,
        lineterminator=None if dialect.delimiter == WHITESPACE else "\n",
        skipinitialspace=dialect.spaced,
        names=range(fields),
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        low_memory=False,
    )
    return Cells(pa.array(frame.to_numpy()[1:].ravel("F"), pa.string()), (len(frame) - 1, fields))


def by_arrow(data: bytes, dialect: Dialect, fields: int) -> Cells | None:
    """A row for each record, empty lines too. None unless they all have so many `fields`."""
    separator = dialect.separators[0]
    if dialect.spaced and QUOTE in data and b' "' in data:
        return None
    if dialect.delimiter == WHITESPACE:
        data = _squeezed(data, dialect)
    try:
        cells = _as_one_column(data, separator, fields) if fields > WIDE else None
        if cells is None:
            table = _read(data, separator, fields)
            cells = Cells(pa.concat_arrays([piece for column in table for piece in column.chunks]), table.shape)
    except pa.ArrowInvalid:
        return None
    return Cells(pc.ascii_ltrim(cells.flat, " "), cells.shape, cells.by_row) if dialect.spaced else cells


def _read(data: bytes | np.ndarray, separator: int, fields: int) -> pa.Table:
    names = list(map(str, range(fields)))
    return csv.read_csv(
        pa.py_buffer(data),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        csv.ParseOptions(delimiter=chr(separator), ignore_empty_lines=False),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )


def _as_one_column(data: bytes, separator: int, fields: int) -> Cells | None:
    """With line ends for separators. Were one of them within quotes, the cells would be too few."""
    codes, stops = np.frombuffer(data, np.uint8), np.flatnonzero(line_ends(data)).tolist()
    marks = codes == separator
    if any(np.count_nonzero(marks[start:stop]) != fields - 1 for start, stop in pairwise([0, *stops])):
        return None
    if CR in data and bytes([CR, separator]) in data:  # which would turn into one line end
        return None
    steps = marks.view(np.uint8)
    steps *= np.uint8((LF - separator) % 256)
    (column,) = _read(np.add(codes, steps, out=steps), separator, 1)
    whole = len(column) == len(stops) * fields and column.num_chunks == 1
    return Cells(column.chunk(0), (len(stops), fields), by_row=True) if whole else None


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
