import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import correlated

from pca_cli.core import hashing
from pca_cli.core.merging import total
from pca_cli.core.moments import GappedMoments, Margins, Moments
from pca_cli.core.verdicts.limits import _left_out


@pytest.mark.parametrize("seed", range(10))
def test_summaries_merge_to_those_of_the_whole(seed):
    rng = np.random.default_rng(seed)
    values, cuts = correlated(60, 4, seed) + 1e8, np.sort(rng.choice(np.arange(1, 60), 5, replace=False))
    assert_allclose(total(map(Moments.of, np.split(values, cuts))).scatter, 59 * np.cov((values - 1e8).T), rtol=1e-12)
    values[rng.random(values.shape) < 0.3] = np.nan
    near = values - 1e8
    expected = 59 * np.cov(np.where(np.isnan(near), np.nanmean(near, axis=0), near).T)
    assert_allclose(total(map(GappedMoments.of, np.split(values, cuts))).completed().scatter, expected, atol=1e-11)
    assert_allclose(total(map(Margins.of, np.split(values, cuts))).squares, expected.diagonal(), rtol=1e-12)


def test_a_digest_depends_on_the_values_alone():
    keys, values = hashing.name_keys("abc"), np.array([[0.0, np.nan, 1.5], [2, 3, 4]])
    other = np.array([[2, 3, 4], [-0.0, -np.nan, 1.5]], np.float32)
    assert hashing.digest(values, keys, True) == hashing.digest(other[:, ::-1], keys[::-1], True)
    assert hashing.digest(values, keys, True) != hashing.digest(values[:, ::-1], keys, True)


@pytest.mark.parametrize("shape", [(40, 8), (12, 50)])
def test_the_contour_equals_a_fit_without_the_row(shape):
    (n, _), k, values = shape, 3, correlated(*shape)
    left, singular, _ = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    frame, variances = left[:, : n - 1] ** 2 * n / (n - 1), singular[: n - 1] ** 2 / (n - 1)
    t2, q = _left_out(frame, variances / variances[k], k, n)
    for row in range(5):
        others = np.delete(values, row, axis=0)
        _, singular, axes = np.linalg.svd(others - others.mean(axis=0), full_matrices=False)
        moved = values[row] - others.mean(axis=0)
        scores, size = axes[:k] @ moved, (1 - 1 / n**2) * (n - 1)  # the constants of a row that is truly new
        assert t2[row] == pytest.approx(size * np.sum(np.square(scores / singular[:k])), rel=1e-4)
        assert q[row] * variances[k] == pytest.approx(size / (n - 1) * (moved @ moved - scores @ scores), rel=1e-4)
