import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import WINE, correlated, frame, save, svd


@pytest.fixture
def shifted(pca):
    wine = pd.read_csv(WINE).iloc[:, 1:]
    pca(f"fit {WINE} --scale -k 3 -o m.npz")
    save(wine + 20 * svd(wine, scale=True).axes[0] * wine.std(), "bad.csv")
    return wine


def test_a_shift_along_the_first_axis_is_drift(pca, shifted):
    found, lines = pca.json("explain m.npz bad.csv")["on_input"], pca("explain m.npz bad.csv").out.splitlines()
    assert (found["rows"], found["flagged"]) == (178, 1)
    assert_allclose(found["shift"], 20 * svd(shifted, scale=True).axes[0])
    assert_allclose(found["spread"], 1)
    assert lines[0] == "New data: 178 of 178 rows (100.0%) outside the outlier limits"
    assert lines[1].startswith("Drift")
    assert lines[2].startswith("Means moved most: flavanoids +8.46 sd")
    assert all("training" in line.lower() for line in lines if "kept" in line.lower())


def test_each_table_has_its_line_and_its_row(pca, any_blocks, shifted):
    table = pca.frame(f"explain m.npz {WINE} bad.csv --format csv")
    assert table[["name", "rows"]].to_numpy().tolist() == [[WINE, 178], ["bad.csv", 178]]
    assert table.flagged.tolist() == [pca.frame(f"transform m.npz {WINE} --outliers").outlier.mean(), 1]
    assert ["bad.csv", "178", "100.0%", "drift"] in map(
        str.split, pca(f"explain m.npz {WINE} bad.csv").out.splitlines()
    )


@pytest.mark.parametrize("command", ["explain", "transform", "transform -o out.csv", "transform --output-dir out"])
def test_max_outliers_does_the_work_and_then_gives_status_3(pca, scratch, shifted, command):
    assert pca.run(f"{command} m.npz {WINE} --max-outliers 0.1").status == 0
    outcome = pca.run(f"{command} m.npz {WINE} bad.csv --max-outliers 0.6 -q")  # together they have half
    assert (outcome.status, outcome.err) == (3, "over --max-outliers: bad.csv has 100.0% outside the limits\n")
    assert outcome.out or [*scratch.glob("out.csv"), *scratch.glob("out/bad.csv")]


def test_max_outliers_without_a_model(pca):
    assert pca.run(f"explain {WINE} --scale -k 3 --max-outliers 0").status == 3
    assert pca.run(f"explain {WINE} --scale -k 3 --max-outliers 0.2").status == 0
    pca.fails(f"explain {WINE} --method kernel --max-outliers 0.2", "kernel", status=2)


def test_transform_notes_its_count(pca, shifted):
    assert "178 of 178 rows (100.0%) outside the outlier limits" in pca("transform m.npz bad.csv --outliers").err


def healthy(kind, rows, seed):
    rng, fixed = np.random.default_rng(seed), np.random.default_rng(99)
    if kind == "heavy":
        return correlated(rows, 20, seed) / np.sqrt(rng.chisquare(4, (rows, 1)) / 4)
    rates = np.exp(fixed.normal(*{"counts": (1, 1, 40), "rare counts": (-3.5, 2.5, 400)}[kind]))
    return rng.poisson(rates * rng.gamma(4, 0.25, (rows, 1))).astype(float)


@pytest.mark.parametrize("flags", ["-k 3", "--scale", "--log"])
@pytest.mark.parametrize("kind, rows", [("heavy", 6000), ("counts", 1500), ("rare counts", 600)])
def test_healthy_rows_with_heavy_tails_are_not_drift(pca, kind, rows, flags):
    if kind == "heavy" and flags == "--log":
        flags = "-k all"
    pca(f"fit {save(healthy(kind, rows, 1), 'a.parquet')} {flags} -o m.npz")
    found = pca.json(f"explain m.npz {save(healthy(kind, 3000, 2), 'b.parquet')}")["on_input"]
    assert found["flagged"] > 0.015
    assert 0.6 < found["flagged"] / found["expected"] < 1.6
    assert "No excess" in pca("explain m.npz b.parquet").out


def test_the_share_expected_outlives_merging_updating_and_a_new_cut(pca):
    for seed in range(4):
        save(healthy("heavy", 2000, seed), f"{seed}.parquet")
    pca("fit 0.parquet -k 3 -o a.npz")
    pca("fit 1.parquet -k 3 -o b.npz")
    for line in ("a.npz b.npz", "a.npz 2.parquet", "a.npz -k 5"):
        pca(f"fit {line} -o m.npz")
        found = pca.json("explain m.npz 3.parquet")["on_input"]
        assert 0.7 < found["flagged"] / found["expected"] < 1.4


def test_missing_beside_a_model_is_for_that_run(pca):
    values = correlated(50, 3)
    pca(f"fit {save(values, 'a.csv')} -k 2 -o m.npz")
    save(frame(values[:4]).assign(x1=np.nan), "gaps.csv")
    filled = pca.frame(f"transform m.npz {save(frame(values[:4]).assign(x1=values[:, 1].mean()), 'b.csv')}")
    assert_allclose(pca.frame("transform m.npz gaps.csv --missing mean"), filled)
    pca.fails("transform m.npz gaps.csv", "--missing mean")
    pca.fails("explain m.npz gaps.csv --missing error", "line 2", "x1")


def test_a_dead_column_or_an_empty_table_does_not_pass_for_healthy(pca):
    table = frame(correlated(50, 3))
    pca(f"fit {save(table, 'a.csv')} -k 2 --missing mean -o m.npz")
    dead = save(table.assign(x1=np.nan), "dead.csv")
    pca.fails(f"explain m.npz a.csv {dead} --max-outliers 0.1 --missing drop", "dead.csv", "x1")
    assert ["none.csv", "0", "-"] in map(
        str.split, pca(f"explain m.npz a.csv {save(table[:0], 'none.csv')}").out.split("\n")
    )


@pytest.mark.parametrize("draw", ["lognormal", "standard_t"])
def test_wide_scaled_heavy_tails_are_not_drift(pca, draw):
    values = getattr(np.random.default_rng(0), draw)(*[3] * (draw == "standard_t"), size=(560, 300))
    pca(f"fit {save(values[:60], 'a.parquet')} --scale -k 3 -o m.npz")
    assert "No excess" in pca(f"explain m.npz {save(values[60:], 'b.parquet')}").out


def test_one_constant_among_four_columns_binds(pca):
    table = frame(correlated(400, 3) * 100).assign(mode=1)
    pca(f"fit {save(table[:200], 'a.csv')} -k 1 -o m.npz")
    assert pca.json(f"explain m.npz {save(table[200:].assign(mode=2), 'b.csv')}")["on_input"]["flagged"] == 1
