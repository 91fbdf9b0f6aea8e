import json
import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass

os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # idle BLAS threads would spin on the other tests' cores

import pytest
from oracle import parse

from pca_cli.cli.main import run

SWITCHES = ("--parse-numbers", "--header", "--no-header")
COMMAND = [sys.executable, "-m", "pca_cli"]


@dataclass
class Outcome:
    status: int
    out: str
    err: str


class Pca:
    """The command, run in this process. A command line is split as a shell would."""

    command = COMMAND

    def __init__(self, capture):
        self.capture, self.memory = capture, []

    def run(self, line):
        command, *rest = shlex.split(line) or [None]
        status = run([command, *self.memory, *rest] if command else [])
        return Outcome(status, *self.capture.readouterr())

    def __call__(self, line):
        outcome = self.run(line)
        assert outcome.status == 0, outcome.err
        return outcome

    def json(self, line):
        return json.loads(self(f"{line} --format json").out)

    def frame(self, line, **reading):
        return parse(self(line).out, **reading)

    def fails(self, line, *words, status=1):
        """The command stops with a short error that has all these words."""
        outcome = self.run(line)
        assert outcome.status == status, outcome
        assert outcome.err.startswith("error: ")
        assert len(outcome.err.splitlines()) <= 2
        for word in words:
            assert word in outcome.err
        return outcome

    def advised(self, line, flag):
        """The report once the advice that begins with `flag`, in the error or a caution, has been pasted."""
        advice = re.search(
            rf"(?<!\S){flag}(?:[ =](?:'[^']*'|[^\s;,]+(?:,\S+)*))?" if flag not in SWITCHES else flag,
            self.run(line).err,
        )
        assert advice
        return self.json(f"{line} {advice[0]}")

    def process(self, line, stdin=b"", **more):
        """As a real process, for pipes, signals and start-up."""
        return subprocess.run([*COMMAND, *shlex.split(line)], input=stdin, capture_output=True, timeout=120, **more)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def pca(capfd):
    return Pca(capfd)


@pytest.fixture
def block_cells(pca):
    """Call it to set how many cells the command reads at a time, which a small --memory does."""

    def use(cells):
        pca.memory = ["--memory", f"{max(0.128 * cells, 1):.3f}KB"] if cells < 400_000 else []

    return use


@pytest.fixture(params=[pytest.param(400_000, id="one block"), pytest.param(7, id="tiny blocks")])
def any_blocks(request, block_cells):
    block_cells(request.param)
