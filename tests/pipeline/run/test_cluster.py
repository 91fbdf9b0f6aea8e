"""Against a real scheduler and worker processes, with every port on 127.0.0.1."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import h5py
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, WorkerPlugin, get_task_stream
from numpy.testing import assert_allclose
from oracle import axes, correlated, frame, parse, ratios, save, write
from scipy import sparse

import pca_cli


def local_cluster(workers):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as running, Client(running, set_as_default=False) as connected:
        yield connected


@pytest.fixture
def flag(client, block_cells):
    block_cells(500)
    return f"--cluster {client.scheduler.address}"


@pytest.fixture
def shards():
    notes = np.where(np.arange(1500) % 3, 'two\n1,2,3,4,5,"lines"\n', "one line")
    first = frame(correlated(1500, 5, seed=1)).assign(note=notes)
    first.iloc[::50, 1] = np.nan
    save(first, "a.csv")
    frame(correlated(900, 5, seed=2) + 5).iloc[:, ::-1].to_parquet("b.parquet", row_group_size=100)
    save(correlated(200, 5, seed=3) - 2, "c.csv.gz")
    return "a.csv b.parquet c.csv.gz"


def assert_same(first, second):
    assert (first["rows"], first["rows_skipped"]) == (second["rows"], second["rows_skipped"])
    assert_allclose(ratios(first), ratios(second), atol=1e-9)
    assert_allclose(axes(first), axes(second), atol=1e-9)


@pytest.mark.parametrize("flags", ["--scale", "--missing mean"])
def test_equals_the_local_fit(pca, flag, shards, flags):
    assert_same(pca.json(f"fit {shards} {flags} -o far.npz {flag}"), pca.json(f"fit {shards} {flags} -o near.npz"))
    assert list(np.load("far.npz")["fingerprints"]) == list(np.load("near.npz")["fingerprints"])


def test_a_changed_file_is_read_again(pca, flag):
    for seed in (1, 2):
        path = save(correlated(100, 3, seed), "a.csv")
        assert_same(pca.json(f"explain {path} {flag}"), pca.json(f"explain {path}"))


def test_a_bad_cell_has_its_true_line(pca, scratch, flag, shards):
    text = (scratch / "a.csv").read_text()
    write("a.csv", text + "1,2,oops,4,5,end\n")
    pca.fails(f"fit a.csv -o m.npz {flag}", f"a.csv, line {text.count(chr(10)) + 1},", "oops")


def test_output_dir(pca, flag, shards):
    pca(f"fit {shards} -o m.npz")
    pca(f"transform m.npz {shards} --output-dir far {flag}")
    pca(f"transform m.npz {shards} --output-dir near")
    pd.testing.assert_frame_equal(pd.read_csv("far/a.csv"), pd.read_csv("near/a.csv"))
    assert sorted(os.listdir("far")) == shards.split()


def test_files_are_split_where_they_can_be(pca, client, flag, shards):
    def tasks(path):
        with get_task_stream(client) as stream:
            pca(f"fit {path} -o m.npz {flag}")
        return len(stream.data) - 2  # one carries the work, and one describes the first part

    assert [tasks(path) > 1 for path in shards.split()] == [True, True, False]  # a compressed file cannot be


def test_reports_equal_the_local_ones(pca, flag, shards):
    pca(f"fit {shards} -k 2 -o m.npz")
    far, near = (pca.json(f"explain m.npz {shards} {where}") for where in (flag, ""))
    assert far["on_input"]["tables"] == near["on_input"]["tables"]
    far, near = (pca.json(f"explain {shards} {where}") for where in (flag, ""))
    assert far["groups"]["note"] == pytest.approx(near["groups"]["note"])


def test_killing_a_worker_changes_nothing(pca, client, flag, shards):
    expected, marker = pca.json(f"fit {shards} -o m.npz {flag}"), os.path.abspath("killed")

    class DieOnce(WorkerPlugin):
        name, done = "die once", 0

        def transition(self, key, start, finish, **more):
            self.done += finish == "memory"
            if self.done > 8 and not os.path.exists(marker):
                open(marker, "w").close()
                os._exit(1)

    client.register_plugin(DieOnce())
    assert pca.json(f"fit {shards} -o m.npz {flag}") == expected
    assert os.path.exists(marker)
    client.wait_for_workers(2)


def test_ctrl_c_leaves_no_temporary_file(pca, scratch, flag):
    pca(f"fit {save(correlated(4000, 5), 'a.csv')} -o m.npz")
    command = [*pca.command, "transform", "m.npz", "a.csv", "--output-dir", "out", "--memory", "1KB", *flag.split()]
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        while not [path for path in scratch.rglob("*.tmp") if path.is_file()]:
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert os.listdir("out") == []


def test_a_sample_says_that_it_runs_locally(pca, flag, shards):
    assert "runs locally" in pca(f"fit a.csv --sample 100 -o m.npz {flag}").err


def test_another_version_on_a_worker(pca, flag, shards, monkeypatch):
    monkeypatch.setattr(pca_cli, "__version__", "99")
    pca.fails(f"fit a.csv -o m.npz {flag}", "version 99 here")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_path_that_a_worker_cannot_see(pca, flag, shards):
    pca.fails(f"fit /proc/self/cwd/a.csv -o m.npz {flag}", "cannot see")


def test_no_workers(pca, shards):
    with local_cluster(0) as empty:
        pca.fails(f"fit a.csv -o m.npz --cluster {empty.scheduler_address}", "no workers")


def test_no_scheduler(pca, shards):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        pca.fails(f"fit a.csv -o m.npz --cluster 127.0.0.1:{reserved.getsockname()[1]}", "cannot reach")


def test_no_dask_and_no_pipes(pca, flag, shards, monkeypatch):
    pca.fails(f"fit - -o m.npz {flag}", "pipes", status=2)
    monkeypatch.setitem(sys.modules, "distributed", None)
    pca.fails(f"fit a.csv -o m.npz {flag}", "[cluster]")


@pytest.mark.parametrize(
    "options",
    [
        "--outliers",
        "--top 3",
        "--top 3 --missing estimate",
        "--categories note --max-missing 0.01",
        "--method kernel --landmarks 20",
        "--method ica --bins 4 -c x0,x1",
        "--method select",
    ],
)
def test_every_pass_runs_on_the_workers(pca, client, flag, shards, options):
    line = f"transform {'a.csv' if 'note' in options else shards} -k 2 {options}"
    with get_task_stream(client) as tasks:
        far = pca(f"{line} {flag}")
    assert "locally" not in far.err
    assert len({task["worker"] for task in tasks.data}) == 2
    pd.testing.assert_frame_equal(parse(far.out), pca.frame(line), atol=1e-6)


@pytest.mark.parametrize("shape", [(40, 2100), (2050, 2100)])
def test_wide_and_sparse_fits(pca, flag, block_cells, shape):
    rng = np.random.default_rng(0)
    values = rng.poisson(rng.gamma(0.02, 2, (4, shape[1]))[np.arange(shape[0]) % 4])
    block_cells(400_000 if shape[0] > 2000 else 4000)
    with h5py.File("t.h5", "w") as file:
        matrix = sparse.csr_array(values)
        for name, part in {
            "data": matrix.data,
            "indices": matrix.indices,
            "indptr": matrix.indptr,
            "shape": shape[::-1],
            "barcodes": np.zeros(shape[0], "S1"),
            "gene_names": np.arange(shape[1]).astype("S"),
        }.items():
            file[f"genome/{name}"] = part
    np.save("t.npy", values)
    near = pca.json("explain t.npy -k 3 --log")
    for path in ("t.npy", "t.h5"):
        outcome = pca(f"explain {path} -k 3 --log --format json {flag}")
        assert "locally" not in outcome.err
        assert_allclose(axes(json.loads(outcome.out)), axes(near), atol=1e-6)


def test_drift_curse_and_a_saved_model(pca, flag, shards):
    pca(f"fit {shards} -k 2 -o m.npz")
    far, near = (pca.json(f"explain m.npz {shards} {more}")["on_input"] for more in (flag, ""))
    assert far["tables"] == near["tables"]
    far, near = (pca.json(f"curse {shards} {more}")["dimensions"] for more in (flag, ""))
    assert [level["recall"] for level in far] == pytest.approx([level["recall"] for level in near])
    pd.testing.assert_frame_equal(*(pca.frame(f"transform m.npz {shards} {more}") for more in (flag, "")))


def test_kept_blocks_outlive_their_worker(pca, block_cells, shards):
    class Dying(WorkerPlugin):
        """One worker dies in a later pass."""

        def setup(self, worker):
            self.done = 0

        def transition(self, key, start, finish, **_):
            self.done += finish == "executing"
            if self.done > 30 and not os.path.exists(mark):
                open(mark, "x").close()
                os._exit(1)

    mark, line = os.path.abspath("died"), f"explain {shards} -k 2 --missing estimate"
    block_cells(500)
    with local_cluster(2) as running, Client(running, set_as_default=False) as connected:
        connected.register_plugin(Dying())
        far = pca.json(f"{line} --cluster {running.scheduler_address}")
    assert os.path.exists(mark)
    assert_same(far, pca.json(line))
