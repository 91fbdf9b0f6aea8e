"""Plain blocks are cut in place, and pandas reads the quoted cells of the rest. The two must agree."""

import io

import numpy as np
import pandas as pd
import pytest
from oracle import write

from pca_cli.tables import numbers, records
from pca_cli.tables.records import Dialect


def test_numbers_have_the_same_bits_as_pandas_gives():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(500, 4)) * 10.0 ** rng.integers(-300, 300, size=(500, 4))
    text = "".join(f"{a!r},{b:.25e},{c:.3g},{d % 1000:.6f}\n" for a, b, c, d in values.tolist()).encode()
    cells = records.scan(text, Dialect(",")).cells
    ours = numbers.read(cells[np.arange(2000).reshape(500, 4)], numbers.Notation("."))
    theirs = pd.read_csv(io.BytesIO(text), header=None).to_numpy()
    assert ours.tobytes() == theirs.tobytes()


@pytest.mark.parametrize("delimiter", [",", "whitespace"])
def test_both_readers_give_the_same_cells(delimiter):
    block = b'007,"a,b",1.5\r\n"say ""hi""","two\r\nlines",""\n\xc3\xa9,NA,-2e3\n'
    block = block if delimiter == "," else block.replace(b",", b" ")
    plain, loose = (records.scan(text, Dialect(delimiter)) for text in (block, block + b'5"\n'))
    assert plain.plain
    assert not loose.plain
    expected = ["007", "a,b" if delimiter == "," else "a b", "1.5", 'say "hi"', "two\r\nlines", "", "é", "NA", "-2e3"]
    assert plain.cells.text().to_pylist() == expected
    assert records.interpreted(loose, Dialect(delimiter)).text().to_pylist() == [*expected, '5"']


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
