import dataclasses
import inspect
import pydoc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import EMBEDDINGS, PENGUINS, WINE, correlated, frame, svd
from threadpoolctl import threadpool_info, threadpool_limits

import pca_cli
from pca_cli.core.recipe import Recipe
from pca_cli.tables.reading import Reading


def test_frames_give_what_the_command_gives(pca):
    penguins = pd.read_csv(PENGUINS).set_axis(np.arange(344) * 2).astype({"species": "category"})
    pca_cli.fit(penguins, components=2, scale=True, exclude=["year"]).save("m.npz")
    scores = pca_cli.load("m.npz").transform(penguins)
    carried = ["species", "island", "sex", "year"]
    pd.testing.assert_frame_equal(scores[carried], penguins[carried])
    expected = pca.frame(f"transform {PENGUINS} -k 2 --scale -x year")
    assert_allclose(scores[["PC1", "PC2"]], expected[["PC1", "PC2"]], atol=1e-12)
    assert_allclose(pca_cli.load("m.npz").transform(PENGUINS).PC1, expected.PC1, atol=1e-12)


def test_the_round_trip_and_the_tables():
    table = frame(correlated(50, 4)).astype({"x0": "Float64"}).assign(name="a")
    model, expected = pca_cli.fit(table, components="all"), svd(table.iloc[:, :4])
    assert_allclose(model.inverse_transform(model.transform(table)).iloc[:, 1:], table.iloc[:, :4].astype(float))
    assert_allclose(model.variance.ratio, expected.ratios)
    assert_allclose(model.loadings.T, expected.axes, atol=1e-12)


def test_arrays_and_vector_columns():
    table = pd.read_parquet(EMBEDDINGS)
    vectors = np.stack(table.embedding)
    expected = svd(vectors).scores[:, :2]
    assert_allclose(pca_cli.fit(vectors, components=2).transform(vectors), expected, atol=1e-12)
    assert_allclose(pca_cli.fit(table, components=2).transform(table).iloc[:, 2:], expected, atol=1e-12)


def test_errors_name_the_row_by_its_index():
    table = frame(correlated(9, 2)).astype(object).set_axis(list("abcdefghi"))
    table.iloc[4, 1] = "approx 70"
    with pytest.raises(pca_cli.PcaError, match='row e, column "x1": "approx 70"'):
        pca_cli.fit(table)
    assert pca_cli.fit(table, na="approx 70").transform(table, na="approx 70").PC1.isna().sum() == 1
    with pytest.raises(TypeError, match="scaled"):
        pca_cli.fit(table, scaled=True)


def test_the_index_names_the_measurements_of_a_transposed_frame():
    genes = frame(correlated(20, 4)).set_axis([f"g{i}" for i in range(20)])
    model = pca_cli.fit(genes, components=np.int64(2), seed=np.int64(1), transpose=True)
    model.save("m.npz")
    assert_allclose(model.transform(genes.iloc[::-1], transpose=True).PC1, svd(genes.T).scores[:, 0])
    with pytest.raises(pca_cli.PcaError, match="shape"):
        model.transform(np.ones(20))


def test_cautions_are_warnings_and_booleans_get_one():
    with pytest.warns(pca_cli.PcaWarning, match="proline") as caught:
        pca_cli.fit(WINE)
    assert caught[0].filename == __file__
    with pytest.warns(pca_cli.PcaWarning, match="booleans.*smoker"):
        pca_cli.fit(frame(correlated(10, 3)).assign(smoker=[True, False] * 5), scale=True)


@pytest.mark.parametrize("option", ["given", "block_cells", "keep_empty_rows"])
def test_internal_options_are_refused(option):
    with pytest.raises(TypeError, match=option):
        pca_cli.fit(WINE, **{option: 1})


def test_concurrent_calls_leave_the_blas_threads_as_they_were():
    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda rows: pca_cli.fit(correlated(rows, 20), scale=True), range(2000, 50_000, 2000)))
        assert {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"} == {2}


def test_polars_and_arrow_tables_never_touch_pandas():
    program = f"""
import sys, polars, pca_cli, pyarrow.csv
for table in (polars.read_csv({PENGUINS!r}, null_values="NA"), pyarrow.csv.read_csv({PENGUINS!r})):
    model = pca_cli.fit(table, components=2, categories="species,sex")
    scores = model.transform(table)
    print(type(scores) is type(table), len(scores), round(model.explain()["retained"], 12))
print("pandas" in sys.modules)
"""
    retained = round(pca_cli.fit(PENGUINS, components=2, categories="species,sex").explain()["retained"], 12)
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == [f"True 344 {retained}", f"True 344 {retained}", "False"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scale": True, "whiten": True, "unit": True},
        {"log": True, "top": 3},
        {"missing": "estimate"},
        {"bins": 4},
        {"method": "kernel"},
        {"method": "select"},
    ],
)
@pytest.mark.parametrize("offset", [10, 1e9])
def test_project_gives_the_scores_of_transform(options, offset):
    values = correlated(60, 5) + offset
    values[3, 1] = np.nan if "bins" not in options else offset
    model = pca_cli.fit(values, components=2, **options)
    scores = model.transform(values).to_numpy()
    np.testing.assert_allclose(model.project(values), scores, atol=1e-9)
    np.testing.assert_allclose(
        model.project(np.ma.array(np.nan_to_num(values), mask=np.isnan(values))), scores, atol=1e-9
    )
    np.testing.assert_allclose(model.project(list(values[7])), scores[7], atol=1e-9)
    with pytest.raises(pca_cli.PcaError, match="shape"):
        model.project(values[:, :4])


def test_explain_gives_the_json_report_and_a_notebook_the_summary(pca):
    model = pca_cli.fit(WINE, components=3)
    model.save("m.npz")
    found, right = model.explain(), pca.json("explain m.npz")
    assert found.pop("column_retained") == pytest.approx(right.pop("column_retained"))
    assert found == right
    shown = pca_cli.fit(pd.DataFrame(correlated(30, 2), columns=["<script>", "b"]))._repr_html_()
    assert "Kept" in shown and "&lt;script&gt;" in shown and "<script>" not in shown


def test_the_keywords_are_the_flags():
    flags = {field.name for kind in (Recipe, Reading) for field in dataclasses.fields(kind)} - {"given"}
    assert set(inspect.signature(pca_cli.fit).parameters) == {"data", *flags}
    for method in (pca_cli.Model.transform, pca_cli.Model.inverse_transform):
        assert set(inspect.signature(method).parameters) > {field.name for field in dataclasses.fields(Reading)}


def test_help_tells_what_each_keyword_does():
    assert "top=N: Then keep the N columns that vary most." in pydoc.render_doc(pca_cli.fit)
    assert {"fit", "load", "Model"} < set(dir(pca_cli))
    assert "top=" not in pydoc.render_doc(pca_cli.Model.transform)


def test_reading_keywords_are_taken_and_checked_as_the_flags_are():
    frame(correlated(9, 2)).to_csv("a.txt", sep="\t", index=False)
    model = pca_cli.fit("a.txt", delimiter="tab", rows=np.int64(8), scale=True)
    assert model.explain()["rows"] == 8
    with pytest.raises(pca_cli.PcaError, match="--rows must be a whole number from 1 up, not -1"):
        pca_cli.fit(frame(correlated(9, 2)), rows=-1)
    with pytest.raises(TypeError, match=r"inverse_transform.*'missing'"):
        model.inverse_transform("a.txt", missing="mean")


def test_a_warning_of_transform_names_the_callers_line():
    values = correlated(60, 3)
    model = pca_cli.fit(values, scale=True, missing="mean")
    with pytest.warns(pca_cli.PcaWarning, match="gaps") as caught:
        model.transform(values * [1, 1, np.nan])
    assert caught[0].filename == __file__


def test_project_goes_by_names_where_there_are_any():
    table = pd.DataFrame(correlated(30, 3), columns=list("abc"))
    model = pca_cli.fit(table, components=2)
    np.testing.assert_allclose(model.project(table[list("cba")]), model.transform(table))
    np.testing.assert_allclose(model.project(table[list("cba")].iloc[4]), model.transform(table).iloc[4])


@pytest.mark.parametrize("options", [{"weights": np.ones(30)}, {"top": 2.5}])
def test_arguments_of_the_wrong_kind(options):
    with pytest.raises(pca_cli.PcaError, match=next(iter(options))):
        pca_cli.fit(correlated(30, 3), **options)


def test_intervals_and_days_as_levels(pca):
    table = pd.DataFrame(correlated(30, 2), columns=["a", "b"]).assign(
        day=pd.to_datetime(["2020-01-01", "2020-01-02"] * 15)
    )
    table["band"] = pd.cut(table.a, [-99, 0, 99])
    table.to_csv("t.csv", index=False)
    model = pca_cli.fit(table, components=2, categories=["day", "band"])
    assert "band=(0, 99]" in model.loadings.index
    np.testing.assert_allclose(model.transform("t.csv"), model.transform(table), atol=1e-12)
