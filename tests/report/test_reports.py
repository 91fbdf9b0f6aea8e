from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import WINE, correlated, parse, ratios, save
from rich.cells import cell_len

AWKWARD = ["weight [kg]", "[/s]", "$x_{$", "\x1b[31mred"]
SHOWN = [*AWKWARD[:3], r"\x1b[31mred"]


@pytest.fixture
def awkward():
    table = pd.DataFrame(correlated(40, 4), columns=AWKWARD).assign(**{"[b]$g$": ["_a$", "$^{$"] * 20})
    return save(table, "a.csv")


@pytest.mark.parametrize("flags", ["-k 20", "-k 2", "-k 9 --method varimax --bins 4", "--method cca --against 1:9"])
def test_the_overview_fits_one_screen(pca, flags):
    names = [f"測定値 with a very long name, number {j}" for j in range(30 if "cca" in flags else 2500)]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, len(names))), columns=names)
    table = pd.concat([table, pd.DataFrame({f"group {j}": list("abc") * 20 for j in range(5)})], axis=1)
    pca(f"fit {save(table, 'a.csv')} {flags} -o m.npz")
    lines = pca("explain m.npz a.csv").out.splitlines()
    assert len(lines) <= 24
    assert max(map(cell_len, lines)) <= 80


def test_a_numeric_name_is_told_from_its_weight(pca):
    table = pd.DataFrame({"1100": [0, 3, 6], "1102": [0, 4, 8]})
    assert "PC1 = 0.80 [1102] + 0.60 [1100]" in pca(f"explain {save(table, 'a.parquet')}").out


def test_the_overview_of_the_wine(pca):
    out = pca(f"explain {WINE} --scale -k 2").out
    assert "PC1       4.706   36.2%       36.2%  ████" in out
    assert out.index("PC2 ") < out.index("cut") < out.index("PC3 ")
    assert "55.4% of the variance, 44.6% lost" in out
    assert "PC1 = 0.42 flavanoids + 0.39 total_phenols" in out
    assert "Least kept: ash 25%" in out
    assert "Groups of cultivar explain 80% of PC1" in out


@pytest.mark.parametrize("show", ["loadings", "columns"])
def test_names_stay_text_in_tables(pca, awkward, show):
    out = pca(f"explain {awkward} --show {show}").out
    assert all(name in out for name in SHOWN)
    assert "\x1b" not in out + pca(f"explain {awkward}").out + pca.fails(f"explain {awkward} -c nothing").err


def test_names_stay_text_in_plots(pca, awkward):
    pca(f"explain {awkward} -k 2 --plot a.svg --color '[b]$g$'")
    assert {*SHOWN, "[b]$g$", "_a$", "$^{$"} <= set(ElementTree.parse("a.svg").getroot().itertext())


def test_csv_has_the_figures_of_json(pca):
    line = f"explain {WINE} --scale -k 2"
    report = pca.json(line)
    variance, loadings, columns = (
        pca.frame(f"{line} --format csv {show}") for show in ("", "--show loadings", "--show columns")
    )
    assert variance.ratio.tolist() == ratios(report).tolist()
    assert variance.kept.sum() == 2
    second = loadings[loadings.component == "PC2"]
    for column in ("loading", "correlation", "contribution"):
        assert second[column].tolist() == report[f"{column}s"]["PC2"]
    assert columns.column.tolist() == report["columns"]
    assert_allclose(columns.retained.mean(), report["retained"])
    assert pca.frame("curse --format csv").to_dict("records") == pca.json("curse")["dimensions"]


@pytest.mark.parametrize("show", ["loadings", "columns"])
def test_names_stay_text_in_csv_reports(pca, show):
    names = ["=1+1", "-2", "@a", "a\rb", "\x1b[31m", 'a,"b"']
    out = pca(
        f"explain {save(pd.DataFrame(correlated(30, 6), columns=names), 'a.parquet')} -k 1 --show {show} --format csv"
    ).out
    assert parse(out).column.tolist() == ["'=1+1", "'-2", "'@a", r"a\rb", r"\x1b[31m", 'a,"b"']
