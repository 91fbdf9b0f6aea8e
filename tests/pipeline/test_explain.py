import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import PENGUINS, WINE, correlated, save, svd, with_singular_values


@pytest.mark.parametrize(
    "flags", ["", "--scale --whiten", "--scale --method varimax", "--scale --method ica", "--scale --method kernel"]
)
def test_correlations_equal_those_of_the_scores(pca, flags):
    report, wine = pca.json(f"explain {WINE} -k 3 {flags}"), pd.read_csv(WINE).iloc[:, 1:]
    scores = pca.frame(f"transform {WINE} -k 3 {flags} --scores-only")
    expected = np.corrcoef(scores.T, wine.T)[:3, 3:]
    assert_allclose(list(report["correlations"].values()), expected, atol=1e-9)
    assert_allclose(report["column_retained"], np.square(expected).sum(axis=0), atol=1e-9)
    if "kernel" not in flags:
        held = np.square(expected) * (1 if "--scale" in flags else wine.var().to_numpy())
        assert_allclose(list(report["contributions"].values()), held / held.sum(axis=1, keepdims=True), atol=1e-9)


@pytest.mark.parametrize("shape", [(600, 40), (40, 600)])
def test_auto_finds_a_planted_rank(pca, shape):
    values = with_singular_values(*shape, [200, 160, 130, 100, 80]) + np.random.default_rng(1).normal(size=shape)
    report = pca.json(f"explain {save(values, 'a.parquet')} -k auto")
    assert report["components"] == report["rules"]["auto"] == 5


def test_each_rule_gives_the_k_that_its_flag_would(pca):
    for rule, k in pca.json(f"explain {WINE} --scale")["rules"].items():
        flag = "-k auto" if rule == "auto" else f"--variance 0.{rule[:2]}"
        assert pca.json(f"explain {WINE} --scale {flag}")["components"] == k


def test_an_exact_tie_with_the_share_counts_as_reached(pca):
    assert pca.json(f"explain {save(with_singular_values(50, 2, [3, 1]), 'a.csv')} --variance 0.9")["components"] == 1


def test_the_drift_check(pca, any_blocks):
    old, new = correlated(100, 5), np.random.default_rng(3).normal(size=(40, 5)) + 1
    fitted = pca.json(f"fit {save(old, 'old.csv')} -k 2 -o m.npz")
    assert pca.json("explain m.npz old.csv")["retained_on_input"] == pytest.approx(fitted["retained"])
    centred, axes = new - old.mean(axis=0), svd(old).axes[:2]
    expected = 1 - np.square(centred - centred @ axes.T @ axes).sum() / np.square(centred).sum()
    assert pca.json(f"explain m.npz {save(new, 'new.csv')}")["retained_on_input"] == pytest.approx(expected)


@pytest.mark.parametrize("flags", ["", "--missing mean", "--method kernel"])
def test_groups_equal_an_analysis_of_variance_of_the_scores(pca, any_blocks, flags):
    penguins = pd.read_csv(PENGUINS).dropna(subset="body_mass_g")
    penguins.iloc[::9, 2] = np.nan
    fit = f"{save(penguins, 'a.csv')} -k 2 --scale -x year {flags}"
    pca(f"fit {fit} -o m.npz")
    scores = pca.frame("transform m.npz a.csv --prefix S").dropna(subset="S2")
    for report in (pca.json(f"explain {fit}"), pca.json("explain m.npz a.csv")):
        assert list(report["groups"]) == ["species", "island", "sex", "year"]
        between = scores.groupby("species").S2.transform("mean").var() / scores.S2.var()
        assert list(report["groups"]["species"].values())[1] == pytest.approx(between)


def test_notes_on_a_dominant_column_and_an_unstable_cut(pca):
    variance = pd.read_csv(WINE).var(numeric_only=True)
    assert f'"proline" holds {variance.proline / variance.sum():.1%} of the variance' in pca(f"explain {WINE}").err
    assert "holds" not in pca(f"explain {WINE} --scale").err
    path = save(with_singular_values(50, 4, [3, 2, 1.99, 1]), "a.csv")
    assert "nearly equal" in pca(f"explain {path} -k 2").err
    assert "nearly equal" not in pca(f"explain {path} -k 3").err


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "planted, columns, noise, flags",
    [
        (6, 10, 1, ""),
        (8, 10, 1, ""),
        (15, 20, 1, ""),
        (3, 20, 1, "--scale"),
        (3, 20, np.linspace(0.3, 2, 20), ""),
        (3, 20, np.linspace(0.3, 2, 20), "--scale"),
        (1, 20, 1, ""),
    ],
)
def test_auto_finds_what_was_planted_in_few_columns_and_in_unequal_noise(pca, seed, planted, columns, noise, flags):
    signal = with_singular_values(1000, columns, np.linspace(12, 5, planted) * 1000**0.5, seed)
    values = signal + np.random.default_rng(seed + 10).normal(size=signal.shape) * noise
    report = pca.json(f"explain {save(values, 'a.parquet')} -k auto {flags}")
    assert report["components"] == report["rules"]["auto"] == planted


def test_auto_keeps_few_of_the_wine(pca):
    assert 2 <= pca.json(f"explain {WINE} --scale -k auto")["components"] <= 4
