"""What an image draws, read from its SVG."""

import re
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import PENGUINS, ROOT, WINE, correlated, frame, save, svd


@pytest.fixture
def svg(pca):
    def drawn(line):
        pca(f"{line} --plot a.svg")
        return ElementTree.parse("a.svg").getroot()

    return drawn


def corners(path):
    return np.array(re.findall(r"-?[\d.]+", path.get("d")), float).reshape(-1, 2)


def dots(root):
    """The centre, outline and style of each row's marker, in the order of drawing."""
    for each in root.find(".//*[@id='panel-1-rows']").iter():
        if each.tag.endswith("use"):
            yield (float(each.get("x")), float(each.get("y"))), None, each.get("style")
        elif each.tag.endswith("path") and each.get("id") is None:
            at = corners(each)
            centre = (at.min(axis=0) + at.max(axis=0)) / 2
            yield centre, tuple(np.round(at - centre, 1).ravel() + 0.0), each.get("style")


def texts(root):
    return {text.strip() for text in root.itertext()}


def test_the_diagonal_is_points_on_a_line(svg):
    path = ROOT / "sample_data" / "diagonal.csv"
    root, scores = svg(f"explain {path}"), svd(pd.read_csv(path)).scores
    places = np.array([centre for centre, _, _ in dots(root)]) * [1, -1]
    places = places[np.argsort(places[:, 0])] - places.mean(axis=0)
    unit = places[:, 0].std() / scores[:, 0].std()
    assert_allclose(np.sort(places, axis=0) / unit, np.sort(scores, axis=0), atol=0.005)
    assert {"PC2 (0.2% of the variance)", "The data, and the axes through it"} < texts(root)


def test_sixteen_groups_differ_without_colour_and_are_drawn_mixed(svg):
    table = frame(correlated(320, 4)).assign(group=np.repeat(list("abcdefghijklmnop"), 20))
    drawn = list(dots(svg(f"explain {save(table, 'a.csv')} --show scores --color group")))
    colours = [re.findall(r"#\w{6}", style)[0] for _, _, style in drawn]
    assert len(set(colours)) == len({(outline, "fill-opacity: 0;" in style) for _, outline, style in drawn}) == 16
    assert len(set(colours[-40:])) > 12


def test_a_second_grouping_takes_the_shapes(svg):
    root = svg(f"explain {PENGUINS} --show scores --color island --shape species")
    pairs = {(outline, style) for _, outline, style in dots(root)}
    assert len(pairs) == len(pd.read_csv(PENGUINS).groupby(["island", "species"]))
    assert {"island", "Dream", "species", "Gentoo"} < texts(root)


@pytest.mark.parametrize("rows", [40, 150])
def test_labels_do_not_collide_and_those_left_out_are_counted(svg, rows):
    table = frame(np.random.default_rng(0).normal(size=(rows, 2))).assign(name=[f"sample {i}" for i in range(rows)])
    root = svg(f"explain {save(table, 'a.csv')} --show scores --label name")
    labels = [each for each in root.iter() if "-label-" in each.get("id", "")]
    boxes = [corners(label.find(".//{*}path")) for label in labels]
    for one, other in combinations(boxes, 2):
        assert ((one.max(axis=0) < other.min(axis=0)) | (other.max(axis=0) < one.min(axis=0))).any()
    missed = re.search(r"No room for (\d+)", "".join(root.itertext()))
    assert len(labels) >= 38
    assert len(labels) + int(missed[1] if missed else 0) == rows


def test_the_names_of_rows_leave_room_for_those_of_arrows(svg):
    table = frame(correlated(200, 5)).assign(name=[f"a rather long name {i}" for i in range(200)])
    assert {f"x{j}" for j in range(5)} < texts(
        svg(f"explain {save(table, 'a.csv')} --scale --show scores --label name")
    )


@pytest.mark.parametrize("setting", ["figure.autolayout", "figure.constrained_layout.use"])
def test_a_users_layout_setting_changes_nothing(pca, setting):
    pca(f"explain {WINE} --color proline --plot a.svg")
    with matplotlib.rc_context({setting: True}):
        pca(f"explain {WINE} --color proline --plot b.svg")
    assert Path("a.svg").read_bytes() == Path("b.svg").read_bytes()


def test_the_outliers_are_named_beside_their_limits(pca, svg):
    pca(f"fit {WINE} --scale -k 3 -o m.npz")
    limits, rows = pca.json("explain m.npz")["limits"], pca.frame(f"transform m.npz {WINE} --outliers")
    expected = {f"T² limit {limits['t2']:.3g}", f"Q limit {limits['q']:.3g}", f"line {rows.q.idxmax() + 2}"}
    assert expected < texts(svg(f"explain m.npz {WINE} --show outliers"))


@pytest.mark.parametrize(
    "line, panels, words",
    [
        (f"explain {WINE} --scale -k 2 --show variance", 1, "2 kept, with 55.4% of the variance"),
        (f"explain {WINE} --scale --show loadings", 1, "flavanoids"),
        (f"explain {WINE} --scale --show columns", 1, "What is kept of each column"),
        (f"explain {WINE} -k 1 --color proline", 3, "1600"),
        (f"explain {WINE} --transpose", 3, "magnesium"),
        (f"explain {PENGUINS} --categories auto", 4, "island = Dream"),
        ("explain m.npz", 3, "Correlations of the columns with the scores"),
        ("explain m.npz a.csv", 5, "training, 99% ellipse"),
        ("curse", 2, "d = 1,024"),
    ],
    ids=range(9),
)
def test_which_panels_are_drawn(pca, svg, line, panels, words):
    pca(f"fit {save(correlated(30, 40), 'a.csv')} -o m.npz")
    root = svg(line)
    assert sum(bool(re.fullmatch(r"panel-\d", each.get("id", ""))) for each in root.iter()) == panels
    assert words in texts(root)


@pytest.mark.parametrize("suffix", ["png", "svg", "pdf", "html"])
def test_a_picture_has_the_same_bytes_each_time(pca, suffix):
    for name in "ab":
        pca(f"explain {WINE} --color cultivar --show scores --plot {name}.{suffix}")
    assert Path(f"a.{suffix}").read_bytes() == Path(f"b.{suffix}").read_bytes()
