import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import PENGUINS, ROOT, WINE, correlated, save, write

import pca_cli

FIXTURES = ROOT / "tests" / "fixtures"


@pytest.fixture
def arrays(pca):
    pca(f"fit {WINE} --scale -k 2 -o m.npz")
    return dict(np.load("m.npz"))


@pytest.mark.parametrize("name", ["pca", "varimax", "ica", "cca", "kernel", "bins"])
def test_models_in_format_1_open_and_reproduce_their_scores(pca, name):
    model, expected = FIXTURES / "format-1" / f"{name}.npz", pd.read_csv(FIXTURES / "format-1" / f"{name}.csv")
    assert np.load(model)["format_version"] == 1
    scores = pca.frame(f"transform {model} {WINE} --rows 5 --scores-only")
    assert list(scores) == list(expected)
    assert_allclose(scores, expected, atol=1e-9)
    pca_cli.load(model).save("again.npz")
    assert pca.json("explain again.npz") == pca.json(f"explain {model}")


@pytest.mark.parametrize("name", sorted(path.stem for path in (FIXTURES / "format-2").glob("*.npz")))
def test_models_in_format_2_open_and_reproduce_their_scores(pca, name):
    model, expected = FIXTURES / "format-2" / f"{name}.npz", pd.read_csv(FIXTURES / "format-2" / f"{name}.csv")
    assert np.load(model)["format_version"] == 2
    scores = pca.frame(f"transform {model} {PENGUINS} --rows 12 --scores-only")
    pd.testing.assert_frame_equal(scores, expected, atol=1e-9)
    pca_cli.load(model).save("again.npz")
    assert pca.json("explain again.npz") == pca.json(f"explain {model}")


def test_a_model_holds_the_promised_arrays_and_no_path(scratch, arrays):
    assert arrays["components"].shape == (2, 13)
    assert arrays["columns"][0] == "alcohol"
    assert (arrays["n_samples"], arrays["total_variance"]) == (178, 13)
    for encoding in ("utf-8", "utf-32-le"):
        assert "wine.csv".encode(encoding) not in (scratch / "m.npz").read_bytes()


@pytest.mark.parametrize(
    "change, words",
    [
        ({"format_version": 3}, "newer"),
        ({"mean": np.zeros(3)}, "shape"),
        ({"scale": np.zeros(13)}, "contradict"),
        ({"components": np.full((2, 13), np.nan)}, "components"),
        ({"columns": np.array([{}] * 13)}, "damaged"),
        ({"mean": None}, "no 'mean'"),
    ],
)
def test_a_changed_model_is_refused(pca, arrays, change, words):
    np.savez("bad.npz", **{name: array for name, array in {**arrays, **change}.items() if array is not None})
    pca.fails("explain bad.npz", "bad.npz", words)


@pytest.mark.parametrize("length", [0, 10, 3000])
def test_a_cut_off_model_is_refused(pca, scratch, arrays, length):
    pca.fails(f"transform {write('bad.npz', (scratch / 'm.npz').read_bytes()[:length])} {WINE} -o out.csv", "damaged")
    assert not (scratch / "out.csv").exists()


def test_an_array_that_claims_more_than_the_file_holds(pca):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    with zipfile.ZipFile("bad.npz", "w") as archive:
        archive.writestr("mean.npy", header.getvalue())
    pca.fails("explain bad.npz", "claims more")


@pytest.mark.parametrize("flags", ["", "--missing mean"])
def test_a_model_holds_no_training_value(pca, block_cells, flags):
    block_cells(3)
    values = correlated(30, 3)
    pca(f"fit {save(values, 'a.parquet')} -o m.npz {flags}")
    assert not any(np.isin(array, values).any() for array in np.load("m.npz").values() if array.dtype == float)
