import gzip
import os
import pty
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from oracle import EMBEDDINGS, PENGUINS, WINE, correlated, save

import pca_cli


@pytest.mark.parametrize(
    "line, words",
    [
        ("", "name a command"),
        ("explain a.csv --nonsense", "--nonsense"),
        ("fit a.csv", "-o"),
        ("transform a.csv", "-k"),
        ("transform m.npz a.csv --scale", "--scale"),
        ("transform m.npz a.csv -k 2", "pca fit MODEL"),
        ("transform m.npz m.npz a.csv", "one model"),
        ("transform a.csv -k 2 --inverse", "model"),
        ("transform m.npz a.csv --outliers -o a.npy", "scores alone"),
        ("transform m.npz a.csv -o a.tsv --format csv", "contradicts"),
        ("transform m.npz a.csv --alpha 0.1", "--outliers"),
        ("transform a.csv --method cca --against 1 --outliers", "cca"),
        ("explain a.csv -k 0.9", "--variance 0.9"),
        ("explain a.csv -k 0", "from 1 up"),
        ("explain a.csv -k 2 --variance 0.5", "one of them"),
        ("explain a.csv --variance 95", "0.95"),
        ("explain a.csv --variance nan", "share"),
        ("explain a.csv --gamma 2", "--method kernel"),
        ("explain a.csv --method cca", "--against"),
        ("explain a.csv --stratify x0", "--sample"),
        ("explain a.csv --color x0", "--plot"),
        ("explain a.csv --plot a.bmp", ".png"),
        ("explain a.csv --memory lots", "500MB"),
        ("explain a.csv --jobs 0", "--jobs"),
        ("explain a.csv --top 2.5", "--top takes a whole number"),
        ("explain a.csv --variance most", "--variance takes a number"),
        (f"explain a.csv --sample {2**63}", "--sample"),
        ("explain a.csv --format yaml", "table, json, csv"),
        ("explain a.csv --show all", "loadings"),
        ("curse a.csv -k 2", "-k"),
        ("explain a.csv --encoding klingon", "unknown"),
        ("explain a.csv --delimiter ab", "one ASCII character"),
        ("curse --scale", "pca curse -"),
        ("curse a.csv --points 5", "--sample"),
        ("curse --dims 1,x", "--dims"),
    ],
)
def test_usage_errors(pca, line, words):
    pca(f"fit {save(correlated(9, 3), 'a.csv')} -o m.npz")
    pca.fails(line, words, status=2)


def test_version_and_quiet(pca):
    assert pca("--version").out == f"pca {pca_cli.__version__}\n"
    assert pca(f"explain {PENGUINS} -q").err == ""


@pytest.mark.parametrize("path, wrap", [(PENGUINS, bytes), (PENGUINS, gzip.compress), (EMBEDDINGS, bytes)])
def test_a_pipe_gives_what_the_file_gives(pca, path, wrap):
    done = pca.process("transform -k 2 --scale", wrap(Path(path).read_bytes()))
    assert done.stdout.decode() == pca(f"transform {path} -k 2 --scale").out
    assert done.stderr.startswith(b"note: read standard input")


def test_process_substitution(pca):
    script = f"{shlex.join(pca.command)} transform -k 1 <(head -50 {WINE}) <(head -1 {WINE}; tail -n +51 {WINE})"
    assert subprocess.run(["bash", "-c", script], capture_output=True).stdout.count(b"\n") == 179


@pytest.mark.parametrize("flags", [[], ["--format", "parquet"]])
def test_a_reader_that_leaves_gives_141_and_silence(pca, flags):
    command = [*pca.command, "transform", "-k", "3", save(correlated(30_000, 3), "a.parquet"), *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (141, b"")


def test_a_terminal_is_not_a_table_and_gets_no_parquet(pca):
    leader, follower = pty.openpty()
    assert subprocess.run([*pca.command, "explain"], stdin=follower).returncode == 2
    assert subprocess.run([*pca.command, "transform", WINE, "-k1", "--format=parquet"], stdout=follower).returncode == 2
    os.close(leader)
    os.close(follower)


@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_only_on_a_terminal_that_wants_it(pca, no_color):
    leader, follower = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run([*pca.command, "curse", "--dims", "1"], stdout=follower, env=environment, check=True)
    assert (b"\x1b[" in os.read(leader, 10_000)) == (not no_color)
    os.close(leader)
    os.close(follower)


@pytest.mark.parametrize(
    "line, unwanted",
    [
        ("--help", {"numpy", "pyarrow", "pandas"}),
        ("explain m.npz", {"pyarrow", "pandas", "scipy", "matplotlib"}),
        (f"transform m.npz {PENGUINS}", {"pandas", "scipy", "matplotlib", "distributed", "pydantic"}),
        (f"fit {PENGUINS} --variance 0.8 --skip 0 -o m.npz", {"pandas", "scipy", "pydantic", "numpy.random"}),
        (f"explain {EMBEDDINGS}", {"pandas", "scipy", "matplotlib", "plotly", "distributed"}),
    ],
    ids=range(5),
)
def test_heavy_libraries_are_imported_only_when_needed(pca, line, unwanted):
    pca(f"fit {PENGUINS} -o m.npz")
    done = subprocess.run([sys.executable, "-X", "importtime", *pca.command[1:], *line.split()], capture_output=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert done.returncode == 0
    assert "typer" in imported
    assert not imported & unwanted


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_report_that_cannot_be_written(pca):
    with open("/dev/full", "w") as full:
        done = subprocess.run([*pca.command, "explain", WINE, "-q"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (1, b"error: cannot write standard output: No space left on device.\n")


@pytest.mark.parametrize("line", [f"explain {WINE}", f"transform {WINE} -k 1", "curse"])
def test_a_closed_standard_output_is_an_error(pca, line):
    done = pca.process(f"{line} -q", preexec_fn=lambda: os.close(1))
    assert (done.returncode, done.stderr) == (1, b"error: cannot write standard output: it is closed.\n")


def test_the_shell_completes_a_choice(pca):
    asking = {"_PCA_COMPLETE": "complete_bash", "COMP_WORDS": "pca explain --method k", "COMP_CWORD": "3"}
    assert pca.process("", env=os.environ | asking).stdout.split() == [b"kernel"]


def test_a_huge_number_of_jobs(pca):
    assert pca.process(f"explain {WINE} --jobs {10**30}").returncode == 0


def test_a_notebooks_plotting_backend_is_ignored(pca, scratch):
    environment = {**os.environ, "MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    assert pca.process("curse --dims 1,2 --plot a.png", env=environment).returncode == 0
    assert (scratch / "a.png").exists()


@pytest.mark.parametrize("command", ["", "fit", "transform", "explain", "curse"])
def test_help_shows_no_python_types(pca, command):
    assert not re.search(r"<[a-z]", pca(f"{command} --help").out)
