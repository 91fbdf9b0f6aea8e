"""--method select."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from oracle import EMBEDDINGS, WINE, correlated, frame, save, svd

import pca_cli


def rebuilt(values, chosen):
    design = np.column_stack([np.ones(len(values)), values[:, list(chosen)]])
    return design @ np.linalg.lstsq(design, values, rcond=None)[0]


def retained(values, chosen):
    return 1 - np.square(values - rebuilt(values, chosen)).sum() / np.square(values - values.mean(axis=0)).sum()


@pytest.mark.parametrize("k, best", [(3, 0.566107), (5, 0.713629)])
def test_wine_reaches_exhaustive_search(pca, k, best):
    report = pca.json(f"explain {WINE} --scale --method select -k {k}")
    assert report["retained"] == pytest.approx(best, abs=1e-6)
    assert pca.json(f"explain {WINE} --scale --method select --variance {best - 1e-5}")["components"] == k
    assert report["pca_retained"] == pytest.approx(pca.json(f"explain {WINE} --scale -k {k}")["retained"])
    assert sorted(report["selected"] + [name for names in report["stands_for"].values() for name in names]) == sorted(
        report["columns"]
    )
    shown = pca(f"explain {WINE} --scale --method select -k {k}").out
    assert "flavanoids stands for total_phenols" in shown or "od280" in shown
    assert f"principal components would keep {report['pca_retained']:.1%}" in shown


@pytest.mark.parametrize("seed", range(12))
def test_random_tables_are_within_a_hundredth_of_the_best(pca, seed):
    rng, rows, k = np.random.default_rng(seed), [60, 9][seed % 2], 2 + seed % 3
    values = rng.normal(size=(rows, 5)) @ rng.normal(size=(5, 11)) + rng.normal(size=(rows, 11)) * rng.uniform(0, 2, 11)
    values[:, 3], values[:, 7] = 5, values[:, 0]
    report = pca.json(f"explain {save(values, 't.csv')} --method select -k {k}")
    assert report["retained"] == pytest.approx(retained(values, [int(name[1:]) for name in report["selected"]]))
    assert report["retained"] > 0.99 * max(retained(values, chosen) for chosen in combinations(range(11), k))


@pytest.mark.parametrize("options", ["", "--log --top 5", "--missing mean"])
def test_the_columns_come_out_unchanged_and_the_others_are_predicted(pca, options):
    table = frame(np.exp(correlated(80, 6) / 3))
    table.insert(0, "name", [f"r{i}" for i in range(80)])
    report = pca.json(f"fit {save(table, 't.csv')} --scale --method select -k 2 -o m.npz {options}")
    few = table[["name", *report["selected"]]]
    for line in ("m.npz t.csv", f"m.npz {save(few, 'few.csv')}", f"t.csv --scale --method select -k 2 {options}"):
        pd.testing.assert_frame_equal(pca.frame(f"transform {line}"), few, check_exact=True)
    pd.testing.assert_frame_equal(pca_cli.load("m.npz").transform(few), few, check_exact=True)
    step, back = (np.log1p, np.expm1) if "--log" in options else (np.asarray, np.asarray)
    right = back(rebuilt(step(table[report["columns"]].to_numpy()), map(report["columns"].index, report["selected"])))
    np.testing.assert_allclose(pca.frame("transform m.npz few.csv --inverse")[report["columns"]], right, atol=1e-9)


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_a_gap_costs_only_its_cell_and_a_dead_sensor_nothing(pca, output):
    table = frame(correlated(50, 5))
    selected = pca.json(f"fit {save(table, 't.csv')} --method select -k 2 -o m.npz")["selected"]
    table.loc[3, selected[0]] = np.nan
    table[next(name for name in table if name not in selected)] = "ERR"
    pca(f"transform m.npz {save(table, 'new.csv')} -o {output}")
    pd.testing.assert_frame_equal((pd.read_csv if "csv" in output else pd.read_parquet)(output), table[selected])
    assert "csv" not in output or "nan" not in open(output).read()  # noqa: SIM115


def test_outliers_name_a_column_that_was_left_out(pca):
    selected = pca.json(f"fit {save(correlated(500, 8), 't.csv')} --method select -k 3 -o m.npz")["selected"]
    new = frame(correlated(4000, 8, seed=1))
    broken = next(name for name in new if name not in selected)
    new.loc[0, broken] += 30
    new.loc[1, selected[0]] += 30
    checked = pca.frame(f"transform m.npz {save(new, 'new.csv')} --outliers")
    assert list(checked.outlier_column[:2]) == [broken, selected[0]]
    assert 0.004 < checked.outlier.mean() < 0.025
    assert pca.json("explain m.npz new.csv")["on_input"]["flagged"] == checked.outlier.mean()


def test_models_merge_and_are_cut_anew(pca):
    values = correlated(200, 8)
    for name, part in (("a", values[:90]), ("b", values[90:])):
        pca(f"fit {save(part, 't.csv')} --method select -k 2 -o {name}.npz")
    merged = pca.json("fit a.npz b.npz -k 4 -o m.npz")
    whole = pca.json(f"explain {save(values, 't.csv')} --method select -k 4")
    assert merged["selected"] == whole["selected"]
    assert merged["retained"] == pytest.approx(whole["retained"])
    assert whole["pca_retained"] == pytest.approx(svd(values).ratios[:4].sum())


def test_items_of_a_vector_and_curse(pca):
    report = pca.json(f"fit {EMBEDDINGS} --method select -k 4 -o m.npz")
    assert list(pca.frame(f"transform m.npz {EMBEDDINGS} --scores-only")) == report["selected"]
    assert pca.json(f"curse m.npz {EMBEDDINGS}")["dimensions"][-1]["retained"] == pytest.approx(report["retained"])
    pca.fails(f"explain {save(correlated(4, 8), 't.csv')} --method select -k 5", "rank of the data, 3")


def test_picked_columns_of_a_headerless_table_keep_their_names(pca):
    values = correlated(40, 4) * [1, 1, 5, 30]
    np.savetxt("t.csv", values, delimiter=",")
    np.savetxt("wider.csv", np.column_stack([values[:, 0] + 7, values]), delimiter=",")
    pca("fit t.csv --method select -k 2 -o m.npz")
    assert pca("transform m.npz wider.csv -c 2:5 --scores-only").out == pca("transform m.npz t.csv").out


def test_a_gap_in_the_input_of_an_inverse_with_a_true_logarithm(pca):
    pca(f"fit {save(np.exp(correlated(40, 4)), 't.csv')} --method select -k 2 --log --pseudocount 0 -o m.npz")
    few = pca.frame("transform m.npz t.csv")
    few.iloc[3, 0] = np.nan
    assert pca.frame(f"transform m.npz {save(few, 'few.csv')} --inverse").isna().any(axis=1).sum() == 1


def test_through_a_file_without_names_and_back(pca):
    np.save("t.npy", values := correlated(40, 4) * [1, 30, 1, 1])
    chosen = [int(name[1:]) - 1 for name in pca.json("fit t.npy --method select -k 2 -o m.npz")["selected"]]
    pca("transform m.npz t.npy -o few.npy")
    np.testing.assert_allclose(pca.frame("transform m.npz few.npy --inverse"), rebuilt(values, chosen), atol=1e-9)
