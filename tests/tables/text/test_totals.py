import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import ratios, save, svd

VALUES = np.random.default_rng(0).integers(30, 60, (12, 3)).astype(float)


def shops(*extra):
    """With rows of (position, label, figures) put in."""
    rows = [("x", f"shop {i}", *row) for i, row in enumerate(VALUES)]
    for position, label, figures in reversed(extra):
        rows.insert(position, ("x", label, *figures))
    return save(pd.DataFrame(rows, columns=["chain", "shop", "a", "b", "c"]), "a.csv")


@pytest.mark.parametrize(
    "extra",
    [
        [(6, "Total north", VALUES[:6].sum(axis=0))],
        [(6, "North subtotal", VALUES[:6].sum(axis=0)), (12, "Grand Total", VALUES.sum(axis=0))],
        [(7, "Total south", VALUES[7:].sum(axis=0))],
        [(5, "Average", VALUES[:5].mean(axis=0).round(1))],
        [(12, "TOTAL", [1, 2, 3])],
    ],
    ids=range(5),
)
def test_a_total_anywhere_is_refused_and_the_flag_settles_it(pca, any_blocks, extra):
    pca.fails(f"explain {shops(*extra)}", f"line {extra[0][0] + 2}", "--totals")
    assert_allclose(ratios(pca.json("explain a.csv --totals drop")), svd(VALUES).ratios)
    assert f"left out {len(extra)} totals row" in pca("transform a.csv -k 1 --totals drop").err
    assert pca.json("explain a.csv --totals keep")["rows"] == 12 + len(extra)


@pytest.mark.parametrize("label", ["Somme", "mean radius"])
def test_a_word_that_is_also_a_name_needs_the_figures(pca, label):
    path = shops((12, label, VALUES.mean(axis=0) * [1.03, 0.97, 1.02]))
    assert pca.json(f"explain {path}")["rows"] == pca.json(f"explain {path} --totals drop")["rows"] == 13
    pca.fails(f"explain {shops((12, label, VALUES.sum(axis=0)))}", "totals row")
    assert pca.json("explain a.csv --totals drop")["rows"] == 12


def test_a_label_in_the_middle_without_the_figures_is_data(pca):
    assert pca.json(f"explain {shops((3, 'Total SA', [20, 70, 41]))}")["rows"] == 13
