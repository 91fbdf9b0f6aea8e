import os
import subprocess

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose
from oracle import ROOT, WINE, axes, correlated, frame, ratios, save, variances, with_singular_values


@pytest.fixture(autouse=True)
def shards():
    save(correlated(50, 5, seed=1) + 1e6, "a.csv")
    save(frame(correlated(70, 5, seed=2) + 1e6 + 3).iloc[:, ::-1], "b.csv")
    save(correlated(1, 5, seed=3) + 1e6, "c.parquet")


def assert_same(first, second):
    assert (first["rows"], first["columns"], first["components"]) == (
        second["rows"],
        second["columns"],
        second["components"],
    )
    assert_allclose(ratios(first), ratios(second), atol=1e-9)
    assert_allclose(axes(first), axes(second), atol=1e-9)


@pytest.mark.parametrize(
    "flags", ["-k 3", "-k 2 --scale --log", "-k 3 --method varimax", "--method cca --against x3,x4"]
)
def test_merging_and_updating_equal_one_fit(pca, flags):
    pca(f"fit a.csv -o a.npz {flags}")
    pca(f"fit b.csv -o b.npz {flags}")
    whole = pca.json(f"explain a.csv b.csv c.parquet {flags}")
    assert_same(pca.json("fit a.npz b.npz c.parquet -o merged.npz"), whole)
    pca("fit a.npz b.csv -o a.npz")
    assert_same(pca.json(f"fit a.npz c.parquet -o a.npz {flags}"), whole)


def test_a_new_k_needs_no_data(pca):
    pca("fit a.csv -k 1 -o a.npz")
    assert_same(pca.json("fit a.npz --variance 0.99 -o b.npz"), pca.json("explain a.csv --variance 0.99"))


def test_a_wide_model_can_only_be_shortened(pca):
    pca(f"fit {save(correlated(8, 20), 'wide.csv')} -k 4 -o w.npz")
    assert_same(pca.json("fit w.npz -k 2 -o v.npz"), pca.json("explain wide.csv -k 2"))
    pca.fails("fit w.npz -k 5 -o v.npz", "no moments")
    pca.fails("fit w.npz wide.csv -o v.npz", "no moments")


def test_a_table_is_not_counted_twice(pca, scratch, block_cells):
    pca("fit a.csv b.csv -o m.npz")
    before = (scratch / "m.npz").read_bytes()
    block_cells(11)
    save(correlated(70, 5, seed=2) + 1e6 + 3, "renamed.parquet")
    pca.fails("fit m.npz renamed.parquet -o m.npz", "twice")
    pca.fails("fit m.npz m.npz -o m.npz", "twice")
    pca.fails("fit a.csv ./a.csv -o m.npz", "twice")
    assert (scratch / "m.npz").read_bytes() == before


@pytest.mark.parametrize("flags", ["--missing mean", "--sample 20", "--bins 4", "--method ica -k 1", "--method kernel"])
def test_what_cannot_be_exact_is_refused(pca, flags):
    pca(f"fit a.csv -o a.npz {flags}")
    pca.fails("fit a.npz b.csv -o m.npz", "exact", flags.split()[0])


def test_other_options_and_columns_are_refused(pca):
    pca("fit a.csv -o a.npz")
    pca("fit b.csv -o scaled.npz --scale")
    pca("fit b.csv -o fewer.npz -x x2")
    pca.fails("fit a.npz scaled.npz -o m.npz", "--scale")
    pca.fails("fit a.npz fewer.npz -o m.npz", "other columns", "x2")
    pca.fails("fit a.npz b.csv --scale -o m.npz", "--scale", status=2)


def test_a_component_beyond_the_moments_is_refused(pca):
    pca(f"fit {save(with_singular_values(100, 3, [1, 0.5, 1e-6]), 'a.csv')} -k 3 -o a.npz")
    pca.fails("fit a.npz -k 3 -o b.npz", "cannot resolve component 3")


def test_unlike_units_are_not_beyond_the_moments(pca):
    pca(f"fit {save(correlated(100, 3) * np.array([1, 1e9, 1]), 'a.csv')} -k 1 -o a.npz")
    assert_allclose(variances(pca.json("fit a.npz -k 3 -o b.npz")), variances(pca.json("explain a.csv -k 3")))


def test_a_lone_model_is_updated_from_standard_input(pca, scratch):
    pca("fit a.csv -o a.npz")
    assert pca.process("fit a.npz -o m.npz", (scratch / "b.csv").read_bytes()).returncode == 0
    assert pca.json("explain m.npz")["rows"] == 120


def test_an_update_can_be_told_to_drop_most_rows(pca):
    pca("fit a.csv -o a.npz")
    save(frame(correlated(4, 5) + 1e6).assign(x1=[1e6, None, None, None]), "gaps.csv")
    pca.fails("fit a.npz gaps.csv -o m.npz", "--missing drop")
    assert pca.json("fit a.npz gaps.csv --missing drop -o m.npz")["rows"] == 51


def test_a_huge_row_never_silently_drowns_the_other_components(pca):
    pca("fit a.csv -k all -o a.npz")
    pca.fails(f"fit a.npz {save(np.full((1, 5), 99_999_999_999.0), 'huge.csv')} -k all -o m.npz", "component 2")
    pca("fit a.npz huge.csv -k 1 -o m.npz")
    pca.fails("fit m.npz -k all -o n.npz", "component 2")


def test_collinear_columns_still_update_to_their_rank(pca):
    first, second = (save(frame(correlated(30, 3, seed)).eval("x3 = x0 + x1"), f"{seed}.csv") for seed in (1, 2))
    pca(f"fit {first} -k 1 -o a.npz")
    assert pca.json(f"fit a.npz {second} -k all -o a.npz")["components"] == 3


def test_a_fingerprint_ignores_the_bits_of_a_gap_and_the_sign_of_a_zero(pca):
    values = correlated(20, 3)
    values[3, 1], values[4, 0] = np.nan, 0.0
    pca(f"fit {save(values, 'a.csv')} -o m.npz")
    values[3, 1], values[4, 0] = np.uint64(0xFFF8000000000123).view(float), -0.0
    pq.write_table(pa.table(dict(zip(["x0", "x1", "x2"], values.T, strict=True))), "b.parquet")
    pca.fails("fit m.npz b.parquet -o m.npz", "twice")


def test_a_model_of_the_first_release_knows_its_table(pca):
    pca.fails(f"fit {ROOT}/tests/fixtures/format-1/pca.npz {WINE} -o m.npz", "twice")


def test_of_two_updates_at_once_one_fails_and_says_so(pca, scratch):
    pca("fit a.csv -o m.npz")
    os.mkfifo("slow.csv")
    with subprocess.Popen([*pca.command, "fit", "m.npz", "slow.csv", "-o", "m.npz"], stderr=subprocess.PIPE) as slow:
        with open("slow.csv", "wb") as pipe:  # it has read the model by the time that it opens this
            pca("fit m.npz c.parquet -o m.npz")
            pipe.write((scratch / "b.csv").read_bytes())
        assert (slow.wait(60), b"not saved" in slow.stderr.read()) == (1, True)
    assert pca.json("fit m.npz b.csv -o m.npz")["rows"] == 121
