import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import PENGUINS, correlated, save, svd

from pca_cli.pipeline import routes

SPECTRA = {
    "falling": (2000, 0.7 ** np.arange(12)),
    "skewed": (2000, np.array([30, 20, 10, 5] + [0.3] * 80)),
    "nothing discarded": (2000, np.array([3, 2, 1])),
    "wide": (90, np.array([30, 20, 10] + [1] * 200)),
    "krylov": (900, np.array([30, 20, 10, 5, 4] + [1] * 400)),
}


def flagged(pca, line):
    pca(f"transform {line} --outliers -o out.parquet")
    return pd.read_parquet("out.parquet").outlier.mean()


@pytest.mark.parametrize("name", SPECTRA)
def test_about_one_per_cent_of_clean_rows_are_flagged(pca, monkeypatch, name):
    monkeypatch.setattr(routes, "DIRECT_LIMIT", 300)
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
