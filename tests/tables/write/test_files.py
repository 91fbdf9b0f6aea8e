"""Nothing is lost: not an input, not a model, not the previous output."""

import os
import resource
import signal
import stat
import subprocess
import time

import pytest
from oracle import correlated, save, write


@pytest.fixture
def untouched(pca, scratch):
    """A table, a model and an old output; the test must leave exactly these behind."""
    pca(f"fit {save(correlated(3000, 4), 'a.csv')} -o m.npz")
    write("out.csv", "old")
    write("bad.csv", (scratch / "a.csv").read_text() + "1,2,oops,4\n")
    os.symlink("a.csv", "link.csv")
    os.symlink("a.csv", "link.npz")
    os.symlink("m.npz", "model.csv")
    os.link("a.csv", "hard.csv")
    before = {path.name: path.read_bytes() for path in scratch.iterdir()}
    yield
    assert {path.name: path.read_bytes() for path in scratch.iterdir()} == before


@pytest.mark.parametrize(
    "line",
    [
        "transform m.npz a.csv -o a.csv",
        "transform m.npz a.csv -o link.csv",
        "transform m.npz a.csv -o hard.csv",
        "transform m.npz a.csv -o m.npz",
        "transform -k 1 a.csv -o model.csv",
        "transform m.npz a.csv --annotate out.csv -o out.csv",
        "transform m.npz . -o new.csv",
        "fit a.csv -o a.csv",
        "fit bad.csv -o out.csv",
        "fit a.csv -o link.npz",
    ],
)
def test_a_slip_of_o_is_refused(pca, untouched, line):
    pca.fails(line, status=2)


def test_a_redirected_input_or_output_is_protected_too(pca, untouched):
    with open("a.csv") as table:
        assert subprocess.run([*pca.command, "transform", "m.npz", "-o", "a.csv"], stdin=table).returncode == 2
    with open("a.csv", "a") as table:
        assert subprocess.run([*pca.command, "transform", "m.npz", "a.csv"], stdout=table).returncode == 2


def test_after_a_late_bad_cell(pca, block_cells, untouched):
    block_cells(100)
    pca.fails("transform m.npz bad.csv -o out.csv", "line 3002")


@pytest.mark.parametrize("output", ["out.csv", "new.parquet"])
def test_after_a_full_disk(pca, untouched, output):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    done = pca.process(f"transform m.npz a.csv -o {output}", preexec_fn=limit_file_size)
    assert (done.returncode, done.stderr.decode()) == (1, f"error: cannot write {output}: File too large.\n")


@pytest.mark.parametrize("number, status", [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_after_a_signal(pca, scratch, untouched, number, status):
    command = [*pca.command, "transform", "m.npz", "-o", "out.csv"]

    def listen():  # a test run in the background inherits an ignored SIGINT
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=listen) as process:
        process.stdin.write((scratch / "a.csv").read_bytes())
        process.stdin.flush()
        while not list(scratch.glob(".*.tmp")):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(number)
        assert (process.wait(60), process.stderr.read()) == (status, b"")


def test_a_replaced_file_keeps_its_mode_and_its_link(pca, scratch):
    os.chmod(write("private.csv", "old"), 0o600)
    os.symlink("private.csv", "link.csv")
    pca(f"transform {save(correlated(9, 2), 'a.csv')} -k 1 -o link.csv")
    assert (scratch / "private.csv").read_text().startswith("PC1\n")
    assert stat.S_IMODE(os.stat("private.csv").st_mode) == 0o600


def test_a_fifo_is_written_directly(pca):
    os.mkfifo("fifo")
    with open(os.open("fifo", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        pca(f"transform {save(correlated(9, 2), 'a.csv')} -k 1 -o fifo")
        assert reader.read().count(b"\n") == 10
    assert stat.S_ISFIFO(os.stat("fifo").st_mode)


def test_a_read_only_file_is_not_replaced(pca, untouched):
    os.chmod("out.csv", 0o444)
    pca.fails("transform m.npz a.csv -o out.csv", "read-only")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_replaced_file_keeps_its_owner_and_group(pca):
    os.chown(write("out.csv", "old"), 1234, 4321)
    pca(f"transform {save(correlated(9, 2), 'a.csv')} -k 1 -o out.csv")
    assert (os.stat("out.csv").st_uid, os.stat("out.csv").st_gid) == (1234, 4321)


def test_a_replaced_file_and_then_its_folder_are_synced(pca, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda handle: synced.append(stat.S_ISDIR(os.fstat(handle).st_mode)))
    pca(f"transform {save(correlated(9, 2), 'a.csv')} -k 1 -o {write('out.csv', 'old')}")
    assert synced[-2:] == [False, True]
