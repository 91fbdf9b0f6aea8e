"""Every route gives the answer of a full SVD of the centred data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import PENGUINS, WINE, axes, correlated, ratios, save, svd, variances, with_singular_values

from pca_cli.pipeline import routes

SHAPES = {"tall": (601, 12), "wide": (31, 90), "krylov tall": (700, 450), "krylov wide": (450, 700)}


def table(kind, rows, columns):
    """The values, and how many components to ask for."""
    rng, size = np.random.default_rng(1), min(rows - 1, columns)
    falling = with_singular_values(rows, columns, 30 * 0.8 ** np.arange(size) + 0.1)
    return {
        "plain": lambda: (falling, 6),
        "k = 1": lambda: (falling, 1),
        "offset": lambda: (falling + 1e9, 6),
        "float32": lambda: ((falling + 1e3).astype(np.float32), 6),
        "flat": lambda: (rng.normal(size=(rows, columns)), 6),
        "low rank": lambda: (with_singular_values(rows, columns, [5, 3, 1]), 3),
        "falling to 1e-6": lambda: (with_singular_values(rows, columns, np.logspace(0, -6, 10)), 10),
        "falling to 3e-7": lambda: (with_singular_values(rows, columns, [1, 1e-3, 3.2e-7]), 3),
        "dollars": lambda: (falling * np.where(np.arange(columns) == 4, 1e9, 1), 6),
    }[kind]()


KINDS = ["plain", "k = 1", "offset", "float32", "flat", "low rank", "falling to 1e-6", "falling to 3e-7", "dollars"]


@pytest.fixture
def small_krylov(monkeypatch):
    """Send tables of a few hundred rows and columns the way of the large ones, and not on to the direct solver."""
    monkeypatch.setattr(routes, "DIRECT_LIMIT", 100)
    monkeypatch.setattr(routes, "_direct", None)


@pytest.mark.parametrize("rows_in_block, jobs", [(10_000, 1), (30, 3)])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", SHAPES)
def test_agrees_with_a_full_svd(pca, block_cells, request, shape, kind, rows_in_block, jobs):
    if "krylov" in shape:
        request.getfixturevalue("small_krylov")
    values, k = table(kind, *SHAPES[shape])
    block_cells(rows_in_block * values.shape[1])  # 601 and 31 rows end in a block of one
    report, expected = pca.json(f"explain {save(values, 'a.parquet')} -k {k} --jobs {jobs}"), svd(values)
    assert_allclose(variances(report), expected.variances[:k], rtol=1e-6)
    assert_allclose(axes(report), expected.axes[:k], atol=1e-5)
    assert_allclose(ratios(report), expected.ratios[: len(report["spectrum"])], atol=1e-9)


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("shape", SHAPES)
def test_more_than_the_rank_is_an_error_that_gives_the_rank(pca, request, shape, offset):
    if "krylov" in shape:
        request.getfixturevalue("small_krylov")
    path = save(table("low rank", *SHAPES[shape])[0] * 100 + offset, "a.parquet")
    pca.fails(f"explain {path} -k 5", "rank of the data, 3")


@pytest.mark.parametrize("flag", ["-k all", "--variance 1"])
@pytest.mark.parametrize("shape", ["tall", "wide"])
def test_all_is_the_rank(pca, shape, flag):
    assert pca.json(f"explain {save(table('low rank', *SHAPES[shape])[0] + 100, 'a.csv')} {flag}")["components"] == 3


@pytest.mark.parametrize("share", [0.5, 0.95])
def test_krylov_finds_the_k_for_a_share(pca, small_krylov, share):
    values, _ = table("plain", 700, 450)
    report, expected = pca.json(f"explain {save(values, 'a.parquet')} --variance {share}"), svd(values)
    assert report["components"] == np.searchsorted(np.cumsum(expected.ratios), share) + 1
    assert_allclose(variances(report), expected.variances[: report["components"]], rtol=1e-6)


def test_a_large_k_goes_from_krylov_to_the_direct_solver(pca, monkeypatch):
    monkeypatch.setattr(routes, "DIRECT_LIMIT", 100)
    values, _ = table("flat", 400, 300)
    report = pca.json(f"explain {save(values, 'a.parquet')}")
    assert_allclose(ratios(report), svd(values).ratios, atol=1e-9)


def test_published_wine_figures(pca):
    """Coghlan, A Little Book of R for Multivariate Analysis."""
    report = pca.json(f"explain {WINE} --scale -k 4")
    assert_allclose(np.sqrt(variances(report)), [2.1692972, 1.5801816, 1.2025273, 0.9586313], atol=5e-8)
    assert_allclose(axes(report)[0, :3], [0.144329395, -0.245187580, -0.002051061], atol=5e-10)
    scores = pca.frame(f"transform {WINE} --scale -k 1")
    assert_allclose(scores.PC1[:3], [3.30742097, 2.20324981, 2.50966069], atol=5e-9)


def test_published_penguin_figures(pca):
    """Horst, Hill and Gorman, the PCA article of palmerpenguins."""
    report = pca.json(f"explain {PENGUINS} --scale -x year")
    assert (report["rows"], report["rows_skipped"]) == (342, 2)
    assert_allclose(axes(report)[0], [0.4552503, -0.4003347, 0.5760133, 0.5483502], atol=5e-8)


def test_the_first_of_two_tied_loadings_is_positive(pca):
    values = correlated(50, 2)
    values[:, 1] = -values[:, 0] + values[:, 1]
    for seed in range(10):
        shuffled = save(np.random.default_rng(seed).permutation(values), "a.csv")
        assert (axes(pca.json(f"explain {shuffled} --scale -k 2"))[:, 0] > 0).all()


def test_format_and_block_size_move_no_ratio(pca, block_cells):
    values = correlated(300, 5) + 1e9
    whole = ratios(pca.json(f"explain {save(values, 'a.parquet')}"))
    block_cells(5)
    assert_allclose(ratios(pca.json(f"explain {save(values, 'a.csv')}")), whole, atol=1e-12)


def test_a_repeated_command_gives_the_same_bytes(pca, scratch, block_cells):
    block_cells(100)
    path = save(correlated(500, 6), "a.csv")
    for name in ("one", "two"):
        pca(f"fit {path} -o {name}.npz --jobs 3")
        pca(f"transform {name}.npz {path} -o {name}.csv.gz --jobs 3")
    for suffix in ("npz", "csv.gz"):
        assert (scratch / f"one.{suffix}").read_bytes() == (scratch / f"two.{suffix}").read_bytes()


@pytest.mark.parametrize("shape", [(200, 6), (20, 50)])
def test_mean_filling_equals_a_fit_on_the_filled_table(pca, any_blocks, shape):
    values = correlated(*shape) + 1e6
    values[np.random.default_rng(0).random(shape) < 0.2] = np.nan
    values[:15, 2] = np.nan
    values[5] = np.nan
    report = pca.json(f"explain {save(values, 'a.parquet')} --missing mean --scale -k 3")
    kept = np.delete(values, 5, axis=0)
    expected = svd(np.where(np.isnan(kept), np.nanmean(kept, axis=0), kept), scale=True)
    assert report["rows"] == len(kept)
    assert_allclose(variances(report), expected.variances[:3], rtol=1e-8)


def test_a_long_pipe_keeps_its_rows_when_a_second_pass_is_needed(pca):
    values = with_singular_values(130_000, 20, np.logspace(0, -6, 20))
    text = "\n".join(",".join(map(repr, row)) for row in values.tolist())
    assert pca.process("fit -o m.npz -k 20 --memory 5MB", text.encode()).returncode == 0
    assert_allclose(np.load("m.npz")["explained_variance"], svd(values).variances, rtol=1e-6)


@pytest.mark.parametrize("shape", [(40, 4), (4, 40)])
def test_a_constant_column_stays_at_zero(pca, any_blocks, shape):
    values = correlated(*shape)
    values[:, 1] = 0.1
    values[0, :2] = np.nan, 7  # so it is constant only once this row is dropped
    outcome = pca(f"fit {save(values, 'a.csv')} --scale -k 2 -o m.npz")
    assert "constant, so left at zero: x1" in outcome.err
    report = pca.json("explain m.npz")
    assert not axes(report)[:, 1].any()
    assert_allclose(variances(report), svd(np.delete(values[1:], 1, axis=1), scale=True).variances[:2])


@pytest.mark.parametrize(
    "values, words",
    [([[1.5, 2.5]], "too few rows"), ([[1.5, 2.5]] * 5, "constant"), ([[1e200, 1], [-1e200, 2], [0, 4]], "too large")],
)
def test_data_with_nothing_to_fit(pca, scratch, values, words):
    pca.fails(f"fit {save(values, 'a.csv')} -o m.npz", words)
    assert [path.name for path in scratch.iterdir()] == ["a.csv"]


def test_a_constant_share_is_constant_after_normalising(pca):
    size, split = np.random.default_rng(0).uniform(0.1, 1, (2, 200))
    path = save(np.column_stack([0.1 * size, 0.9 * size * split, 0.9 * size * (1 - split)]), "a.csv")
    report = pca.json(f"explain {path} --normalize total --scale -k all")
    assert (report["components"], axes(report)[0, 0]) == (1, 0)


@pytest.mark.parametrize("shape", ["krylov tall", "krylov wide"])
def test_krylov_with_scaling_gaps_and_a_constant_column(pca, small_krylov, shape):
    values = table("plain", *SHAPES[shape])[0] + 0.1
    values[:, 3], values[5, 0] = 7.5, np.nan
    report = pca.json(f"explain {save(values, 'a.parquet')} --scale -k 3")
    expected = svd(np.delete(np.delete(values, 5, axis=0), 3, axis=1), scale=True)
    assert_allclose(variances(report), expected.variances[:3], rtol=1e-6)
    assert_allclose(np.delete(axes(report), 3, axis=1), expected.axes[:3], atol=1e-6)
