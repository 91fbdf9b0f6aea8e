"""Timing whole processes. This one stays small, because a child's peak memory starts from its parent's."""

import compileall
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
FOLDER = Path(os.environ.get("PCA_BENCHMARK_DATA", Path(tempfile.gettempdir()) / "pca-benchmarks"))
PCA = str(Path(sys.executable).with_name("pca"))


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    output: str


def prepare():
    FOLDER.mkdir(parents=True, exist_ok=True)
    compileall.compile_dir(Path(importlib.util.find_spec("pca_cli").origin).parent, quiet=1)


def data(name):
    """The path of an input, which is made on first use."""
    if not (FOLDER / name).exists():
        subprocess.run([sys.executable, HERE / "data.py", FOLDER / name], check=True)
    return str(FOLDER / name)


def timed(command, feed=None):
    """Run `command`, with the output of the shell command `feed` as its input."""
    began = time.perf_counter()
    feeder = feed and subprocess.Popen(feed, shell=True, stdout=subprocess.PIPE)
    process = subprocess.Popen(command, stdin=feeder.stdout if feeder else subprocess.DEVNULL, stdout=subprocess.PIPE)
    output = process.stdout.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    if feeder:
        feeder.stdout.close()
        feeder.wait()
    if status:
        raise RuntimeError(f"failed: {' '.join(map(str, command))}")
    return Run(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6, output)


def median(runs):
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*("---" for _ in cells))
