"""Matrix Market files, and the folders in which 10x Genomics gives one with the names of its genes and cells."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
from pyarrow import csv

from pca_cli.core.errors import PcaError, failing_as
from pca_cli.tables import arrays
from pca_cli.tables.formats import shown
from pca_cli.tables.reading import Reading
from pca_cli.tables.source import Source, tenx_files
from pca_cli.tables.sparse.spool import Spooled
from pca_cli.tables.sparse.table import SparseTable, check_shape
from pca_cli.tables.table import Context

_TOP = re.compile(
    rb"(?i)%%MatrixMarket\s+matrix\s+(coordinate|array)\s+(real|double|integer|pattern)\s+(general|symmetric)\s+"
    rb"(?:%[^\n]*\s+)*+(\d+)[ \t]+(\d+)(?:[ \t]+(\d+))?[ \t\r]*(?:\n|$)"
)


def open_table(source: Source, context: Context) -> SparseTable:
    table = SparseTable(source.name, _matrix(source, source.reading.transpose), None, {}, source.reading, context)
    table.transposed = source.reading.transpose
    if not table.transposed and re.search(r"matrix\.mtx(\.gz)?$", source.name):
        table.doubts = [f"{source.name} is read as stored; for 10x's cells as rows, name its folder or use --transpose"]
    return table


def open_folder(path: str, reading: Reading, context: Context) -> SparseTable:
    """Cells are rows."""
    counts, barcodes, features = (Source.of(file, replace(reading, encoding="utf-8")) for file in tenx_files(path))
    cells, genes = ([line.split("\t") for line in _lines(source)] for source in (barcodes, features))
    matrix, name = _matrix(counts, turned=True), shown(path).rstrip("/")
    if len(cells) != matrix.shape[0]:
        raise PcaError(f"{name} has {len(cells):,} barcodes for its {matrix.shape[0]:,} cells.")
    labels = {"barcode": partial(_between, arrays.strings([cell[0] for cell in cells]))}
    names, kinds = [gene[:2][-1] for gene in genes], ["".join(gene[2:3]) for gene in genes]
    return SparseTable(name, matrix, names, labels, reading, context, kinds)


def _between(column: pa.Array, start: int, stop: int) -> pa.Array:
    return column[start:stop]


def _lines(source: Source) -> list[str]:
    with failing_as(f"cannot read {source.name}", UnicodeError):
        return [line for piece in source.pieces() for line in piece.decode().splitlines() if line]


def _matrix(source: Source, turned: bool) -> Spooled:
    pieces = source.pieces()
    if (top := _TOP.match(first := next(pieces))) is None or (top[1].lower() == b"array") != (top[6] is None):
        raise PcaError(
            f"{source.name} does not begin as a Matrix Market file of real numbers, general or symmetric, does."
        )
    shape, mirrored = (int(top[4]), int(top[5])), top[3].lower() == b"symmetric"
    count = int(top[6]) if top[6] else shape[0] * (shape[0] + 1) // 2 if mirrored else shape[0] * shape[1]
    if source.is_plain_file and count > source.size:
        raise PcaError(f"{source.name} claims {count:,} entries, more than it has room for.", "Is it cut short?")
    check_shape(source.name, held := (shape[1], shape[0]) if turned else shape, count, np.dtype(float))
    kinds = [pa.int64()] * (2 * (top[6] is not None)) + [pa.float64()] * (top[2].lower() != b"pattern")

    def entries() -> Iterator[tuple[np.ndarray, ...]]:
        seen = 0
        for piece in filter(bytes.strip, chain([first[top.end() :]], pieces)):
            fields = _fields(piece, kinds)
            values = fields.pop() if len(kinds) % 2 else np.ones(len(fields[0]))
            places = [each - 1 for each in fields[::-1]] or _places(seen + np.arange(len(values)), shape, mirrored)
            rows, columns = places if turned else places[::-1]
            seen += len(values)
            yield rows, columns, values
            if mirrored:
                yield tuple(each[rows != columns] for each in (columns, rows, values))
        if seen != count:
            raise PcaError(f"{source.name} has {seen:,} entries, where its header says {count:,}.", "Is it cut short?")

    with failing_as(f"{source.name} is damaged", ValueError):
        return Spooled(held, np.dtype(float), entries())


def _places(numbers: np.ndarray, shape: tuple[int, int], mirrored: bool) -> tuple[np.ndarray, np.ndarray]:
    """The columns and rows of an array's entries, which run down each column, from the diagonal if it is mirrored."""
    tops = np.arange(shape[1]) * mirrored
    starts = np.cumsum(shape[0] - tops) - (shape[0] - tops)
    columns = np.searchsorted(starts, numbers, side="right") - 1
    return columns, numbers - starts[columns] + tops[columns]


def _fields(piece: bytes, kinds: list[pa.DataType], tidy: bool = False) -> list[np.ndarray]:
    names = list(map(str, range(len(kinds))))
    try:
        table = csv.read_csv(
            pa.py_buffer(piece),
            csv.ReadOptions(column_names=names),
            csv.ParseOptions(delimiter=" ", quote_char=False),
            csv.ConvertOptions(column_types=dict(zip(names, kinds, strict=True)), null_values=[]),
        )
    except pa.ArrowInvalid:
        if tidy:
            raise
        return _fields(b"\n".join(b" ".join(line.split()) for line in piece.splitlines()), kinds, tidy=True)
    return [arrays.to_numpy(each.combine_chunks(), np.int64 if each.type == pa.int64() else float) for each in table]
