import gzip
import select
import subprocess

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose
from oracle import EMBEDDINGS, PENGUINS, WINE, correlated, frame, save, svd, write


@pytest.fixture
def values(pca):
    values = correlated(60, 4) + 10
    pca(f"fit {save(values, 'a.csv')} -k 2 --scale -o m.npz")
    return values


def test_scores_equal_an_svd_with_a_model_and_without(pca, any_blocks, values):
    expected = svd(values, scale=True).scores[:, :2]
    assert_allclose(pca.frame("transform m.npz a.csv"), expected, atol=1e-12)
    assert_allclose(pca.frame("transform a.csv -k 2 --scale"), expected, atol=1e-12)


def test_numpy_alone_gives_the_scores_of_one_new_row(pca, values):
    model, row = np.load("m.npz"), correlated(1, 4, seed=5)
    expected = ((row - model["mean"]) / model["scale"]) @ model["components"].T
    assert_allclose(pca.frame(f"transform m.npz {save(row, 'new.csv')}"), expected)


def test_columns_are_found_by_name_and_others_carried(pca, values):
    other = frame(values).iloc[:, ::-1].rename(columns={"x1": " X1 "}).assign(extra=np.arange(60) / 4)
    scores = pca.frame(f"transform m.npz {save(other, 'b.csv')}")
    assert list(scores) == ["extra", "PC1", "PC2"]
    assert_allclose(scores[["PC1", "PC2"]], pca.frame("transform m.npz a.csv"))


def test_absent_columns_are_listed(pca, values):
    pca.fails(f"transform m.npz {save(frame(values)[['x0', 'x2']], 'b.csv')}", "lacks 2 columns: x1, x3")


def test_rows_with_gaps_keep_their_place(pca, any_blocks):
    scores, penguins = pca.frame(f"transform {PENGUINS} -k 2 --scale -x year"), pd.read_csv(PENGUINS)
    assert scores.PC1.isna().equals(penguins.body_mass_g.isna())
    assert scores[["species", "year"]].equals(penguins[["species", "year"]])


def test_mean_fills_with_the_training_mean(pca, values):
    pca("fit a.csv -k 2 --missing mean -o m.npz")
    filled = pca.frame(f"transform m.npz {save([[1, values[:, 1].mean(), 3, 4]], 'b.csv')}")
    assert_allclose(pca.frame(f"transform m.npz {save([[1, np.nan, 3, 4]], 'c.csv')}"), filled)


@pytest.mark.parametrize("policy", ["", "--missing drop"])
def test_a_column_that_arrives_empty_is_an_error(pca, scratch, any_blocks, values, policy):
    pca(f"fit a.csv -k 2 -o m.npz {policy}")
    pca.fails(f"transform m.npz a.csv {save(frame(values).assign(x2=np.nan), 'day.csv')} -o out.csv", "day.csv", "x2")
    assert not (scratch / "out.csv").exists()


def test_dropping_most_rows_must_be_asked_for(pca, values):
    values[:40, 1] = np.nan
    pca.fails(f"explain {save(values, 'b.csv')}", "40 of 60 rows", "x1", "--missing")
    assert pca.json("explain b.csv --missing drop")["rows"] == 20
    pca.fails("explain b.csv --missing error", "line 2", '"x1"', "missing")


def test_a_header_alone_transforms_to_a_header(pca, values):
    assert pca(f"transform m.npz {write('b.csv', 'name,x0,x1,x2,x3')}").out == "name,PC1,PC2\n"
    pca.fails(f"transform m.npz {write('c.csv', '')}", "empty")


@pytest.mark.parametrize("flags", ["", "--scale --whiten", "--log", "--method varimax", "--method ica --whiten"])
def test_all_components_invert_to_the_data(pca, flags):
    table = frame(np.random.default_rng(0).gamma(2, size=(300, 3))).assign(name="n")
    pca(f"fit {save(table, 'a.csv')} -k all -o m.npz {flags}")
    pca("transform m.npz a.csv -o scores.csv")
    back = pca.frame("transform m.npz scores.csv --inverse")
    assert list(back) == ["name", "x0", "x1", "x2"]
    assert_allclose(back.iloc[:, 1:], table.iloc[:, :3], rtol=1e-9)


@pytest.mark.parametrize("k", [1, 2])
def test_inverse_keeps_rows_without_scores(pca, k):
    pca(f"fit {PENGUINS} -k {k} -x year -o m.npz")
    pca(f"transform m.npz {PENGUINS} --scores-only --prefix z -o scores.csv")
    back = pca.frame("transform m.npz scores.csv --inverse --prefix z")
    assert back.body_mass_g.isna().equals(pd.read_csv(PENGUINS).body_mass_g.isna())


def test_whitened_scores_have_variance_one(pca):
    assert_allclose(pca.frame(f"transform {WINE} -k 3 --whiten --scores-only").var(), 1)


@pytest.mark.parametrize("kind", ["total", "l2"])
def test_normalize_then_log(pca, kind):
    counts = np.random.default_rng(0).poisson(20, (30, 5)).astype(float)
    sizes = counts.sum(axis=1) / 1e6 if kind == "total" else np.linalg.norm(counts, axis=1)
    scores = pca.frame(f"transform {save(counts, 'a.csv')} -k 2 --normalize {kind} --log")
    assert_allclose(scores, svd(np.log1p(counts / sizes[:, None])).scores[:, :2], atol=1e-12)


def test_log_refuses_minus_one(pca, any_blocks):
    pca.fails(f"explain {save([[1.5, 2], [3, 4.5], [5, -1]], 'a.csv')} --log", "line 4", '"x1"', "--log")


def test_text_reads_back_to_the_same_bits(pca, values):
    pca("transform m.npz a.csv -o out.parquet")
    assert pca.frame("transform m.npz a.csv").equals(pd.read_parquet("out.parquet"))


@pytest.mark.parametrize("digits", [1, 4, 15])
def test_precision(pca, values, digits):
    full = pca.frame("transform m.npz a.csv")
    expected = full.map(lambda value: float(f"{value:.{digits}g}"))
    assert (pca.frame(f"transform m.npz a.csv --precision {digits}") == expected).all(axis=None)


def test_a_clash_of_names_is_an_error(pca, values):
    path = save(frame(values).assign(PC1="a"), "b.csv")
    pca.fails(f"transform m.npz {path}", "PC1", "--prefix")
    assert list(pca.frame(f"transform m.npz {path} --prefix S")) == ["PC1", "S1", "S2"]


@pytest.mark.parametrize("suffix", ["csv.gz", "csv.bz2", "csv.xz", "tsv.zst", "tsv", "parquet"])
def test_each_output_format_reads_back(pca, block_cells, values, suffix):
    block_cells(40)
    pca(f"transform m.npz a.csv -o out.{suffix}")
    report = pca.json(f"explain out.{suffix}")
    assert report["rows"] == 60
    assert report["total_variance"] == pytest.approx(svd(values, scale=True).variances[:2].sum())


def test_gzip_output_is_ordinary_gzip(pca, scratch, block_cells, values):
    block_cells(40)
    pca("transform m.npz a.csv -o out.csv.gz")
    assert gzip.decompress((scratch / "out.csv.gz").read_bytes()).decode() == pca("transform m.npz a.csv").out


def test_vectors_in_and_out(pca, any_blocks):
    vectors = np.stack(pd.read_parquet(EMBEDDINGS).embedding)
    pca(f"fit {EMBEDDINGS} -k 6 -o m.npz")
    pca(f"transform m.npz {EMBEDDINGS} --vector small -o out.parquet")
    out, expected = pq.read_table("out.parquet"), svd(vectors)
    assert out.column_names == ["id", "topic", "small"]
    assert out.schema.field("small").type.value_type == pa.float32()
    assert_allclose(out["small"].to_pylist(), expected.scores[:, :6], atol=1e-6)
    back = pca.frame("transform m.npz out.parquet --inverse").iloc[:, 2:]
    pca("transform m.npz out.parquet --inverse -o back.parquet")
    assert_allclose(pq.read_table("back.parquet")["embedding"].to_pylist(), back, atol=1e-6)
    assert_allclose(back, expected.scores[:, :6] @ expected.axes[:6] + vectors.mean(axis=0), atol=1e-6)


def test_several_tables_carry_the_union_of_their_columns(pca, values):
    first, second = frame(values[:2]).assign(day="mon"), frame(values[2:3]).assign(note=7, Day="tue")
    out = pca.frame(f"transform m.npz {save(first, 'b.csv')} {save(second, 'c.parquet')}", dtype=str, na_filter=False)
    assert out[["day", "note"]].to_numpy().tolist() == [["mon", ""], ["mon", ""], ["tue", "7"]]


def test_without_a_header_only_the_same_width_will_do(pca):
    values = correlated(30, 4)
    for name, table in {"a.csv": values[:, 1:], "wider.csv": values, "narrower.csv": values[:, 2:]}.items():
        np.savetxt(name, table, delimiter=",")
    pca("fit a.csv -k 2 -o m.npz")
    for line in (
        "transform m.npz wider.csv",
        "explain m.npz narrower.csv",
        "fit m.npz wider.csv -o n.npz",
        "explain a.csv wider.csv",
    ):
        pca.fails(line, "no header", "had 3", "-c")
    assert_allclose(pca.frame("transform m.npz wider.csv -c 2:4 --scores-only"), svd(values[:, 1:]).scores[:, :2])
    pca.fails("transform m.npz wider.csv -c 1:4", "picks 4 columns")


@pytest.mark.parametrize("packed", [False, True])
def test_each_row_of_a_live_pipe_is_scored_before_the_next_comes(pca, scratch, values, packed):
    lines, expected = (scratch / "a.csv").read_bytes().splitlines(True), pca.frame("transform m.npz a.csv")
    with subprocess.Popen(
        [*pca.command, "transform", "m.npz"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as live:
        for number, line in enumerate(lines[:4]):
            live.stdin.write(gzip.compress(line) if packed else line)
            if number:
                assert select.select([live.stdout], [], [], 60)[0]
                assert number > 1 or live.stdout.readline() == b"PC1,PC2\n"
                assert_allclose(list(map(float, live.stdout.readline().split(b","))), expected.iloc[number - 1])
        live.stdin.close()
        assert (live.wait(60), live.stdout.read()) == (0, b"")


@pytest.mark.parametrize("fit", ["m.npz", "-k 2 --scale -x year"])
def test_keep_writes_the_measurements_as_they_came(pca, fit):
    pca(f"fit {PENGUINS} -k 2 --scale -x year -o m.npz")
    with open(PENGUINS) as file:
        assert [
            line.rsplit(",", 2)[0] for line in pca(f"transform {fit} {PENGUINS} --keep").out.splitlines()
        ] == file.read().splitlines()
