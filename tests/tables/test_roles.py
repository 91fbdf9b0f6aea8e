import csv
import io
import os

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import correlated, frame, ratios, save, svd, write

import pca_cli
from pca_cli.core.errors import PcaError
from pca_cli.tables.names import locate, select


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_integer_identifiers_are_carried(pca, suffix):
    carried = ["id", "user_id", "CustomerID", "index", "Obs", "label", "class", "target"]
    measured = ["acid", "lipid", "heat_index", "NO"]
    table = frame(correlated(100, 2)).assign(**dict.fromkeys(carried + measured, np.arange(1, 101)), pipe_id=0.5)
    report = pca.json(f"explain {save(table, f'a.{suffix}')}")
    assert (report["carried"], report["columns"]) == (carried, ["x0", "x1", *measured, "pipe_id"])
    assert pca.json(f"explain a.{suffix} -c id,x*")["columns"] == ["x0", "x1", "id"]


def test_carried_cells_come_out_as_they_went_in(pca, any_blocks):
    carried = [
        ["code", "account", "country", "remark", "when", "ok"],
        ["007", "9007199254740993123", "NA", 'a, "b"\nc', "2024-01-05", "True"],
        ["120", "9007199254740993124", "DE", " padded ", "2024-01-06", "False"],
        ["045", "9007199254740993125", "", "=1+1", "2024-01-07", "True"],
    ]
    text = io.StringIO()
    csv.writer(text).writerows(
        [*row, *more] for row, more in zip(carried, ["ab", (1, 2.5), (2, 1), (4, 4)], strict=True)
    )
    out = pca(f"transform {write('a.csv', text.getvalue())} -k 1").out
    assert [row[:-1] for row in csv.reader(io.StringIO(out))] == carried
    assert out.count('"') == 6


def test_a_pandas_index_is_carried(pca):
    table = frame(correlated(20, 2)).set_index(pd.Index(np.arange(20) * 1.5))
    table.to_csv("a.csv")
    table.rename_axis("when").to_parquet("a.parquet")
    assert pca.json("explain a.csv")["carried"] == [""]
    assert pca.json("explain a.parquet")["carried"] == ["when"]


def test_numbers_in_a_column_that_began_empty(pca):
    table = frame(correlated(10_050, 2)).assign(late=np.where(np.arange(10_050) < 10_020, np.nan, 1.5))
    for path, place in ((save(table, "a.csv"), "line 10022"), (save(table, "a.parquet"), "row 10021")):
        pca.fails(f"explain {path}", place, '"late"', "-x")
        assert pca.json(f"explain {path} -x late")["rows"] == 10_050


def test_repeated_names_are_numbered(pca):
    write("a.csv", "a,a,b\n1,2.5,3\n2,1,7\n4,4,1\n")
    assert pca.json("explain a.csv")["columns"] == ["a", "a.1", "b"]


NAMES = ["name", "1960", "1961", "3", "px1", "px2", "a:b", "x,y", "w [kg]"]


@pytest.mark.parametrize(
    "specs, expected",
    [
        (["name,2"], {0, 1}),
        (["3"], {3}),
        (["1:3"], {0, 1, 2}),
        (["1960:1961", "px*"], {1, 2, 4, 5}),
        (["px2:"], {5, 6, 7, 8}),
        (["a:b", "x,y", "w [kg]"], {6, 7, 8}),
        (["NAME"], {0}),
    ],
)
def test_column_lists(specs, expected):
    assert select(specs, NAMES, "-c") == expected


@pytest.mark.parametrize("spec", ["nme", "10", "0", "2:10", "q*"])
def test_a_list_that_matches_nothing_gives_names(spec):
    with pytest.raises(PcaError, match=r"matches no column.*(name|1960)"):
        select([spec], NAMES, "-c")


def test_names_are_folded_only_where_that_leaves_no_doubt():
    assert locate(["É", "a", "A", "Bb"], ["A", "e\u0301 ", "a", "bb", "BB"]) == [1, 2, 0, None]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_first_table_without_rows_fixes_no_roles(pca, suffix):
    table = frame(correlated(9, 2)).assign(id=np.arange(9), name="a")
    report = pca.json(f"explain {save(table[:0], f'a.{suffix}')} {save(table, 'b.csv')}")
    assert (report["columns"], report["carried"]) == (["x0", "x1"], ["id", "name"])


def test_an_index_that_pandas_stores_as_a_range_is_carried(pca, any_blocks):
    frame(correlated(9, 2)).set_axis(pd.RangeIndex(100, 118, 2, name="key")).to_parquet("a.parquet")
    assert pca.frame("transform a.parquet -k 1").key.tolist() == list(range(100, 118, 2))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_years_counters_and_targets_are_carried_until_included(pca, suffix):
    rng = np.random.default_rng(0)
    carried = {"n": np.arange(1, 31), "Year": rng.integers(1990, 2020, 30), "month": rng.integers(1, 13, 30)}
    carried |= {"sales_target": rng.normal(size=30), "smoker": rng.random(30) < 0.5}
    table = pd.concat([pd.DataFrame(carried), frame(correlated(30, 2)).assign(yr=rng.normal(size=30))], axis=1)
    outcome, path = pca(f"explain {save(table, f'a.{suffix}')}"), f"a.{suffix}"
    assert "n (counts the rows), Year, month (calendar), sales_target (target), smoker (booleans)" in outcome.err
    report = pca.json(f"fit {path} --include {','.join(carried)} --scale -o m.npz")
    assert_allclose(ratios(report), svd(table, scale=True).ratios)
    assert pca.frame(f"transform m.npz {path}").shape == (30, report["components"])


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("how, name", [("sum", "All"), ("mean", "All"), ("sum", "Grand Total")])
def test_the_margin_of_a_pivot_table_is_carried_until_included(pca, suffix, how, name):
    rng = np.random.default_rng(0)
    sales = pd.DataFrame({"shop": rng.choice(list("ABCDEFGHIJ"), 400), "item": rng.choice(list("abcd"), 400)})
    sales["price"] = rng.uniform(1, 99, 400)
    table = sales.pivot_table("price", "shop", "item", how, margins=True, margins_name=name).round(2).drop(name)
    path = save(table.reset_index(), f"a.{suffix}")
    assert f"{name} (sums up other columns)" in pca(f"explain {path}").err
    assert_allclose(ratios(pca.json(f"explain {path}")), svd(table[list("abcd")]).ratios)
    assert pca.json(f"explain {path} -x b")["columns"] == list("acd")
    assert_allclose(ratios(pca.json(f"explain {path} --include '{name}'"))[:4], svd(table).ratios[:4])


@pytest.mark.parametrize("name, how", [("total_score", "sum"), ("Total", "sum"), ("Average", "mean")])
def test_a_sum_of_its_neighbours_by_another_name_gets_a_caution(pca, name, how):
    table = frame(correlated(30, 5) + 9)
    table.insert(1, name, table[["x1", "x2", "x3"]].agg(how, axis=1).round(2))
    line = f"explain {save(table, 'a.csv')} --scale"
    assert name in pca.json(line)["columns"]
    assert (pca.advised(line, "-x")["carried"], pca.advised(line, "-x")["cautions"]) == ([name], [])


@pytest.mark.parametrize("name", ["Total", "All", "mean"])
def test_a_name_alone_makes_no_margin(pca, name):
    report = pca.json(f"explain {save(frame(correlated(30, 4)).rename(columns={'x3': name}), 'a.csv')} --scale")
    assert (report["carried"], report["cautions"]) == ([], [])


@pytest.mark.parametrize(
    "columns",
    [{"Title": range(1990, 2020)}, {"YEAR": 2020, "MO": [1, 2] * 15, "DY": range(1, 31)}]
    + [{name: np.arange(30) ** 2} for name in ("...1", "level_0", "S.No")],
    ids=lambda columns: next(iter(columns)),
)
def test_more_calendars_and_row_numbers(pca, columns):
    table = pd.concat([pd.DataFrame(columns), frame(correlated(30, 2))], axis=1)
    assert pca.json(f"explain {save(table, 'a.csv')}")["carried"] == list(columns)


def test_1e3_among_codes_is_a_code(pca):
    assert pca.json(
        f"explain {save(frame(correlated(5, 2)).assign(well=['1E3', '2E4', '1A3', '3E1', '2B7']), 'a.csv')}"
    )["carried"] == ["well"]


@pytest.mark.parametrize("fixed", ["FID IID PAT MAT SEX PHENOTYPE", "Geneid Chr Start End Strand Length"])
def test_the_fixed_columns_of_a_format_are_carried(pca, fixed):
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 99, (9, 8)), columns=[*fixed.split(), "a", "b"])
    assert pca.json(f"explain {save(table, 'a.csv')}")["columns"] == ["a", "b"]


@pytest.mark.parametrize("rows", [40, 5000])
@pytest.mark.parametrize("kind, flag", [("codes", "-x"), ("axis", "-x"), ("nines", "--na"), ("zeros", "--na")])
def test_a_doubtful_column_is_measured_with_a_caution_whose_flag_mends_it(pca, rows, kind, flag):
    rng = np.random.default_rng(0)
    odd = {
        "codes": rng.integers(1, 4, rows),
        "axis": np.arange(rows) * 0.5,
        "nines": np.where(np.arange(rows) % 39 == 7, -999, rng.normal(size=rows)),
        "zeros": np.where(np.arange(rows) % 9 == 7, 0, rng.normal(24, 3, rows).round(1)),
    }
    line = f"explain {save(frame(correlated(rows, 3)).assign(**{'the odd one': odd[kind]}), 'a.csv')} --scale"
    report = pca.json(line)
    assert (len(report["columns"]), len(report["cautions"]), "the odd one" in report["cautions"][0]) == (4, 1, True)
    assert pca.advised(line, flag)["cautions"] == []


def test_a_long_table_and_a_correlation_matrix_get_a_caution(pca):
    table = frame(correlated(30, 5))
    assert "long table" in pca.json(f"explain {save(table.melt(), 'a.csv')}")["cautions"][0]
    table.corr().round(2).to_csv("b.csv")
    assert "correlation" in pca.json("explain b.csv --scale")["cautions"][0]


@pytest.mark.filterwarnings("error::pca_cli.PcaWarning")
def test_an_ordinary_table_gets_no_caution():
    rng = np.random.default_rng(0)
    for _ in range(int(os.environ.get("PCA_FUZZ_ROUNDS", "150"))):
        shape = (int(rng.choice([8, 15, 40, 300])), int(rng.integers(2, 14)))
        sizes = np.exp(rng.normal(1, 1.5, shape[1]))
        values = [
            rng.normal(size=shape) * sizes + rng.normal(0, 50, shape[1]),
            (rng.lognormal(size=shape) * sizes).round(3),
            rng.standard_t(3, shape).round(2),
            rng.poisson(sizes * 3, shape),
            rng.integers(1, 6, shape),
            rng.normal(100, 15, shape).round(),
        ][rng.integers(6)]
        assert pca_cli.fit(frame(values), scale=True, components=1).variance.kept.sum() == 1
