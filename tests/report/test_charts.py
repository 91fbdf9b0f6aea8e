"""What the charts hold, read from a page's data, which every renderer is given alike."""

import base64
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import EMBEDDINGS, PENGUINS, ROOT, WINE, correlated, frame, save, svd

DIAGONAL = ROOT / "sample_data" / "diagonal.csv"
WINES = pd.read_csv(WINE).iloc[:, 1:]


def read(path="a.html"):
    arrays, body = json.loads(re.search(r'application/json">(.*?)</script>', Path(path).read_text(), re.S)[1])

    def revive(value):
        return np.frombuffer(base64.b64decode(arrays[value["array"]])) if value.keys() == {"array"} else value

    return json.loads(json.dumps(body), object_hook=revive)


@pytest.fixture
def page(pca):
    def written(line):
        pca(f"explain {line} --plot a.html")
        return read()

    return written


def points(data, chart="scores"):
    """In the order of the input."""
    lines = [int(place.split()[-1]) for place in data["rows"]["places"]]
    return np.transpose(data["charts"][chart]["rows"])[np.argsort(lines)]


def mark(chart, kind):
    return next(each for each in chart["marks"] if each["kind"] == kind)


@pytest.mark.parametrize("shape", [(60, 14), (14, 60)])
@pytest.mark.parametrize("axes", [(1, 2), (13, 3)])
def test_axes_that_were_not_kept(page, any_blocks, shape, axes):
    values, chosen = correlated(*shape), np.subtract(axes, 1)
    data, truth = page(f"{save(values, 'a.csv')} -k 1 --scale --axes {axes[0]},{axes[1]}"), svd(values, scale=True)
    assert_allclose(points(data), truth.scores[:, chosen], atol=1e-7)
    assert data["charts"]["scores"]["y"]["title"] == f"PC{axes[1]} ({truth.ratios[chosen[1]]:.1%} of the variance)"


@pytest.mark.parametrize(
    "flags",
    [
        "--whiten",
        "--unit",
        "--top 5",
        "--weights hue",
        "--categories auto",
        "--missing mean",
        "--missing estimate",
        "--method varimax",
        "--method ica",
        "--method kernel",
        "--method select",
        "--method cca --against 2:4",
    ],
)
def test_the_points_are_the_scores_of_transform(pca, page, flags):
    wine = pd.read_csv(WINE)
    wine.iloc[::9, 2] = np.nan
    fit = f"{save(wine, 'a.csv')} --scale -k 2 {flags}"
    scores = pca.frame(f"transform {fit} --scores-only", skip_blank_lines=False).dropna()
    scores = scores[["CX1", "CY1"]] if "cca" in flags else scores
    scores = scores.drop(index=wine.index[::9], errors="ignore") if "select" in flags else scores
    pca(f"fit {fit} -o m.npz")
    for line in (fit, "m.npz a.csv"):
        assert_allclose(points(page(line)), scores, atol=1e-7)


@pytest.mark.parametrize(
    "flags", ["--method varimax", "--method kernel", "--method select", "--missing estimate", "--weights w"]
)
@pytest.mark.parametrize("shape", [(80, 8), (20, 30)])
def test_an_unkept_axis_is_uncorrelated_with_the_kept_and_has_its_share(pca, page, flags, shape):
    table = frame(correlated(*shape)).assign(w=np.arange(shape[0]) % 3 + 1.0)
    if "estimate" in flags:
        table.iloc[::9, 2] = np.nan
    fit = f"{save(table, 'a.csv')} -k 2 {flags}"
    data = page(f"{fit} --axes 1,3")
    covariance = np.cov(points(data).T, aweights=table.w if "weights" in flags else None)
    assert covariance[0, 1] == pytest.approx(0, abs=1e-3)
    share = covariance[1, 1] / pca.json(f"explain {fit}")["total_variance"]
    assert f"{share:.1%} of the variance" in data["charts"]["scores"]["y"]["title"]


def test_a_narrow_table_is_shown_itself_with_its_axes(page):
    data, table = page(DIAGONAL), pd.read_csv(DIAGONAL)
    assert_allclose(points(data, "data-1"), table)
    for line, axis in zip(data["charts"]["data-1"]["marks"], svd(table).axes, strict=True):
        ends = np.array([line["x"], line["y"]]).T
        assert_allclose(ends.mean(axis=0), table.mean())
        assert_allclose((ends[0] - ends[1]) / np.linalg.norm(ends[0] - ends[1]), axis)
    assert {"data-1", "data-2", "data-3"} < page(f"{WINE} -c 2:4")["charts"].keys()


def test_a_level_lies_at_the_weighted_mean_of_its_rows(pca, page):
    penguins = pd.read_csv(PENGUINS).dropna(ignore_index=True)
    fit = f"{save(penguins, 'a.csv')} --categories auto -x year --weights body_mass_g -k 2"
    levels = mark(page(fit)["charts"]["loadings"], "dots")
    rows = pca.frame(f"transform {fit}").assign(**penguins[["species", "island", "sex"]])
    assert len(levels["labels"]) == 8
    for label, *place in zip(levels["labels"], levels["x"], levels["y"], strict=True):
        column, level = label.split(" = ")
        own = rows[rows[column] == level]
        assert_allclose(place, np.average(own[["PC1", "PC2"]], axis=0, weights=own.body_mass_g))


@pytest.mark.parametrize("name, ordered", [("{}", True), ("{} nm", True), ("gene{}1{}", False)])
def test_loadings_are_curves_over_an_ordered_axis(page, name, ordered):
    steps, values = range(400, 480, 2), correlated(30, 40)
    table = pd.DataFrame(values, columns=[name.format(step, step**2 % 7) for step in steps])
    chart = page(f"{save(table, 'a.parquet')} -k 2")["charts"]["loadings"]
    assert (chart["grid"] is None) == ordered
    for curve, axis in zip(chart["marks"], svd(values).axes[: 2 * ordered], strict=True):
        assert_allclose([curve["x"], curve["y"]], [steps, axis], atol=1e-9)


def test_outliers_and_their_limits(pca, page):
    data, rows = page(f"{WINE} --scale -k 3"), pca.frame(f"transform {WINE} --scale -k 3 --outliers")
    assert_allclose(points(data, "outliers"), rows[["t2", "q"]])
    across, up = data["charts"]["outliers"]["marks"][:2]
    assert ((rows.t2 > across["x"][0]) | (rows.q > up["y"][0])).tolist() == rows.outlier.tolist()


def test_a_sample_holds_the_worst_outliers_of_all_rows(pca, block_cells):
    table = frame(correlated(30_000, 4)).assign(name=[f"r{i}" for i in range(30_000)])
    table.loc[::1000, "x3"] += 40 + np.arange(30)
    pca(f"fit {save(correlated(500, 4), 'old.csv')} -k 2 -o m.npz")
    block_cells(20_000)
    pca(f"explain m.npz {save(table, 'a.parquet')} --plot a.html")
    names = read()["rows"]["names"]
    assert set(table.name[::1000]) < set(names)
    assert 5000 < len(names) == len(set(names)) <= 5100
    assert "A sample of 5,000 of 30,000 rows, and the 100 worst outliers." in Path("a.html").read_text()


def test_a_page_of_long_texts_stays_small(pca):
    texts = {f"t{j}": [f"{i}{'<é' * 40}" for i in range(5200)] for j in range(20)}
    pca(f"explain {save(frame(correlated(5200, 30)).assign(**texts), 'a.parquet')} --plot a.html")
    assert Path("a.html").stat().st_size < 10_000_000


@pytest.mark.parametrize("flags", ["", "--whiten", "--method select", "--method cca --against 2:4"])
def test_new_rows_lie_over_the_training_ellipse(pca, page, flags):
    pca(f"fit {WINE} --scale -k 2 {flags} -o m.npz")
    data = page(f"m.npz {WINE} --alpha 0.05" if "cca" not in flags else f"m.npz {WINE}")
    rows, ellipse = points(data), mark(data["charts"]["scores"], "line")
    outline = np.array([ellipse["x"], ellipse["y"]]).T - rows.mean(axis=0)
    distances = np.einsum("ij,ij->i", outline @ np.linalg.inv(np.cov(rows.T)), outline)
    assert_allclose(np.exp(-distances / 2), 0.01 if "cca" in flags else 0.05)


def test_a_model_alone_gives_unkept_axes_from_its_moments(pca, page):
    pca(f"fit {WINE} --scale -k 1 -o m.npz")
    data = page("m.npz --axes 2,5")
    arrows = mark(data["charts"]["circle"], "arrows")
    expected = WINES.corrwith(pd.Series(svd(WINES, scale=True).scores[:, 4]))
    assert arrows["y"][arrows["labels"].index("hue")] == pytest.approx(expected["hue"])
    assert "rows" not in data


def test_a_lone_component_is_drawn_against_the_distance_from_it(pca, page):
    values = correlated(10, 20)
    pca(f"fit {save(values, 'a.csv')} -k 1 -o m.npz")
    assert_allclose(points(page("m.npz a.csv"))[:, 1], np.linalg.norm(svd(values).scores[:, 1:], axis=1))
    pca.fails("explain m.npz --axes 1,3 --plot a.png", "-k 3")


def test_a_pipe_gives_the_page_of_the_file(pca, page):
    assert pca.process("explain --scale --plot b.html", Path(WINE).read_bytes()).returncode == 0
    assert_allclose(points(read("b.html"), "outliers"), points(page(f"{WINE} --scale"), "outliers"))


def test_the_charts_of_curse(pca):
    levels = pca.json(f"curse {EMBEDDINGS} --plot a.html")["dimensions"]
    assert read()["charts"]["curse-1"]["marks"][0]["y"].tolist() == [level["recall"] for level in levels]


@pytest.mark.parametrize(
    "flags, words, status",
    [
        ("--axes 1,3", "--plot", 2),
        ("--label hue", "--plot", 2),
        ("--show scores --axes 2,2", "different", 2),
        ("--show scores --axes 0,1", "from 1 up", 2),
        ("--show scores --axes 1,14", "rank is 13", 1),
        ("--show scores --shape nothing", "--shape", 1),
        ("--show scores --format csv", "transform", 2),
        ("--show outliers --method kernel", "limits", 2),
    ],
)
def test_what_cannot_be_drawn(pca, flags, words, status):
    pca.fails(f"explain {WINE} {flags}", words, status=status)
