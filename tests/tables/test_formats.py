"""Every format gives the model of the clean CSV, and a damaged file gets a clear error."""

import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from numpy.testing import assert_allclose
from oracle import correlated, frame, parse, ratios, save, svd, write
from pyarrow import feather

import pca_cli

VALUES = correlated(40, 3).round(6)
TABLE = frame(VALUES).assign(name=[f"r {i}" for i in range(40)], id=np.arange(40) * 7)


def stream(path):
    with pa.ipc.new_stream(path, (table := pa.Table.from_pandas(TABLE)).schema) as writer:
        writer.write_table(table, 16)


def arff(path):
    attributes = (
        "".join(f"@attribute x{j} real\n" for j in range(3)) + "@attribute 'name' string\n@ATTRIBUTE id {0,7}\n"
    )
    write(
        path,
        f"% A comment\n@relation r\n{attributes}@data\n"
        + TABLE.to_csv(header=False, index=False, quotechar="'")
        + "%\n",
    )


WRITERS = {
    "xlsx": lambda path: TABLE.to_excel(path, index=False),
    "ods": lambda path: TABLE.to_excel(path, index=False),
    "feather": TABLE.to_feather,
    "arrows": stream,
    "jsonl": lambda path: TABLE.to_json(path, orient="records", lines=True),
    "jsonl.gz": lambda path: TABLE.to_json(path, orient="records", lines=True),
    "dta": lambda path: TABLE.to_stata(path, write_index=False),
    "xpt": lambda path: pyreadstat.write_xport(TABLE, path, file_format_version=5),
    "v8.xpt": lambda path: pyreadstat.write_xport(TABLE, path, file_format_version=8),
    "sav": lambda path: pyreadstat.write_sav(TABLE, path),
    "arff": arff,
    "xls": lambda path: TABLE.to_csv(path, sep="\t", index=False),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_gives_the_clean_result_whatever_its_name_and_from_a_pipe(pca, scratch, suffix):
    WRITERS[suffix](path := f"a.{suffix}")
    expected = pca.frame(f"transform {save(TABLE, 'clean.csv')} -k 2")
    piped = pca.process("transform -k 2", (scratch / path).read_bytes()).stdout.decode()
    for scores in (pca.frame(f"transform {path} -k 2 --memory 1KB"), parse(piped)):
        pd.testing.assert_frame_equal(scores, expected)
    assert_allclose(pca_cli.fit(path).variance.ratio, svd(VALUES).ratios)
    assert pca(f"curse {path}").out == pca("curse clean.csv").out


@pytest.mark.parametrize("suffix", [*sorted(WRITERS.keys() - {"xls", "arff"}), "npy"])
def test_a_cut_off_file_gets_a_clear_error(pca, scratch, suffix):
    WRITERS.get(suffix, lambda path: np.save(path, VALUES))(path := f"a.{suffix}")
    data = (scratch / path).read_bytes()
    for length in (len(data) - 150, len(data) // 2 + 1, 40):
        pca.fails(f"explain {write(path, data[:length])}", path)


@pytest.mark.parametrize("suffix, read", [("xlsx", pd.read_excel), ("arrow", pd.read_feather), ("jsonl.gz", None)])
def test_what_is_written_reads_back_elsewhere(pca, any_blocks, suffix, read):
    table = TABLE.assign(name=["=1+1", 'a "b"\n\\', "é", "http://x"] * 10, x1=[np.nan, *VALUES[1:, 1]])
    expected = pca.frame(f"transform {save(table, 'a.csv')} -k 2 --scores-only")
    pca(f"transform a.csv -k 2 --outliers -o out.{suffix}")
    out = (read or (lambda path: pd.read_json(path, lines=True, precise_float=True)))(f"out.{suffix}")
    assert out.name.tolist() == table.name.tolist()
    assert_allclose(out[["PC1", "PC2"]], expected, rtol=1e-14)
    if suffix == "xlsx":
        assert openpyxl.load_workbook("out.xlsx").active["A2"].data_type == "s"


@pytest.mark.parametrize("dtype, order", [("<f4", "C"), (">f8", "F"), ("i2", "C")])
def test_npy_in_and_out(pca, any_blocks, dtype, order):
    np.save("a.npy", values := np.array(VALUES * 100, dtype, order=order))
    assert pca.json("fit a.npy -k all -o m.npz")["columns"] == ["V1", "V2", "V3"]
    pca("transform m.npz a.npy -o scores.npy")
    assert np.load("scores.npy").dtype == (np.float32 if dtype == "<f4" else np.float64)
    assert_allclose(np.load("scores.npy"), svd(values).scores, atol=1e-4)
    pca("transform m.npz scores.npy --inverse -o back.npy")
    assert_allclose(np.load("back.npy"), values, atol=1e-3)


def test_npy_through_pipes_and_its_note(pca, scratch):
    done = pca.process(f"transform {save(TABLE, 'a.csv')} -k 2 --format npy")
    assert b"name, id stayed behind" in done.stderr
    assert_allclose(np.load(write("a.npy", done.stdout)), svd(VALUES).scores[:, :2], atol=1e-12)
    assert pca.process("explain", done.stdout).returncode == 0
    np.save("b.npy", np.array([{}]))
    pca.fails("explain b.npy", "not a matrix of numbers")


def test_json_records_may_lack_keys_add_them_and_differ_in_type(pca):
    records = [{"x0": a, "day": "2024-01-05", "x1": b, "x2": c} for a, b, c in VALUES.tolist()]
    del records[0]["x2"]
    records[1] |= {"x1": "NA", "late": {"a": [1]}}
    write("a.jsonl", "\n\n".join(map(json.dumps, records)))
    assert_allclose(ratios(pca.json("explain a.jsonl")), svd(VALUES[2:]).ratios)
    write("b.jsonl", "\n".join(map(json.dumps, records[2:])))
    assert pca.frame("transform b.jsonl -k 1").day[0] == "2024-01-05"
    pca.fails(f"explain {write('c.json', json.dumps(records))}", "one JSON document")


@pytest.mark.parametrize("suffix", ["jsonl", "arrow"])
def test_a_list_is_a_vector(pca, suffix):
    feather.write_feather(pa.table({"id": range(40), "v": VALUES.tolist()}), "a.feather")
    pca(f"transform a.feather -k all --vector s -o out.{suffix}")
    report = pca.json(f"explain out.{suffix}")
    assert report["columns"] == ["s[0]", "s[1]", "s[2]"]
    assert_allclose(ratios(report), svd(VALUES).ratios)


@pytest.mark.parametrize("first", ["", "40 25\n"])
def test_word_vectors(pca, first):
    values, words = (
        correlated(40, 25).round(5),
        ["the", '"', "#", ",", "1990", "it's", *map(chr, range(200, 233)), "total"],
    )
    write(
        "a.txt",
        text := first + "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in zip(words, values, strict=True)),
    )
    scores = pca.frame("transform a.txt -k 1", dtype={"V1": str})
    assert scores.V1.tolist() == words
    assert_allclose(scores.PC1, svd(values).scores[:, 0])
    if first:
        pca.fails(f"explain {write('a.txt', text[: text.rindex('total')])}", "39 words")


def test_sheets_titles_and_rows_of_a_workbook(pca):
    with pd.ExcelWriter("a.xlsx", engine="openpyxl") as book:
        pd.DataFrame({"About": ["Made in", 2024]}).to_excel(book, sheet_name="Notes", index=False)
        TABLE.rename(columns={"name": "two\nlines"}).to_excel(
            book, sheet_name="Data", index=False, startrow=3, startcol=1
        )
        book.sheets["Data"]["B2"] = "A title"
        TABLE.assign(x1=[*VALUES[:-1, 1], "oops"], name="a\nb").to_excel(
            book, sheet_name="Bad", index=False, startrow=2
        )
    outcome = pca("explain a.xlsx")
    assert ('sheet "Data"' in outcome.err, "another of Notes, Bad" in outcome.err) == (True, True)
    for flags in ("", "--sheet 2", "--sheet data --skip 3"):
        assert_allclose(ratios(pca.json(f"explain a.xlsx {flags}")), svd(VALUES).ratios)
    pca.fails("explain a.xlsx --sheet Bad", 'sheet "Bad", row 43', "oops")
    pca.fails("explain a.xlsx --sheet 4", "Notes, Data, Bad")


def test_column_numbers_under_the_names_of_a_sheet(pca):
    counts, book = np.random.default_rng(0).integers(0, 400, (12, 4)), openpyxl.Workbook()
    for row in [["State", *"abcd"], ["A", 1, 2, 3, 4], *(["Goa", *row] for row in counts.tolist())]:
        book.active.append(row)
    book.save("a.xlsx")
    assert_allclose(ratios(pca.json("explain a.xlsx")), svd(counts).ratios)


def test_a_workbook_past_the_limits_is_refused(pca):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save("far.xlsx")
    pca.fails("explain far.xlsx", "limit")
    with zipfile.ZipFile("far.xlsx") as source, zipfile.ZipFile("bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as bomb:
        bomb.writestr("xl/sharedStrings.xml", bytes(120 << 20))
        bomb.writestr("xl/workbook.xml", source.read("xl/workbook.xml"))
    pca.fails("explain bomb.xlsx", "inflates", "limit")


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_a_column_is_text_only_if_all_its_values_have_labels(pca, suffix):
    table = frame(VALUES).assign(sex=[1, 2] * 20, pay=np.arange(40) ** 2)
    labels = {"sex": {1: "male", 2: "female"}, "pay": {0: "missing"}}
    getattr(pyreadstat, f"write_{suffix}")(table, f"a.{suffix}", variable_value_labels=labels)
    assert pca.json(f"explain a.{suffix}")["columns"] == ["x0", "x1", "x2", "pay"]
    assert pca.frame(f"transform a.{suffix} -k 1").sex[:2].tolist() == ["male", "female"]
