import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import PENGUINS, ROOT, WINE, correlated, frame, save, svd

import pca_cli

SPECTRA = {
    "falling": (2000, 0.7 ** np.arange(12)),
    "skewed": (2000, np.array([30, 20, 10, 5] + [0.3] * 80)),
    "nothing discarded": (2000, np.array([3, 2, 1])),
    "wide": (90, np.array([30, 20, 10] + [1] * 200)),
    "long tail": (900, np.array([30, 20, 10, 5, 4] + [1] * 400)),
}


def flagged(pca, line):
    pca(f"transform {line} --outliers -o out.parquet")
    return pd.read_parquet("out.parquet").outlier.mean()


@pytest.mark.parametrize("name", SPECTRA)
def test_about_one_per_cent_of_clean_rows_are_flagged(pca, name):
    (rows, deviations), rng = SPECTRA[name], np.random.default_rng(0)
    train, new = (save(rng.normal(size=(n, len(deviations))) * deviations, f"{n}.parquet") for n in (rows, 10_000))
    pca(f"fit {train} -k 3 -o m.npz")
    assert 0.005 < flagged(pca, f"m.npz {new}") < 0.02
    assert 0.06 < flagged(pca, f"m.npz {new} --alpha 0.1") < 0.14
    assert 0.005 < flagged(pca, f"{new} -k 3") < 0.02


@pytest.mark.parametrize("flags", ["-k 3", "-k all", "-k 3 --method varimax --whiten"])
def test_a_spike_is_blamed_on_its_column(pca, flags):
    pca(f"fit {save(correlated(500, 8), 'a.csv')} {flags} -o m.npz")
    out = pca.frame(f"transform m.npz {save(correlated(8, 8, seed=1) + 60 * np.eye(8), 'new.csv')} --outliers")
    assert out.outlier.all()
    assert out.outlier_column.tolist() == [f"x{j}" for j in range(8)]


def test_t2_and_q_are_the_textbook_ones(pca):
    values = correlated(100, 5)
    out, expected = pca.frame(f"transform {save(values, 'a.csv')} -k 2 --outliers"), svd(values)
    assert_allclose(out.t2, (np.square(expected.scores) / expected.variances)[:, :2].sum(axis=1))
    assert_allclose(out.q, np.square(expected.scores[:, 2:]).sum(axis=1))


def test_a_row_with_gaps_gets_no_verdict(pca):
    lines = pca(f"transform {PENGUINS} -k 2 --scale -x year --outliers").out.splitlines()
    assert lines[0].endswith("PC2,t2,q,outlier,outlier_column")
    assert lines[1].endswith(",false,")
    assert lines[4] == "Adelie,Torgersen,NA,2007,,,,,,"


def deviations(kind, columns):
    ranks = np.arange(1.0, columns + 1)
    return {"flat": ranks**0, "decaying": ranks**-0.5, "spiked": np.r_[10, 8, 6, 4, 3, ranks[5:] ** 0]}[kind]


@pytest.mark.parametrize("cut", [{"components": 3}, {"variance": 0.9}, {"variance": 0.9, "scale": True}], ids=str)
@pytest.mark.parametrize("kind", ["flat", "decaying", "spiked"])
@pytest.mark.parametrize("shape, fits", [((60, 700), 8), ((1000, 100), 1), ((2000, 384), 1)], ids=str)
def test_new_rows_are_flagged_at_about_alpha_whatever_the_shape(shape, fits, kind, cut):
    rng, sizes, shares = np.random.default_rng(0), deviations(kind, shape[1]), []
    for _ in range(fits):  # the luck of 60 rows moves the share by a factor of two
        model = pca_cli.fit(rng.normal(size=shape) * sizes, **cut)
        shares.append(model.transform(rng.normal(size=(5000 // fits, shape[1])) * sizes, outliers=True).outlier.mean())
    assert 0.004 < np.mean(shares) < 0.025


@pytest.mark.parametrize("cut", ["-k 3", "--variance 0.9"])
@pytest.mark.parametrize("shape, fits", [((60, 700), 25), ((2000, 384), 1)], ids=str)
def test_so_are_rows_fitted_on_the_spot(pca, shape, fits, cut):
    rng, sizes = np.random.default_rng(0), deviations("decaying", shape[1])
    tables = (pd.DataFrame({"v": list(rng.normal(size=shape) * sizes)}) for _ in range(fits))
    assert 0.004 < np.mean([flagged(pca, f"{save(table, 'a.parquet')} {cut}") for table in tables]) < 0.025


def test_a_model_of_the_first_release_gets_the_limits_of_a_new_one(pca):
    old = ROOT / "tests" / "fixtures" / "format-1" / "pca.npz"
    report = pca.json(f"explain {old} {WINE}")
    assert report["limits"] == pytest.approx(pca.json(f"explain {WINE} --scale --log -c 2:7 -k 3")["limits"])
    assert report["on_input"]["expected"] == 0.01
    assert "assuming Gaussian rows" in pca(f"explain {old} {WINE}").out


@pytest.mark.parametrize("flags", ["-k 1", "-k 4 --scale", "-k all", "-k all --scale"])
@pytest.mark.parametrize("usual, odd", [(0, 99999), (0, 1e-9), (0.3, 0.3001), (1e18, 1.001e18)])
def test_leaving_a_constant_column_is_flagged_by_name(pca, flags, usual, odd):
    pca(f"fit {save(frame(correlated(300, 6)).assign(leak=float(usual)), 'a.csv')} {flags} -o m.npz")
    rounded = np.nextafter(usual, 2 * usual)
    new = frame(correlated(4, 6, seed=1) / 9).assign(leak=[usual, rounded, odd, odd])
    out = pca.frame(f"transform m.npz {save(new, 'new.csv')} --outliers")
    assert out.outlier_column.fillna("").tolist() == ["", "", "leak", "leak"]
    assert "No longer constant: leak (2 rows)" in pca("explain m.npz new.csv").out
    assert pca.json("explain m.npz new.csv")["on_input"]["shift"][-1] is None


@pytest.mark.parametrize("k", ["2", "all"])
def test_columns_that_are_only_rarely_used_count_in_q_alone(pca, k):
    pca(f"fit {save(frame(correlated(300, 6)).assign(a=0.0, b=0.0), 'a.csv')} -k {k} -o m.npz")
    new = frame(correlated(2, 6, seed=1) / 9).assign(a=[0.01, 99999], b=0.0)
    assert pca.frame(f"transform m.npz {save(new, 'new.csv')} --outliers").outlier_column.fillna("").tolist() == [
        "",
        "a",
    ]


def test_breaking_an_exact_relation_is_flagged(pca):
    train, new = (frame(correlated(n, 3, n)).eval("total = x0 + x1") for n in (200, 3))
    pca(f"fit {save(train, 'a.csv')} -k all -o m.npz")
    new.loc[1, "total"] += 0.05
    assert pca.frame(f"transform m.npz {save(new / 2, 'b.csv')} --outliers").outlier.tolist() == [False, True, False]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("scale", [False, True])
def test_no_single_wide_fit_cries_wolf(seed, scale):
    values = np.random.default_rng(seed).normal(size=(2060, 300))
    model = pca_cli.fit(values[:60], components=3, scale=scale)
    assert 0.003 < model.transform(values[60:], outliers=True).outlier.mean() < 0.03
