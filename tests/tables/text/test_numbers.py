import os

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import correlated, frame, ratios, save, svd, write

import pca_cli
from pca_cli.tables import arrays
from pca_cli.tables.text.values import numbers

ROUNDS = int(os.environ.get("PCA_FUZZ_ROUNDS", "150"))


def column(*cells):
    return save(frame(correlated(len(cells), 2)).assign(v=cells), "a.csv")


def values(pca, flags="--parse-numbers"):
    pca(f"fit a.csv {flags} -c v -k 1 -o m.npz")
    return pca.frame(f"transform m.npz a.csv {flags}").PC1 + np.load("m.npz")["mean"]


def test_flags_and_bounds_beside_bare_numbers(pca, any_blocks):
    path = column("125 b", "36.5#", "<0.01", "7", "1,200.5 ep", "8.5", ": c", "≥ 3*")
    pca.fails(f"explain {path}", '"125 b"', "--parse-numbers")
    assert_allclose(values(pca), [125, 36.5, 0.01, 7, 1200.5, 8.5, np.nan, 3], atol=1e-9)
    assert "off 5 cells, in v (5)" in pca("explain a.csv --parse-numbers").err


def test_a_whole_column_of_units_is_carried_with_a_caution(pca):
    report = pca.json(f"explain {column('185 cm', '170cm', '', '162.5 cm')} --scale")
    assert (report["carried"], "--parse-numbers" in report["cautions"][0]) == (["v"], True)
    assert_allclose(values(pca), [185, 170, np.nan, 162.5])
    with pytest.warns(pca_cli.PcaWarning, match="parse-numbers"):
        pca_cli.fit(pd.read_csv("a.csv"), scale=True)


def test_capitals_multiply_with_a_caution(pca):
    assert "thousands" in " ".join(
        pca.json(f"explain {column('68.18K', '1.5M', '2B', '950')} --parse-numbers")["cautions"]
    )
    assert_allclose(values(pca), [68180, 1.5e6, 2e9, 950])


@pytest.mark.parametrize("cells", [("1 kg", "500 g", "2 kg"), ("900", "1.2k", "7"), ("3 million", "40", "7")])
def test_mixed_units_are_an_error(pca, any_blocks, cells):
    pca.fails(f"explain {column(*cells)} --parse-numbers", "mixes units", "-x v")
    with pytest.raises(pca_cli.PcaError, match="mixes units"):
        pca_cli.fit(pd.read_csv("a.csv"), parse_numbers=True)


@pytest.mark.parametrize(
    "cells", [("15-02-2025",), ("3 Jan", "12 Feb"), ("5 ft 11",), ("1-2",), ("1st", "2nd"), ("9 am",)]
)
def test_dates_and_cells_with_two_numbers_stay_text(pca, cells):
    for flags in ("", "--parse-numbers"):
        report = pca.json(f"explain {column(*cells * 4)} --scale {flags}")
        assert (report["carried"], report["cautions"]) == (["v"], [])


@pytest.mark.parametrize("spelling", ['="{}"', "'{}", "{}[12]", "\u202a{}\u202c"])
def test_a_column_of_wrapped_numbers_is_never_just_text(pca, spelling):
    values = correlated(12, 3).round(3)
    save(frame(values).assign(x0=list(map(spelling.format, values[:, 0]))), "a.csv")
    assert_allclose(ratios(pca.advised("explain a.csv", "--parse-numbers")), svd(values).ratios)


def test_more_marks_of_a_gap(pca, any_blocks):
    gaps = ["---", "<NA>", "\\N", "—", "–"]
    assert pca.json(f"explain {column(*gaps, *'123456')}")["rows_skipped"] == 5
    assert pca.json(f"explain {column(':', '..', '…', '--', '***', *'123456')}")["rows_skipped"] == 5


@pytest.mark.parametrize("spell", [lambda row: str(row.tolist()), lambda row: np.array2string(row, 40, precision=17)])
def test_a_vector_in_a_cell(pca, any_blocks, spell):
    vectors = correlated(15, 6)
    pd.DataFrame({"text": "a, b", "v": [*map(spell, vectors), ""]}).to_csv("a.csv")
    report = pca.json("fit a.csv -k 2 -o m.npz")
    assert (report["columns"][-1], report["rows_skipped"]) == ("v[5]", 1)
    pca("transform m.npz a.csv --vector s -o out.csv")
    assert_allclose(ratios(pca.json("explain out.csv")), svd(svd(vectors).scores[:, :2]).ratios)
    assert pca.frame("transform m.npz out.csv --inverse").shape == (16, 8)


def test_a_vector_that_numpy_abridged_is_refused(pca):
    save(
        pd.DataFrame({"id": range(4), "v": [str(row) for row in np.random.default_rng(0).normal(size=(4, 1536))]}),
        "a.csv",
    )
    pca.fails("explain a.csv", "line 2", "left out the middle")


def test_fuzzed_cells_are_read_as_python_reads_them_or_not_at_all():
    rng, alphabet = np.random.default_rng(0), list("0123456789" * 3 + "..,,eE+-− $%()<Kb'")
    cells = ["".join(rng.choice(alphabet, rng.integers(9))) for _ in range(40 * ROUNDS)]
    together = numbers.read(arrays.strings(cells), numbers.Notation("."))
    for cell, value in zip(cells, together.tolist(), strict=True):
        try:
            assert value == float(cell)
        except ValueError:
            digits = "".join(c for c in cell.replace("−", "-").replace("(", "-") if c in "0123456789.eE+-")
            assert not np.isfinite(value) or value == float(digits), cell
    for notation in (numbers.Notation(None, marks=True), numbers.Notation(",", marks=True)):
        alone = [numbers.read(arrays.strings([cell]), notation)[0] for cell in cells[: 2 * ROUNDS]]
        assert_allclose(alone, numbers.read(arrays.strings(cells), notation)[: 2 * ROUNDS], rtol=0)


def test_fuzzed_files_give_a_result_or_a_clear_error(pca, block_cells):
    rng = np.random.default_rng(0)
    bits = [
        b",",
        b";",
        b"\t",
        b" ",
        b'"',
        b"\n",
        b"\r",
        b"\r\n",
        b"#",
        b"\0",
        b"\xff",
        b"Total",
        b"1",
        b".",
        b"[",
        b":",
        b"NA",
        b"",
    ]
    for _ in range(ROUNDS):
        table = frame(correlated(int(rng.integers(1, 12)), int(rng.integers(1, 5)), 1).round(2)).assign(name="a b")
        data = bytearray(
            table.to_csv(sep=rng.choice(list(",;\t ")), index=rng.random() < 0.5, header=rng.random() < 0.8).encode()
        )
        for at in rng.integers(len(data), size=rng.integers(6)):
            data[at : at + rng.integers(3)] = bits[rng.integers(len(bits))]
        flags = rng.choice(
            ["", "", "--parse-numbers", "--totals drop", "--transpose", "--header-rows 2", "--quote none", "--rows 3"]
        )
        outcomes = []
        for cells in (400_000, 7):
            block_cells(cells)
            outcomes.append(pca.run(f"transform {write('a.csv', bytes(data))} -k 1 --precision 4 -o out.csv {flags}"))
            assert outcomes[-1].status == 0 or outcomes[-1].err.startswith("error: "), data
        assert outcomes[0].status == outcomes[1].status or "totals" in flags, data


@pytest.mark.parametrize("odd, value", [("0.12", None), ("12", 12), ("0", 0), ("0.5%", 0.5)])
def test_a_share_among_percentages_is_refused(pca, scratch, odd, value):
    rates = ["10%", "25%", odd, "40%", "18%"]
    (scratch / "a.csv").write_text("rate,b\n" + "".join(f"{rate},{i * i % 7}.5\n" for i, rate in enumerate(rates)))
    if value is None:
        pca.fails("explain a.csv", "line 4", "0.12", "10%", "-x rate")
    else:
        pca("fit a.csv -o m.npz")
        assert np.load("m.npz")["mean"][0] == pytest.approx((93 + value) / 5)
