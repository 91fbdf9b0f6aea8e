"""The solvers give the answer of a full SVD of the centred data."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import KINDS, hard_table, svd

from pca_cli.core.coding import Coding
from pca_cli.core.errors import PcaError
from pca_cli.core.memory import InMemory
from pca_cli.core.methods import METHODS, method_of
from pca_cli.core.methods.ica import ica
from pca_cli.core.model import Provenance
from pca_cli.core.moments import Margins, Moments
from pca_cli.core.preparation import stepped
from pca_cli.core.problem import Problem
from pca_cli.core.recipe import Recipe
from pca_cli.core.solvers import krylov, spectrum
from pca_cli.core.solvers.panels import Panels
from pca_cli.core.solvers.principal import principal_components
from pca_cli.core.solvers.spectrum import ROUNDING
from pca_cli.core.verdicts.outliers import Distances, Limits

SHAPES = [(700, 450), (450, 700)]


def problem(values, iterate=40, **options):
    provenance = Provenance(tuple(f"x{j}" for j in range(values.shape[1])), np.full(values.shape[1], ROUNDING))
    return Problem(
        Recipe.of(**options),
        Coding(provenance.columns),
        provenance,
        Margins.of(values),
        rows=InMemory(values),
        iterate=iterate,
    )


def iterated(values, **options):
    model = principal_components(problem(values, **options))
    assert len(model.spectrum) < 100  # and did not go on to the direct solver
    return model


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", SHAPES)
def test_iteration_agrees_with_a_full_svd(shape, kind):
    values, k = hard_table(kind, *shape)
    model, expected = iterated(values, components=k), svd(values)
    assert_allclose(model.explained_variance, expected.variances[:k], rtol=1e-6)
    assert_allclose(model.components, expected.axes[:k], atol=1e-5)
    assert_allclose(model.spectrum / model.total_variance, expected.ratios[: len(model.spectrum)], atol=1e-9)


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("shape", SHAPES)
def test_more_than_the_rank_is_an_error_that_gives_the_rank(shape, offset):
    with pytest.raises(PcaError, match="rank of the data, 3"):
        iterated(hard_table("low rank", *shape)[0] * 100 + offset, components=5)


@pytest.mark.parametrize("share", [0.5, 0.95])
def test_iteration_finds_the_k_for_a_share(share):
    values, _ = hard_table("plain", 700, 450)
    model, expected = iterated(values, variance=share), svd(values)
    assert model.k == np.searchsorted(np.cumsum(expected.ratios), share) + 1
    assert_allclose(model.explained_variance, expected.variances[: model.k], rtol=1e-6)


def test_a_large_k_goes_on_to_the_direct_solver():
    values, _ = hard_table("flat", 400, 300)
    model = principal_components(problem(values, iterate=12))
    assert_allclose(model.spectrum / model.total_variance, svd(values).ratios, atol=1e-9)


@pytest.mark.parametrize("shape", SHAPES)
def test_iteration_with_scaling_and_a_constant_column(shape):
    values = hard_table("plain", *shape)[0] + 0.1
    values[:, 3] = 7.5
    model, expected = iterated(values, components=3, scale=True), svd(np.delete(values, 3, axis=1), scale=True)
    assert_allclose(model.explained_variance, expected.variances[:3], rtol=1e-6)
    assert_allclose(np.delete(model.components, 3, axis=1), expected.axes[:3], atol=1e-6)


@pytest.mark.parametrize("method", [name for name in METHODS if name != "select"])  # whose scores are raw columns
def test_a_model_scores_raw_rows_by_itself(method):
    raw = np.random.default_rng(0).gamma(1, size=(300, 5))
    rows = stepped(raw, Recipe(log=True))
    posed = problem(rows, 0, method=method, components=2, log=True, scale=True)
    posed = replace(posed, moments=Moments.of(rows), provenance=replace(posed.provenance, against=("x3", "x4")))
    model = method_of(posed.recipe).fit(posed)
    scores = model.transform(raw)
    assert_allclose(scores.mean(axis=0), 0, atol=1e-9)
    assert_allclose(scores.var(axis=0, ddof=1), model.score_variance, rtol=1e-6)


def test_ica_that_does_not_converge_says_what_to_try():
    rng = np.random.default_rng(0)
    with pytest.raises(PcaError, match=r"converge.*-k.*--seed"):
        ica(lambda unmixing: rng.normal(size=unmixing.shape), 6, seed=1)


@pytest.mark.parametrize("shape", [(900, 500), (500, 900)])
@pytest.mark.parametrize("deviations", [1, [30, 20, 10, 5, 4], "falling"])
def test_limits_from_part_of_a_spectrum_flag_about_alpha(shape, deviations):
    sizes = np.arange(1.0, shape[1] + 1) ** -0.5 if deviations == "falling" else np.ones(shape[1])
    sizes[:5] *= 1 if deviations == "falling" else deviations
    train, new = (np.random.default_rng(n).normal(size=(n, shape[1])) * sizes for n in (shape[0], 8000))
    model = iterated(train, components=10)
    rows = model.preparation.standardise(new)
    distances = Distances.of(model, rows, model.project(rows), model.provenance.rounding)
    assert 0.004 < (Limits.of(model, 0.01).culprits(model.project(rows), distances) >= 0).mean() < 0.025


@pytest.mark.parametrize("factors", [[], [300, 100, 30], [1e5, 1e3, 10, 2]])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_search_in_float32_ends_as_exact_as_any(shape, factors, monkeypatch):
    rng, made, rough = np.random.default_rng(0), [], Panels.rough
    strong = (rng.normal(size=(shape[0], len(factors))) * factors) @ rng.normal(size=(len(factors), shape[1]))
    values = rng.normal(size=shape) + strong / 20
    monkeypatch.setattr(Panels, "rough", lambda *arguments: made.append(rough(*arguments)) or made[-1])
    model, expected = iterated(values, components=12), svd(values)
    assert [matrix.dtype for matrix in made] == [np.float32]
    assert_allclose(model.explained_variance, expected.variances[:12], rtol=1e-9)
    assert_allclose(model.components, expected.axes[:12], atol=1e-6)


def test_a_useless_rough_matrix_is_given_up():
    sizes = np.linspace(2, 1, 400)
    wrong = np.diag(np.random.default_rng(0).permutation(sizes)).astype(np.float32)
    operator = krylov.Operator(400, lambda vectors: sizes * vectors, lambda known: wrong)
    assert_allclose(krylov.leading(operator, lambda _: 5, 0, 0).values, sizes[:5], rtol=1e-9)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(500, 300), (300, 500)])
def test_a_large_matrix_gives_its_whole_spectrum_and_the_wanted_axes(shape, kind, monkeypatch):
    monkeypatch.setattr(spectrum, "LARGE", 100)
    values, k = hard_table(kind, *shape)
    model, expected = principal_components(problem(values, iterate=0, components=k)), svd(values)
    assert_allclose(model.explained_variance, expected.variances[:k], rtol=1e-6)
    assert_allclose(model.components, expected.axes[:k], atol=1e-5)
    assert_allclose(model.spectrum / model.total_variance, expected.ratios[: len(model.spectrum)], atol=1e-9)
    assert model.has_whole_spectrum


@pytest.mark.parametrize("size", [150, 233, 301])
def test_tied_eigenvalues_of_a_large_matrix(size, monkeypatch):
    monkeypatch.setattr(spectrum, "LARGE", 100)
    centring = np.eye(size) - 1 / size
    for k in range(1, 40):
        found = spectrum.plain(centring, wanted=lambda _, k=k: k)
        assert_allclose(found.vectors @ centring @ found.vectors.T, np.eye(k + spectrum.SPARE), atol=1e-10)
