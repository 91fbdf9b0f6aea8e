"""pandas defines what a cell is, and a plain chunk goes straight to Arrow. The two must agree."""

import io

import numpy as np
import pandas as pd
import pytest
from oracle import write

from pca_cli.tables.text import engines
from pca_cli.tables.text.chunks import Chunk
from pca_cli.tables.text.records import Dialect
from pca_cli.tables.text.values.numbers import Notation

DIALECTS = [Dialect(","), Dialect(";"), Dialect("\t"), Dialect("|"), Dialect(",", spaced=True), Dialect("whitespace")]


def matrix(cells):
    return cells.shaped(np.array(cells.flat.to_pylist(), object)).tolist()


@pytest.mark.parametrize("width", [4, 500])
def test_numbers_have_the_same_bits_as_pandas_gives(width):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(500, 4)) * 10.0 ** rng.integers(-300, 300, size=(500, 4))
    texts = [(repr(a), f"{b:.25e}", f"{c:.3g}", f"{d % 1000:.6f}") for a, b, c, d in values.tolist()]
    lines = [",".join(row).encode() for row in np.reshape(texts, (-1, width))]
    exact = {"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}
    theirs = pd.read_csv(io.BytesIO(data := b"\n".join([*lines, b""])), header=None, **exact).to_numpy()
    bare, _ = engines.numbers_by_arrow(Chunk(data, 1), Dialect(","), width, np.arange(width), engines.Spelling())
    assert bare.tobytes() == theirs.tobytes()
    for cells in (engines.by_arrow(Chunk(data, 1), Dialect(","), width), engines.by_pandas(lines, Dialect(","), width)):
        assert cells.numbers(Notation(".")).tobytes() == theirs.tobytes()


@pytest.mark.parametrize("delimiter", [",", "whitespace"])
def test_both_readers_give_the_same_cells(delimiter):
    records = [b'007,"a,b",1.5', b'"say ""hi""","two\r\nlines",""', b'\xc3\xa9,NA,5"']
    records = records if delimiter == "," else [record.replace(b",", b" ") for record in records]
    expected = [
        ["007", "a,b" if delimiter == "," else "a b", "1.5"],
        ['say "hi"', "two\r\nlines", ""],
        ["é", "NA", '5"'],
    ]
    assert matrix(engines.by_arrow(Chunk(b"\r\n".join([*records, b""]), 1), Dialect(delimiter), 3)) == expected
    assert matrix(engines.by_pandas(records, Dialect(delimiter), 3)) == expected


@pytest.mark.parametrize("width", [1, 3, 410])
@pytest.mark.parametrize("dialect", DIALECTS, ids=str)
def test_and_so_on_random_records_of_every_dialect(dialect, width):
    rng, aligned = np.random.default_rng(width), dialect.delimiter == "whitespace"
    bare = ["1.5", "é", 'in"ch', "NA", "#x", "\\"] + ["", "a b "] * (not aligned and width > 1)
    quoted = ['"a"', '""', '"a""b"', '"a"b', '"a,;|\t b"', '"a\nb"', '"a\rb\r\n"']
    for trial in range(30 if width < 100 else 6):
        pool = bare + quoted[: 0 if dialect.spaced else (0, 4, 7)[trial % 3]]
        marks = [" ", "  ", "\t", " \t "] if aligned else [dialect.delimiter + " " * dialect.spaced]
        records = [str(rng.choice(marks)).join(rng.choice(pool, width)).encode() for _ in range(5)]
        data = b"".join(record + [b"\n", b"\r\n", b"\r"][trial // 2 % 3] for record in records)
        assert matrix(engines.by_arrow(Chunk(data, 1), dialect, width)) == matrix(
            engines.by_pandas(records, dialect, width)
        )
        assert dialect.whole_length(data + b'"open\n') == len(data)


def test_a_long_row_and_a_short_one_do_not_cancel_in_a_wide_table(pca):
    rows = [",".join(map(str, row)) for row in np.random.default_rng(0).normal(size=(1500, 410)).round(1)]
    rows[1200], rows[1201] = rows[1200] + ",1.5", rows[1201].partition(",")[2]
    pca.fails(f"explain {write('a.csv', chr(10).join(rows))}", "line 1201: 411 fields")


@pytest.mark.parametrize("line", [3, 1002])
@pytest.mark.parametrize("cell", ["approx 70", "inf", "1e999", "True", "#DIV/0!", "1,5,0", "(3)", "12 kg", "0x10"])
def test_a_bad_cell_is_an_error_with_its_place(pca, block_cells, line, cell):
    block_cells(100)
    lines = ["height,weight", *(f"{i % 17}.5,{i % 13}" for i in range(1000)), "3,42.5"]
    assert pca.json(f"explain {write('sales.csv', chr(10).join(lines))}")["rows"] == 1001
    lines.insert(line - 1, f'5,"{cell}"')
    pca.fails(
        f"explain {write('sales.csv', chr(10).join(lines))}", f'sales.csv, line {line}, column "weight": "{cell}"'
    )


def test_missing_markers(pca, any_blocks):
    markers = ["", "NA", " na ", "N/A", "NaN", "nan", "NULL", "None", "?", "-", ".", "#N/A", '""']
    text = "a,b\n" + "".join(f"{i}.5,{i % 4}\n" for i in range(20)) + "".join(f"1,{marker}\n" for marker in markers)
    report = pca.json(f"explain {write('a.csv', text)}")
    assert (report["rows"], report["rows_skipped"]) == (20, len(markers))
