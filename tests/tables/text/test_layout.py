"""Files as people save them give the result of the clean file, or an error that names the cause."""

import bz2
import csv
import gzip
import io
import lzma
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from oracle import ratios, svd, write

VALUES = np.round(np.random.default_rng(0).normal(size=(30, 3)) * [900, 30, 1] + [2000, 0, 5], 2)


def rows(separator=",", spell=str, end="\n", label="r{}"):
    return "".join(separator.join([label.format(i), *map(spell, row)]) + end for i, row in enumerate(VALUES.tolist()))


def german(value):
    return f"{value:,.2f}".translate(str.maketrans(".,", ",."))


HEADER, BODY = "name,a,b,c\n", rows()
CLEAN, FRAME = HEADER + BODY, pd.DataFrame(VALUES, columns=list("abc"))
ONS = "Title,a,b,c\nCDID,AB,CD,EF\nPreUnit,£,,\nUnit,m,%,\nRelease date" + ",30-09-2024" * 3 + "\nImportant Notes,,,\n"
SAME = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": "  name   a   b\tc\n" + rows(" ", "{:10}".format, label=' "r {}"'),
    "doubled tabs": CLEAN.replace(",", "\t").replace("r7\t", "r7\t\t"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 9),
    "no last line end": CLEAN.rstrip(),
    "bom": "\ufeff" + CLEAN,
    "all quoted": '"name","a","b","c"\n' + rows(",", '"{}"'.format),
    "spaces after commas": "name, a, b, c\n" + rows(", "),
    "padding": "name , a , b , c \n" + rows(",", " {:<9}".format),
    "decimal comma": "name;a;b;c\n" + rows(";", lambda value: str(value).replace(".", ",")),
    "quoted decimal comma": HEADER + rows(",", lambda value: f'"{value}"'.replace(".", ",")),
    "decimal comma and spaces": "name a b c\n" + rows(" ", lambda value: str(value).replace(".", ",")),
    "thousands points": "name;a;b;c\n" + rows(";", german),
    "thousands commas": HEADER + rows(",", '"{:,.2f}"'.format),
    "thousands spaces": "name;a;b;c\n" + rows(";", lambda value: german(value).replace(".", "\u202f")),
    "dollars": HEADER + rows(",", lambda value: f'"${value:,.2f} "' if value > 0 else f"(${-value})"),
    "euros": "name;a;b;c\n" + rows(";", lambda value: f"{german(value)} €"),
    "per cent": HEADER + rows(",", "{}%".format),
    "typographic minus": CLEAN.replace("-", "−"),
    "exponents": HEADER + rows(",", "{:+.6E}".format),
    "title": "Survey of 2024\n\n" + CLEAN,
    "padded title": "Survey,,,\nRows,30,,\n,,,\n" + CLEAN,
    "details": "Exported,2024-01-05\nBy,the lab\n" + CLEAN,
    "comments": '# made by "x", v1\n# 1, 2, 3, 4\n' + CLEAN,
    "commented header": "# name a b c\n" + rows(" "),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "group names": ",size,,shape\n" + CLEAN,
    "an index's name": "Price,a,b,c\nTicker,QQ,QQ,QQ\nDate,,,\n" + BODY,
    "a ticker above dates": "Price,a,b,c\nTicker,QQ,QQ,QQ\n" + rows(label="2024-01-{:02}"),
    "questions and ids": HEADER
    + "Response ID,How far?,How old?,Why?\n"
    + '"{""Id"":0}",' * 3
    + '"{""Id"":1}"\n'
    + BODY,
    "types and roles": HEADER + "string,continuous,continuous,continuous\nmeta,,,\n" + BODY,
    "a row of codes": HEADER + "Transform:,5,2,5\n" + BODY,
    "codes above dates": HEADER + "factors,1,0,1\ntransform,5,2,5\n" + rows(label="{}/1/1959"),
    "captions": HEADER
    + "Unit:,Percent,Percent,Index\nMultiplier:,1,1,1\nCurrency:,NA,NA,NA\nTime Period,X.B,Y.B,Z.B\n"
    + rows(label="2024-01-{:02}"),
    "a markdown table": "| name | a | b | c |\n|---|---:|---:|---:|\n" + rows(" | ", label="| r{}", end=" |\n"),
    "psql": " name | a | b | c\n------+---+---+---\n" + rows(" | ") + "(30 rows)\n\n",
    "mysql": "+----+\n| name | a | b | c |\n+----+\n"
    + rows(" | ", label="| r{}", end=" |\n")
    + "+----+\n30 rows in set (0.01 sec)\n",
    "sqlcmd": HEADER + "----,-,-,-\n" + BODY + "\n(30 rows affected)\n",
    "underlined names": "name  a  b  c\n----  ----  ----  ----\n" + rows("  "),
    "end of file mark": CLEAN + "\x1a",
    "printed by pandas": FRAME.to_string(),
    "printed with an index's name": FRAME.rename(index="r{}".format).rename_axis("the name").to_string(),
    "printed with times": FRAME.set_axis(pd.date_range("2024", periods=30, freq="h")).to_string(),
    "a weather station": "Oxford\nLocation: 450900E 207200N, Lat 51.761 Lon -1.262, 63 metres amsl\n"
    + "Missing data (more than 2 days missing in month) is marked by  ---.\n"
    + "   yyyy        a        b        c\n            degC     days       mm\n"
    + rows("", "{:9}".format, label="   19{:02}"),
    "captions above years": ONS + rows(label="19{:02}"),
    "captions above years and quarters": ONS + rows(label="19{:02}").replace("\n1929,", "\n1900 Q1,"),
    "captions with numbers among them": ",a,b,c\nUnit,000,000,Percent\nNo. Obs,552,552,552\nSeries ID,A1X,A2X,A3X\n"
    + rows(label="2024-01-{:02}"),
    "fortran's exponents": HEADER + rows(",", lambda value: f"{value:.6E}".replace("E", "D")),
    "json arrays": '["name", "a", "b", "c"]\n' + rows(", ", label='["r{}"', end="]\n"),
    "units row": HEADER + ",kg,(m),%\n" + BODY,
    "units row of dashes": HEADER + ",-,-,-\n" + BODY,
    "r header": "a,b,c\n" + BODY,
    "r header over numbers": "a b c\n" + rows(" ", label="{}"),
    "blank rows": CLEAN.replace("r3,", "\n   \n,,,\nr3,") + ",,,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "only the rows trail": HEADER + rows(end=",\n"),
    "only the header trails": "name,a,b,c,\n" + BODY,
    "inch marks": HEADER + rows(label='{}" pipe'),
    "gzip": gzip.compress(CLEAN[:99].encode()) + gzip.compress(CLEAN[99:].encode()),
    "bz2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
}


def assert_clean(report):
    assert (report["rows"], report["columns"]) == (30, ["a", "b", "c"])
    assert_allclose([component["variance"] for component in report["spectrum"]], svd(VALUES).variances, rtol=1e-9)


@pytest.mark.parametrize("name", SAME)
def test_gives_the_clean_result(pca, any_blocks, name):
    assert_clean(pca.json(f"explain {write('a.csv', SAME[name])}"))
    assert len(pca.frame("transform a.csv -k 1")) == 30


SUMS = ",".join(f"{total:.2f}" for total in VALUES.sum(axis=0))
REFUSED = {
    "last line cut short": (CLEAN + "r30,1.5", "line 32: 2 fields where the table has 4"),
    "first row cut short": (HEADER + "r,1.5\n" + BODY, "line 2: 2 fields"),
    "a field too many": (CLEAN.replace("r9,", "r9,1,"), "line 11: 5 fields"),
    "a header too long": ("name,a,b,c,d,e\n" + BODY, "line 2: 4 fields where the table has 6"),
    "line after a line break": (HEADER + '"r\n\n",1,2,3\n' + BODY + "r,1\n", "line 35"),
    "unclosed quote": (CLEAN.replace("r9,", '"r9,'), "line 11: a quote is never closed"),
    "two stray quotes": (CLEAN.replace("r9,", '"r9,').replace("r20,", '"r20,'), "line 11: a quote"),
    "truncated gzip": (gzip.compress(CLEAN.encode())[:-20], "cannot read a.csv"),
    "truncated xz": (lzma.compress(CLEAN.encode())[:-20], "cannot read a.csv"),
    "latin-1": (CLEAN.replace("r9", "é").encode("latin-1"), "line 11 is not UTF-8", "--encoding"),
    "utf-16": (CLEAN.encode("utf-16"), "--encoding"),
    "workbook": (b"PK\x03\x04" + bytes(50), "workbook"),
    "a pdf": (b"%PDF-1.7\n" + bytes(range(256)), "a PDF"),
    "other binary": (bytes(range(7, 256)) + bytes(range(256)), "binary file"),
    "a markdown fence": (f"```csv\n{CLEAN}```\n", "Markdown fence", "--rows 30"),
    "rows within quotes": (CLEAN.replace("r9,", '"r9,').replace("r20,", 'r20",'), "line 11", "--quote none"),
    "ditto marks": (CLEAN.replace("r9,", '",').replace("r10,", '",'), "line 11", "--quote none"),
    "a day without figures": (HEADER + "2023-12-25,ND,ND,ND\n" + rows(label="2024-01-{:02}"), "line 2", '"ND"'),
    "totals": (CLEAN + f"Total,{SUMS}\n", "line 32 looks like a totals row", "--rows 30"),
    "unlabelled totals": (CLEAN + f",{SUMS}\n", "totals row"),
    "totals on top": (HEADER + f"World,{SUMS}\n" + BODY, "line 2 looks like a totals row"),
    "averages": (CLEAN + "Mean," + ",".join(f"{mean:.3f}" for mean in VALUES.mean(axis=0)), "totals row"),
    "counts": (CLEAN + "Count,30,30,30\n", "line 32 looks like a totals row"),
    "a minus at the end": (HEADER + rows(",", lambda value: f"{abs(value)}-"), "line 2", "plainly"),
    "spaces in printed labels": (FRAME.rename(index={9: "New York"}).to_string(), "line 11", "every space ends"),
    "a number in each printed label": (FRAME.assign(n=[f"site {i}" for i in range(30)]).to_string(), "line 2"),
    "json of arrays and objects": ('[1, 2]\n[3, 5]\n{"a": 1}\n', "line 3", "all arrays"),
    "pandas' json": (FRAME.to_json(), "one JSON document"),
    "masses above counts": ("id,101.07,233.15,150.05,180.06\n" + "x,7,900,41,3\n" * 9, "--header or --no-header"),
    "a second row of names": (HEADER + "text,first,second,third\n" + BODY, "line 2", "second header"),
    "stacked": (CLEAN + "\n" + CLEAN, "line 33", "repeats the header"),
    "stacked, wider below": (CLEAN + "\np,q,r,s,t\n" + "1,2,3,4,5\n" * 99, "line 33", "second table"),
    "stacked under numbers": (
        ("name,2001,2002,2003\n" + rows(spell=lambda value: str(value / 100))) * 2,
        "repeats the header",
    ),
    "1,234 throughout": ("a;b\n1,234;5,678\n2,500;3,125\n7,250;1,000\n", '"1,234" has two readings', "--decimal"),
    "987 and 1.234": ("a;b\n987;5\n1.234;3\n2.500;1\n", "1.234 has two readings", "--decimal"),
    "a comma among points": (CLEAN + 'r30,"1,5",2,3\n', "line 32", "decimal point"),
    "a field too many throughout": ("x,y\n1,2,9\n3,1,9\n", "line 2: 3 fields where the table has 2"),
    "names or marks": ("student,1,2\nAnn,70,80\nBob,60,85\nCy,75,71\n", "--header or --no-header"),
    "names or distances": ("0 1 2\n1 0 3\n2 3 0\n", "--header or --no-header"),
    "years or amounts": ("Ann,2000,2010\nBob,1500,3100\nCy,900,1200\n", "--header or --no-header"),
    "a mistyped first row": ("170 60\n180,80\n175,71\n160,55\n", "line 1: 2 fields where the table has 1"),
    "one column or two": ("x\n1,500\n2,250\n3,750\n", "line 2: 2 fields where the table has 1"),
    "a short table's totals": ("n,x,y\nA,11,23\nB,35,41\nC,52,97\n,98,161\n", "totals row"),
    "a pasted matrix": ("[[1, 2, 4],\n [3, 4, 1],\n [5, 7, 3]]\n", "line"),
    "a pasted matrix with row ends": ("1 2 4;\n3 4 1;\n5 7 3\n", "line"),
    "words that look like units": (HEADER + "Ann,(ill),(ill),(ill)\n" + BODY, "line 2", '"(ill)"'),
    "a bad cell with no header": ("1.5,oops,2.5\n" + "1.25,2.5,3.5\n2.5,1.5,1.5\n" * 9, "--header or --no-header"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_names_the_cause(pca, any_blocks, name):
    text, *words = REFUSED[name]
    pca.fails(f"explain {write('a.csv', text)}", *words)


@pytest.mark.parametrize(
    "text, flags",
    [
        (CLEAN + f"Total,{SUMS}\n", "--rows 30"),
        (CLEAN + "\np,q\n" + "1,2\n" * 99, "--rows 30"),
        ("1,2,3\n4,5,6\n" + CLEAN, "--skip 2"),
        (CLEAN.replace(",", ":"), "--delimiter :"),
        (CLEAN.encode("utf-16"), "--encoding utf-16"),
        (gzip.compress(CLEAN.replace("r9", "é").encode("cp1252")), "--encoding cp1252"),
        (CLEAN + "r30,-999.0,1,2\nr31,n.d.,1,2\n", "--na=-999 --na n.d."),
    ],
    ids=lambda value: value if str(value).startswith("--") else "",
)
def test_overrides(pca, any_blocks, text, flags):
    assert_clean(pca.json(f"explain {write('a.csv', text)} {flags}"))


def test_decimal_settles_two_readings(pca):
    path = write("a.csv", REFUSED["1,234 throughout"][0])
    thousands, decimals = (pca.json(f"explain {path} --decimal {mark}")["total_variance"] for mark in ".,")
    assert thousands == pytest.approx(decimals * 1e6)


@pytest.mark.parametrize(
    "first, is_header",
    [
        (np.arange(4), True),
        (np.arange(1990, 1994), True),
        (np.linspace(400, 700, 200).round(2), True),
        (np.geomspace(4000, 400, 200).round(2), True),
        (np.random.default_rng(1).normal(size=4).round(2), False),
        (np.array([-1.2, 0.1, 0.7]), False),
    ],
    ids=["pandas' default", "years", "wavelengths", "wavenumbers", "measurements", "rising by chance"],
)
def test_a_first_row_of_numbers(pca, any_blocks, first, is_header):
    table = [first.tolist(), *np.random.default_rng(0).normal(size=(20, len(first))).round(3).tolist()]
    path = write("a.csv", "\n".join(",".join(map(str, row)) for row in table))
    report = pca.json(f"explain {path}")
    assert (report["rows"], report["columns"][1]) == ((20, str(first[1])) if is_header else (21, "V2"))
    assert pca.json(f"explain {path} {'--no-header' if is_header else '--header'}")["rows"] == 20 + is_header


def test_a_model_settles_whether_numbers_are_names(pca):
    write("a.csv", "7,3,5\n1.5,2,3\n2,2.5,1\n4,1,1")
    write("b.csv", "5,3,7\n1,2,3")
    pca("fit a.csv --header -k 1 -o m.npz")
    assert len(pca.frame("transform m.npz b.csv")) == 1


@pytest.mark.parametrize("seed", range(40))
def test_any_dialect_and_block_size_gives_the_same_model_and_cells(pca, block_cells, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rng.integers(8, 60), rng.integers(2, 7))) * 10.0 ** rng.integers(-3, 6)
    values[rng.integers(len(values)), 0] = np.nan
    labels = ["t" + "".join(rng.choice(list('ab é,;|\t"\n\r#'), rng.integers(0, 7))) + "." for _ in values]
    delimiter, decimal, at = rng.choice(list(",;\t| ")), rng.choice(list(".,")), rng.integers(values.shape[1] + 1)
    text = io.StringIO()
    quoting = [csv.QUOTE_NONNUMERIC, csv.QUOTE_MINIMAL][int(rng.integers(2)) * (delimiter != " ")]
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\r\n", quoting=quoting)
    header = [f"x{j}" for j in range(values.shape[1])]
    for cells, label in [
        (header, "label"),
        *(
            ([repr(v).replace(".", decimal) for v in row], label)
            for row, label in zip(values.tolist(), labels, strict=True)
        ),
    ]:
        writer.writerow([*cells[:at], label, *cells[at:]])
        text.seek(text.tell() - 2)
        text.truncate()
        text.write(rng.choice(["\n", "\r\n", "\r"]))
    path = write("a.csv", rng.choice(["", "\ufeff", "A title\n\n", "# a comment\n"]) + text.getvalue())
    block_cells(int(rng.integers(1, 100)))
    assert_allclose(ratios(pca.json(f"fit {path} -o m.npz")), svd(values[~np.isnan(values[:, 0])]).ratios, atol=1e-12)
    pca(f"transform m.npz {path} -o out.csv")
    with open("out.csv", newline="", encoding="utf-8") as out:
        assert [row[0] for row in csv.reader(out)] == ["label", *labels]


@pytest.mark.parametrize(
    "start", [b"", b"a,b\n1,2\n3,4\n", b'a,b\n1,2\n3,4\n"', b"a,b\n" + b"1,2\n" * 300_000 + b'"\n'], ids=range(4)
)
def test_an_endless_row_is_refused(pca, start):
    pca.fails(f"explain {write('a.csv', start + b'x' * (65 << 20))}", "over 64 MB")


def test_too_many_columns_are_refused(pca):
    pca.fails(f"explain {write('a.csv', (b'1,' * 2_000_000 + b'1' + bytes([10])) * 2)}", "2,000,000 columns")


def test_a_first_row_with_only_its_label_is_no_title(pca):
    write("a.csv", "Ann,,\nBob,180,80\nCy,175,71\nDi,160,62\n")
    assert pca.frame("transform a.csv -k 1").V1.tolist() == ["Ann", "Bob", "Cy", "Di"]


def test_one_column_with_decimal_commas(pca):
    write("a.csv", "x\n1,5\n2,25\n3,75\n")
    assert pca.json("explain a.csv --decimal ,")["total_variance"] == pytest.approx(np.var([1.5, 2.25, 3.75], ddof=1))


@pytest.mark.parametrize(
    "text, flag",
    [
        (CLEAN + f"Total,{SUMS}\n", "--totals"),
        (CLEAN + f"Total,{SUMS}\n", "--rows"),
        (CLEAN + f",{SUMS}\n", "--totals"),
        (HEADER + f"World,{SUMS}\n" + BODY, "--totals"),
        (CLEAN.replace("r3,", "\n,,,\nr3,") + "\nSource: the lab\n", "--rows"),
        (CLEAN + "\n" + CLEAN, "--rows"),
        (f"```\n{CLEAN}```\n", "--rows"),
        (HEADER + "text,first,second,third\n" + BODY, "--header-rows"),
        (HEADER + "first visit\n" + BODY, "--header-rows"),
        (CLEAN.replace("r9,", '"r9,'), "--quote"),
        (CLEAN.replace("r9,", '"r9,').replace("r20,", 'r20",'), "--quote"),
        (CLEAN + "r30,no $HOME,1,2\n", "--na"),
        (CLEAN + "r30,-inf,1,2\n", "--na"),
        (CLEAN.replace("r9", "é").encode("cp1252"), "--encoding"),
        (CLEAN.replace("\nr9", " b\nr9"), "--parse-numbers"),
    ],
    ids=range(15),
)
def test_the_advice_works_when_pasted(pca, text, flag):
    assert_clean(pca.advised(f"explain {write('a.csv', text)}", flag))


def test_advice_is_never_the_flag_just_given_nor_na_for_a_column_of_text(pca):
    path = write("a.csv", CLEAN)
    assert_clean(pca.advised(f"explain {path} -c 1:4", "-x"))
    assert (
        "--encoding utf-16" not in pca.fails(f"explain {write('b.csv', CLEAN.encode() + b'x')} --encoding utf-16").err
    )
    assert "--decimal" not in pca.fails(f"explain {write('c.csv', REFUSED['a comma among points'][0])} --decimal .").err


@pytest.mark.parametrize("index", [None, "day"])
@pytest.mark.parametrize(
    "lower, expected",
    [
        ("xyxy", ["a x", "a y", "b x", "b y"]),
        ("wxyz", list("wxyz")),
        ([2001, 2002] * 2, ["a 2001", "a 2002", "b 2001", "b 2002"]),
    ],
)
def test_a_header_of_two_levels(pca, lower, expected, index):
    values = np.random.default_rng(0).normal(size=(12, 4))
    table = pd.DataFrame(values, [f"d{i}" for i in range(12)], pd.MultiIndex.from_arrays([list("aabb"), list(lower)]))
    table.rename_axis(index).to_csv("a.csv")
    report = pca.json("explain a.csv")
    assert (report["rows"], report["rows_skipped"], report["columns"]) == (12, 0, expected)
    assert_allclose(ratios(report), svd(values).ratios)


def test_merged_cells_above_repeated_names(pca):
    path = write("a.csv", ",left,,right\nname,x,y,x\n" + BODY)
    assert pca.json(f"explain {path}")["columns"] == ["left x", "left y", "right x"]
    assert pca.json(f"explain {path} --skip 1")["columns"] == ["x", "y", "x.1"]


def test_repeated_names_are_a_header_even_above_a_row_that_could_be_one(pca):
    report = pca.json(f"explain {write('a.csv', 'name,t,t,t' + chr(10) + 'r99,1,2,3' + chr(10) + BODY)}")
    assert (report["rows"], report["columns"]) == (31, ["t", "t.1", "t.2"])


@pytest.mark.parametrize("names", ["0,6,24", "5%,50%,95%", "100,10,1", "0.5,1,2.5"])
@pytest.mark.parametrize("label, corner", [("g{}", "gene,"), ("abc", "gene,"), ("", "")])
def test_a_first_row_of_round_rising_numbers_is_never_silently_data(pca, names, label, corner):
    values = np.random.default_rng(0).uniform(0, 100, (20, 3)).round(2)
    body = "".join(f"{label.format(i)}{',' * bool(label)}{a},{b},{c}\n" for i, (a, b, c) in enumerate(values))
    outcome = pca.run(f"explain {write('a.csv', corner + names + chr(10) + body)}")
    assert "20 rows" in outcome.out or "--header or --no-header" in outcome.err


def test_an_answer_that_equals_its_columns_name_is_no_header(pca):
    text = "breakfast,tea,age\n" + "breakfast,black,39\nno,green,45\n" * 4
    assert "header" not in pca.fails(f"explain {write('a.csv', text)} -c breakfast,age", "text").err


def table_below(top, label="s{}", rows=20, below=""):
    """Five columns of fractions near 50 under these lines."""
    values = np.random.default_rng(0).normal(50, 8, (rows, 5)).round(1)
    body = "".join(f"{label.format(i + 1)},{','.join(map(str, row))}\n" for i, row in enumerate(values))
    return write("t.csv", top + body + below), values


@pytest.mark.parametrize(
    "top, label, names",
    [
        ("Country,Year,Output,,,Prices,\n,,a,b,c,d,e\n", "c{},1990", "abcde"),
        ("Site,Age,Scores,,,\n,,a,b,c,d\n", "s{}", ["Age", *"abcd"]),
        ("State,a,b,c,d,e\n1,2,3,4,5,6\n", "s{}", "abcde"),
        ("State,a,b,c,d,e\n-1,-2,-3,-4,-5,-6\n", "s{}", "abcde"),
        ("State,a,b,c,d,e\nColumn,2,3,4,5,6\n", "x", "abcde"),
        (
            "Price,C,C,H,H,L\nTicker,72,67,72,67,72\nDate,,,,,\n",
            "2020-01-{:02}",
            ["C 72", "C 67", "H 72", "H 67", "L 72"],
        ),
        ("#YY,a,b,c,d,e\n#yr,degT,m/s,m/s,m,sec\n", "2023", "abcde"),
        ("agency,a,b,c,d,e\n5s,14n,14n,14n,14n,14n\n", "USGS", "abcde"),
        (",Unnamed: 0,a,b,c,d,e\n", "{0},{0}7", "abcde"),
        ("#chr,start,end,a,b,c,d,e\n", "chr1,{0}00,{0}50", "abcde"),
        ("!Sample_taxid,9606,9606,9606,9606,9606\n!series_matrix_table_begin\nID_REF,a,b,c,d,e\n", "p{}", "abcde"),
    ],
)
def test_harder_tops(pca, top, label, names):
    path, values = table_below(top, label, below="!series_matrix_table_end\n" * top.startswith("!"))
    report = pca.json(f"explain {path}")
    assert (report["rows"], report["columns"]) == (20, list(names))
    np.testing.assert_allclose(ratios(report), svd(values).ratios)


@pytest.mark.parametrize(
    "top, label, flag",
    [
        ("gene,0,0,6,6,12\n", "gene", "--header"),
        ("gene,1,2,3,1,2\n", "gene", "--header"),
        ("Sample,a,b,c,d,e\nLabel,0,0,1,1,1\n", "x", "--header-rows"),
        ("Student,a,b,c,d,e\nPoints Possible,75,75,80,75,75\n", "x", "--header-rows"),
        ("name,a,b,c,d,e\n,2019,2020,2019,2018,2020\n", "x", "--header-rows"),
        ("drug,a,b,c,d,e\ndose,10,20,30,40,50\n", "x", "--header-rows"),
        ("time,a,b,c,d,e\nHeight (m),100,40,60,80,10\n", "2020-01-{:02}", "--header-rows"),
        ("Sample,a,b,c,d,e\nDetection Limit,0.1,1,0.5,0.2,0.01\n", "S-{}", "--header-rows"),
    ],
)
def test_numbers_that_may_be_a_header_are_never_silently_data(pca, top, label, flag):
    path, values = table_below(top, label)
    np.testing.assert_allclose(ratios(pca.advised(f"explain {path}", flag)), svd(values).ratios)


def test_a_first_answer_that_counts_by_chance_is_data(pca):
    answers = np.vstack([[1, 2, 3, 4], np.random.default_rng(0).integers(1, 6, (19, 4))])
    pd.DataFrame(answers, list("ABCDEFGHIJKLMNOPQRST"), list("abcd")).to_csv("a.csv")
    assert_allclose(ratios(pca.json("explain a.csv")), svd(answers).ratios)


@pytest.mark.parametrize("index", [True, False])
def test_printed_names_may_hold_spaces(pca, index):
    table = FRAME.set_axis(["sepal length (cm)", "b 2", "c"], axis=1)
    report = pca.json(f"explain {write('a.txt', table.to_string(index=index))}")
    assert report["columns"] == list(table)
    assert_allclose(ratios(report), svd(VALUES).ratios)


@pytest.mark.parametrize("flag", ["--header", "--header-rows 1"])
def test_a_header_of_numbers_that_is_one_name_short(pca, flag):
    report = pca.json(f"explain {write('a.csv', '7,3,5' + chr(10) + BODY)} {flag}")
    assert (report["rows"], report["columns"]) == (30, ["7", "3", "5"])


def test_a_matrix_under_its_shape_has_no_words(pca):
    path, values = table_below("", label="{}.5")
    text = "20 6\n" + Path(path).read_text().replace(",", " ")
    assert_allclose(ratios(pca.json(f"explain {write('a.txt', text)}")), svd(np.c_[np.arange(20), values]).ratios)


def test_a_second_block_under_another_label_is_refused(pca):
    path, _ = table_below("Read 1,1,2,3,4,5\n", below="\nRead 2,1,2,3,4,5\ns1,50.5,50.1,49.2,48.3,50.9\n")
    assert pca.advised(f"explain {path}", "--rows")["rows"] == 20


@pytest.mark.parametrize(
    "label, figure, flag",
    [("All", np.mean, "--totals"), ("Max", np.max, "--rows"), ("SD", lambda x, axis: x.std(axis, ddof=1), "--rows")],
)
def test_a_summary_at_the_foot_is_named(pca, label, figure, flag):
    _, values = table_below("n,a,b,c,d,e\n")
    path, _ = table_below("n,a,b,c,d,e\n", below=f"{label},{','.join(map(str, figure(values, axis=0).round(6)))}\n")
    assert pca.advised(f"explain {path}", flag)["rows"] == 20


@pytest.mark.parametrize("parts", [slice(None), slice(8)])
def test_a_sum_under_a_name_gets_a_caution(pca, parts):
    _, values = table_below("")
    path, _ = table_below(
        f"n,a,b,c,d,e\nWest,{','.join(map(str, values[parts].sum(axis=0).round(1)))}\n",
        "x",
        below="East,1,2,3,4,5\n" * (parts.stop is not None),
    )
    assert ("sum of other rows" if parts.stop else "totals row") in pca.run(f"explain {path}").err


@pytest.mark.parametrize("cell", ["[np.float64({}), np.float64({}), np.float64({})]", "{{{},{},{}}}"])
def test_other_spellings_of_a_vector(pca, cell):
    values = np.random.default_rng(0).normal(size=(9, 3))
    write("t.csv", "id,v\n" + "".join(f'r{i},"{cell.format(*row)}"\n' for i, row in enumerate(values)))
    np.testing.assert_allclose(ratios(pca.json("explain t.csv")), svd(values).ratios)


def test_codes_and_non_detects_get_their_advice(pca):
    path, _ = table_below("zip_code,a,b,c,d,e\n", "1{:03}7")
    assert pca.advised(f"explain {path} --scale", "-x")["carried"] == ["zip_code"]
    write("t.csv", "a,b,c\n" + "".join(f"{'ND' if i % 3 else i / 7},{i % 5 + 0.5},{i % 7 + 0.1}\n" for i in range(30)))
    assert pca.advised("explain t.csv --missing mean", "--na")["columns"] == ["a", "b", "c"]


def test_a_late_cell_in_an_unnamed_column_is_carried_in_any_file(pca, scratch):
    rows = "".join(f"{i % 7}.5,{i % 11}.25,{i % 5}.5,{'note' * (i == 70)}\n" for i in range(100))
    (scratch / "a.csv").write_text(f"a,b,c,\n{rows}")
    pca("fit a.csv -k 2 -o m.npz")
    assert pca.frame("transform m.npz a.csv")["V4"][70] == "note"
