import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose
from oracle import WINE, axes, correlated, frame, save, svd, variances
from scipy.linalg import subspace_angles
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import KernelPCA
from sklearn.svm import LinearSVC


def test_varimax_equals_r(pca):
    """R 4.2, varimax(eps = 1e-14) on the loadings times their standard deviations."""
    report = pca.json(f"explain {WINE} --scale -k 3 --method varimax")
    assert_allclose(variances(report), [4.3430008, 2.6713910, 1.6345042], atol=5e-7)
    assert report["retained"] == pytest.approx(pca.json(f"explain {WINE} --scale -k 3")["retained"])
    scores = pca.frame(f"transform {WINE} --scale -k 3 --method varimax --scores-only")
    assert list(scores) == ["RC1", "RC2", "RC3"]
    assert_allclose(scores.cov(), np.diag(variances(report)), atol=1e-9)


def test_varimax_leaves_the_worst_start(pca):
    values = np.random.default_rng(0).normal(size=(200, 2)) @ [[1, 0.3], [0.3, 1]]
    loadings = axes(pca.json(f"explain {save(values, 'a.csv')} --scale -k 2 --method varimax"))
    assert (np.abs(loadings).max(axis=1) > 0.9).all()


def test_ica_recovers_heavy_and_light_tailed_sources(pca, block_cells):
    block_cells(10_000)
    rng = np.random.default_rng(0)
    sources = np.hstack([rng.laplace(size=(20_000, 3)), rng.uniform(-2, 2, size=(20_000, 3))])
    path = save(sources @ rng.normal(size=(6, 10)), "a.parquet")
    scores, other = (pca.frame(f"transform {path} -k 6 --method ica --seed {seed}") for seed in (0, 1))
    assert (np.abs(np.corrcoef(sources.T, scores.T)[:6, 6:]).max(axis=1) > 0.995).all()
    assert scores.var().is_monotonic_decreasing
    assert_allclose(other, scores, atol=0.01)  # ordered and signed alike from any start


def test_cca_equals_the_cosines_of_the_principal_angles(pca, any_blocks):
    values = correlated(120, 7) * [1, 1e6, 1, 1, 1e-3, 1, 1]
    centred = values - values.mean(axis=0)
    expected = np.sort(np.cos(subspace_angles(centred[:, :4], centred[:, 4:])))[::-1]
    table = frame(values).assign(copy=values[:, 0] + values[:, 2], constant=2.5)
    flags = f"{save(table, 'a.csv')} --method cca --against x4:x6"
    assert_allclose(pca.json(f"explain {flags}")["canonical_correlations"], expected, atol=1e-9)
    scores = pca.frame(f"transform {flags}")
    assert list(scores) == ["CX1", "CX2", "CX3", "CY1", "CY2", "CY3"]
    assert_allclose(scores.cov(), np.eye(6) + np.diag(expected, 3) + np.diag(expected, -3), atol=1e-8)
    assert list(pca.frame(f"transform {flags} -k 1")) == ["CX1", "CY1"]
    pca.fails(f"explain {flags} -k 4", "3 pairs")


def test_cca_refuses_too_few_rows(pca):
    pca.fails(f"explain {save(correlated(6, 6), 'a.csv')} --method cca --against 4:6", "too few rows")


@pytest.mark.parametrize("columns, gamma", [(2, 0.5), (2, 0.01), (8, 0.05)])
def test_kernel_scores_of_new_rows_equal_scikit_learn(pca, columns, gamma):
    train, new = correlated(400, columns), correlated(50, columns, seed=1)
    outcome = pca(f"fit {save(train, 'a.csv')} --method kernel --gamma {gamma} -k 5 -o m.npz")
    assert "400 of the training rows" in outcome.err
    scores = pca.frame(f"transform m.npz {save(new, 'new.csv')}").to_numpy()
    expected = KernelPCA(5, kernel="rbf", gamma=gamma, eigen_solver="dense").fit(train).transform(new)
    assert_allclose(scores * np.sign((scores * expected).sum(axis=0)), expected, atol=1e-7)
    pca.fails("transform m.npz new.csv --inverse", "no inverse", status=2)


def test_the_kernel_separates_sorted_rings_and_pca_does_not(pca):
    rng, ring = np.random.default_rng(0), np.repeat([0, 1], 50_000)
    angles, radii = rng.uniform(0, 2 * np.pi, len(ring)), np.where(ring, 1, 0.3) + rng.normal(0, 0.04, len(ring))
    path = save(np.column_stack([radii * np.cos(angles), radii * np.sin(angles)]), "a.parquet")

    def accuracy(flags):
        pca(f"transform {path} {flags} -o out.parquet")
        scores = pd.read_parquet("out.parquet")
        return LinearSVC().fit(scores, ring).score(scores, ring)

    assert accuracy("--method kernel -k 3 --landmarks 300") == 1
    assert accuracy("-k 2") < 0.75


def test_bins_have_equal_frequency_and_invert_through_their_means(pca, any_blocks):
    values = correlated(400, 3)
    report = pca.json(f"fit {save(values, 'a.csv')} -k 2 --bins 8 -o m.npz")
    pca("transform m.npz a.csv -o codes.parquet")
    assert pq.read_schema("codes.parquet").types == [pa.uint8(), pa.uint8()]
    codes, scores = pd.read_parquet("codes.parquet"), pca.frame("transform a.csv -k 2")
    assert codes.PC2.tolist() == pd.qcut(scores.PC2, 8, labels=False).tolist()
    lost = np.square(pca.frame("transform m.npz codes.parquet --inverse").to_numpy() - values).sum()
    assert lost / 399 / report["total_variance"] == pytest.approx(1 - report["retained"] + report["lost_to_bins"])
    pca.fails(f"transform m.npz {save(codes.replace(7, 8), 'bad.csv')} --inverse", "not a code from 0 to 7")


def test_tied_scores_share_a_bin(pca):
    codes = pca.frame(
        f"transform {save(np.repeat([[1.5, 0], [2, 1], [9, 4]], [70, 20, 10], axis=0), 'a.csv')} -k 1 --bins 5"
    )
    assert [part.nunique() for part in (codes.PC1[:70], codes.PC1[70:90], codes.PC1[90:])] == [1, 1, 1]
    assert codes.PC1.is_monotonic_increasing


def test_one_huge_cell_does_not_spoil_the_kernel(pca):
    values = correlated(200, 4)
    values[7, 1] = 9_999_999_999
    report = pca.json(f"explain {save(values, 'a.csv')} --method kernel -k 3")
    assert report["gamma"] == pytest.approx(1 / np.median(pdist(values, "sqeuclidean")))
    matrix = np.exp(-report["gamma"] * squareform(pdist(values, "sqeuclidean")))
    expected = KernelPCA(3, kernel="precomputed", eigen_solver="dense").fit(matrix).eigenvalues_ / 199
    assert_allclose(variances(report), expected, rtol=1e-6)


def test_the_kernel_takes_a_wide_table(pca):
    values = np.random.default_rng(0).normal(size=(20, 7000))
    assert pca.json(f"explain {save(values, 'a.csv')} --method kernel -k all")["components"] == 19


def test_cca_equals_r_on_the_wine(pca):
    """R 4.2, cancor of the first three measurements against the other ten."""
    report = pca.json(f"explain {WINE} --method cca --against 5:14")
    assert_allclose(report["canonical_correlations"], [0.789047218, 0.705440438, 0.561947589], atol=5e-10)


@pytest.mark.parametrize("flags", ["", "--whiten", "--unit", "--method varimax", "--method ica"])
def test_a_printed_formula_reproduces_the_score_or_is_named_for_what_it_is(pca, flags):
    values = np.random.default_rng(0).laplace(size=(500, 3)) @ [[2, 1, 0], [0, 1, 1], [0.3, 0, 0.5]]
    line = f"{save(values, 'a.csv')} -k 2 {flags}"
    first = next(text for text in pca(f"explain {line}").out.splitlines() if " x" in text)
    heading = pca(f"explain {line} --show loadings").out.split()[1]
    if flags:
        assert (first.split()[1], heading) == ("loadings:", "loading")
        return
    weights = {name: float(weight.replace(" ", "")) for weight, name in re.findall(r"(-? ?[\d.]+) (x\d)", first)}
    assert (first.split()[1], heading) == ("=", "weight")
    by_hand = (frame(values) - values.mean(axis=0)) @ pd.Series(weights)
    assert_allclose(by_hand, pca.frame(f"transform {line}").PC1, atol=0.1)


def test_unit_scores_have_length_one_and_no_inverse(pca):
    values = correlated(50, 5)
    pca(f"fit {save(values, 'a.csv')} -k 3 --unit -o m.npz")
    expected = svd(values).scores[:, :3]
    assert_allclose(pca.frame("transform m.npz a.csv"), expected / np.linalg.norm(expected, axis=1, keepdims=True))
    pca.fails("transform m.npz a.csv --inverse", "no inverse", status=2)
    pca("fit a.csv -k 3 -o plain.npz")
    assert (np.load("m.npz")["format_version"], np.load("plain.npz")["format_version"]) == (2, 1)
    assert "unit" not in str(np.load("plain.npz")["options"])
