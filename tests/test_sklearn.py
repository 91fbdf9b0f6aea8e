"""The estimator, beside the one that it stands in for."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from oracle import PENGUINS, WINE, correlated, frame, save
from scipy import sparse
from sklearn import decomposition
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import pca_cli
from pca_cli.sklearn import PCA

FIGURES = (
    "components_",
    "explained_variance_",
    "explained_variance_ratio_",
    "singular_values_",
    "mean_",
    "noise_variance_",
    "n_components_",
    "n_samples_",
)


@parametrize_with_checks([PCA(), PCA(0.9, scale=True, whiten=True, missing="mean")])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("shape", [(80, 6), (7, 12)])
@pytest.mark.parametrize(
    "options", [{"n_components": 3}, {"n_components": 0.9, "whiten": True, "random_state": 0, "copy": True}]
)
def test_it_gives_what_scikit_learn_gives(shape, options):
    values, new = correlated(*shape) + 5, correlated(9, shape[1], seed=1)
    ours, theirs = (kind(svd_solver="full", **options).fit(values) for kind in (PCA, decomposition.PCA))
    for name in FIGURES:
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9, err_msg=name)
    for method in ("transform", "score_samples"):
        assert_allclose(getattr(ours, method)(new), getattr(theirs, method)(new), rtol=1e-7, atol=1e-9)
    assert_allclose(ours.inverse_transform(ours.transform(new)), theirs.inverse_transform(theirs.transform(new)))
    assert list(ours.get_feature_names_out()) == list(theirs.get_feature_names_out())


@pytest.mark.parametrize("k", [None, 5])
def test_k_goes_up_to_the_smaller_side(k):
    wide, flat = correlated(5, 8), correlated(30, 2) @ np.arange(10.0).reshape(2, 5)
    for values in (wide, flat):
        pca = PCA(k).fit(values)
        assert_allclose(pca.components_ @ pca.components_.T, np.eye(5), atol=1e-9)
        assert pca.explained_variance_[-1] == 0
        assert_allclose(pca.inverse_transform(pca.transform(values)), values, atol=1e-9)
    assert_allclose(pca.inverse_transform(pca.transform(wide[:, :5])), wide[:, :5], atol=1e-9)
    with pytest.raises(ValueError, match="at most 5"):
        PCA(6).fit(wide)


@pytest.mark.parametrize(
    "options", [{}, {"scale": True, "log": True, "method": "varimax"}, {"missing": "mean"}, {"missing": "drop"}]
)
def test_partial_fit_is_exact_from_any_batch(options):
    values = np.abs(correlated(90, 6)) + 1e3
    values[20::7, 2] = np.nan if "missing" in options else 1e3
    values = np.vstack([values, values[40:]])
    whole, grown, continued = PCA(3, **options).fit(values), PCA(3, **options), PCA(3, **options).fit(values[:90])
    for batch in np.split(values, [1, 2, 4, 40, 90]):
        grown.partial_fit(batch)
    for pca in (grown, pickle.loads(pickle.dumps(continued)).partial_fit(values[90:])):
        assert pca.n_samples_ == whole.n_samples_
        assert_allclose(pca.transform(values), whole.transform(values), atol=1e-7)


def test_every_column_is_measured_and_nan_is_refused():
    table = pd.read_csv(PENGUINS).select_dtypes("number").assign(id=range(344), flag=np.arange(344) % 2 > 0)
    with pytest.raises(ValueError, match="NaN"):
        PCA(2).fit(table)
    for options in ({}, {"top": 7}):
        pca = PCA(2, missing="mean", scale=True, **options).fit(table)
        assert list(pca.model_.loadings.index) == list(table) == list(pca.feature_names_in_)
    with pytest.raises(ValueError, match="NaN"):
        PCA(2).fit(table.dropna()).transform(table)
    with pytest.raises(ValueError, match="feature names"):
        pca.transform(table[table.columns[::-1]])


def test_in_a_search_and_with_frames_out():
    wine = pd.read_csv(WINE)
    x, y = wine.drop(columns="cultivar"), wine.cultivar
    search = GridSearchCV(make_pipeline(PCA(scale=True), LogisticRegression()), {"pca__n_components": [1, "auto"]}).fit(
        x, y
    )
    assert search.best_params_ == {"pca__n_components": "auto"} and search.best_score_ > 0.93
    scores = PCA(2).set_output(transform="pandas").fit_transform(x[5:])
    assert (list(scores), scores.index[0]) == (["pca0", "pca1"], 5)
    assert_allclose(PCA(2).set_output(transform="polars").fit_transform(pl.from_pandas(x[5:])).to_numpy(), scores)


def test_its_model_serves_the_command(pca):
    table = frame(correlated(200, 5))
    estimator = PCA(2, scale=True).fit(table)
    estimator.model_.save("m.npz")
    assert_allclose(pca.frame(f"transform m.npz {save(table, 't.csv')}"), estimator.transform(table), atol=1e-12)
    assert pca.json("explain m.npz t.csv")["on_input"]["expected"] < 0.05


@pytest.mark.parametrize(
    "options",
    [
        {"categories": "auto", "missing": "drop"},
        {"weights": "year", "missing": "estimate", "scale": True},
        {"method": "select", "missing": "mean"},
        {"method": "kernel", "missing": "mean", "scale": True, "top": 3},
    ],
)
def test_the_fit_options_are_keywords(options):
    table = pd.read_csv(PENGUINS)
    table = table if "categories" in options else table.select_dtypes("number")
    estimator = PCA(2, **options).fit(table)
    right = pca_cli.fit(table, components=2, include="year", **options).transform(table).iloc[:, -2:]
    assert_allclose(estimator.transform(table), right, atol=1e-9)


def test_sparse_rows_and_float32():
    values = np.random.default_rng(0).poisson(0.3, (60, 9)).astype(np.float32)
    scores = PCA(2, log=True).fit_transform(sparse.csr_matrix(values))
    assert scores.dtype == np.float32
    assert_allclose(scores, PCA(2).fit_transform(np.log1p(values.astype(float))), atol=1e-6)


def test_columns_named_by_digits_are_all_measured():
    table = pd.DataFrame(correlated(50, 4), columns=list("3210"))
    assert_allclose(PCA(2, top=4).fit(table).components_, PCA(2).fit(table).components_, atol=1e-9)


def test_partial_fit_outlives_a_bad_batch_and_refuses_other_steps():
    values, pca = np.abs(correlated(30, 3)), PCA(2)
    with pytest.raises(ValueError, match="NaN"):
        pca.partial_fit(values * np.nan)
    assert_allclose(pca.partial_fit(values).components_, PCA(2).fit(values).components_)
    with pytest.raises(ValueError, match="changed"):
        pca.set_params(log=True).partial_fit(values)
    assert values[0].tobytes() not in pickle.dumps(PCA(2).fit(values))


def test_edits_to_the_attributes_count():
    values = correlated(40, 4)
    ours, theirs = PCA(2).fit(values), decomposition.PCA(2).fit(values)
    for pca in (ours, theirs):
        pca.transform(values)
        pca.components_[0] *= -1
        pca.set_params(whiten=True)
    assert_allclose(ours.transform(values), theirs.transform(values))


def test_an_array_with_a_column_that_is_left_out():
    values = correlated(40, 4)
    values[:30, 1] = np.nan
    assert_allclose(
        PCA(2, missing="mean", max_missing=0.3).fit_transform(values), PCA(2).fit_transform(values[:, [0, 2, 3]])
    )
