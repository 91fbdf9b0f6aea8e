"""--missing estimate."""

import numpy as np
import pytest
from oracle import PENGUINS, frame, ratios, save


def planted(rows, columns, rank=3, noise=0.3, seed=0):
    """The true values, and the same with a fifth of the cells missing."""
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=(rows, rank)) @ np.random.default_rng(9).normal(size=(rank, columns)) + np.arange(columns)
    truth += noise * rng.normal(size=truth.shape)
    return truth, np.where(rng.random(truth.shape) < 0.2, np.nan, truth)


def imputed(values, k, scale, weights=None):
    """Josse and Husson's iteration, cell by cell."""
    (n, p), gaps = values.shape, np.isnan(values)
    w = np.ones(n) / n if weights is None else weights / weights.sum()
    filled = np.where(gaps, np.nanmean(values, axis=0), values)
    for _ in range(2000 if n > p else 300):
        mean = w @ filled
        sizes = np.sqrt(w @ (filled - mean) ** 2) if scale else 1
        z = (filled - mean) / sizes
        _, singular, axes = np.linalg.svd(z * np.sqrt(w)[:, None], full_matrices=False)
        variances = singular**2
        noise = min(n * p / min(p, n - 1) * variances[k:].sum() / ((n - 1 - k) * (p - k)), variances[k])
        filled = np.where(gaps, z @ axes[:k].T * (1 - noise / variances[:k]) @ axes[:k] * sizes + mean, values)
    return variances / variances.sum(), z @ axes[:k].T


@pytest.mark.parametrize("shape", [(120, 10), (25, 60)])
@pytest.mark.parametrize("options", ["-x w", "-x w --scale", "--weights w"])
def test_it_equals_the_plain_iteration(pca, block_cells, shape, options):
    (_, values), weights = planted(*shape), np.random.default_rng(1).uniform(0.5, 2, shape[0])
    shares, scores = imputed(values, 3, "--scale" in options, weights if "--weights" in options else None)
    line = f"{save(frame(values).assign(w=weights), 't.csv')} --missing estimate -k 3 {options}"
    report = pca.json(f"fit {line} -o m.npz")
    np.testing.assert_allclose(ratios(report)[:4], shares[:4], atol=1e-6)
    found = pca.frame("transform m.npz t.csv --scores-only").to_numpy()
    np.testing.assert_allclose(np.abs(np.corrcoef(found.T, scores.T).diagonal(3)), 1, atol=1e-9)
    assert pca.json(f"explain {line}")["spectrum"] == report["spectrum"]
    block_cells(300)
    np.testing.assert_allclose(pca.frame(f"transform {line} --scores-only"), found, atol=1e-5)


@pytest.mark.parametrize("options", ["-k 3", "", "-k auto", "-k 3 --method varimax", "-k 3 --scale"])
def test_new_rows_have_under_half_the_error_of_the_mean(pca, options):
    truth, new = planted(300, 20, seed=1)
    save(planted(500, 20)[1], "t.csv"), save(new, "new.csv")
    errors = []
    for policy in ("estimate", "mean"):
        pca(f"fit t.csv --missing {policy} {options} -o m.npz")
        pca("transform m.npz new.csv -o scores.csv")
        back = pca.frame("transform m.npz scores.csv --inverse").to_numpy()
        errors.append(np.sqrt(np.mean((back - truth)[np.isnan(new)] ** 2)))
    assert errors[0] < 0.5 * np.sqrt(np.nanvar(new, axis=0).mean())  # the error of the column means themselves
    assert errors[0] < errors[1]


def test_exact_data_and_unlike_units_converge(pca):
    truth, values = planted(200, 15, noise=0)
    units = 10.0 ** (np.arange(15) % 4)
    pca(f"fit {save(values * units + 1e6, 't.csv')} --missing estimate -k 3 --scale -o m.npz")
    pca("transform m.npz t.csv -o scores.csv")
    np.testing.assert_allclose((pca.frame("transform m.npz scores.csv --inverse") - 1e6) / units, truth, atol=1e-4)


def test_beside_a_model_that_had_no_gaps(pca):
    truth, values = planted(300, 20)
    pca(f"fit {save(truth, 'whole.csv')} -k 3 -o m.npz")
    right = pca.frame("transform m.npz whole.csv")
    errors = [
        (pca.frame(f"transform m.npz {save(values, 't.csv')} --missing {how}") - right).std().max()
        for how in ("estimate", "mean")
    ]
    assert errors[0] < errors[1] / 4


def test_with_categories(pca):
    outcome = pca(f"transform {PENGUINS} --categories auto --missing estimate -k 3 --outliers")
    assert "filled gaps with estimates in sex (11)" in outcome.err
    assert "nan" not in outcome.out


def test_failure_to_converge_is_an_error(pca):
    """Ten components from rows that each show six cells of noise."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(40, 12))
    values[rng.random(values.shape) < 0.5] = np.nan
    pca.fails(f"explain {save(values, 't.csv')} --missing estimate -k 10", "did not converge", "-k")
