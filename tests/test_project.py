"""The docs match the product, and the imports run one way."""

import ast
import os
import re
import subprocess
import sys

import pytest
import typer.main
from oracle import ROOT

from pca_cli.cli.main import app
from pca_cli.core.archive import ARRAYS

PAGES = {path.name: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}
COMMANDS = typer.main.get_command(app).commands


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.M | re.S)


def shell(script):
    prelude = f'set -euo pipefail; pca() {{ "{sys.executable}" -m pca_cli "$@"; }}\n'
    done = subprocess.run(
        ["bash", "-c", prelude + script], capture_output=True, stdin=subprocess.DEVNULL, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(autouse=True)
def samples():
    os.symlink(ROOT / "sample_data", "sample_data")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh") or blocks(page, "python")])
def test_examples_run(page):
    """Blocks marked `sh` and `python`. Those that install or start servers are marked `bash`."""
    shell("".join(blocks(page, "sh")))
    for program in blocks(page, "python"):
        exec(program, {})


def test_the_readme_shows_real_output():
    (block,) = blocks("README.md", "console")
    command, _, shown = block.partition("\n")
    assert shell(command.removeprefix("$ ")) == shown


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_documented(name):
    documented = set(re.findall(r"`(--?[a-z-]+)", PAGES["commands.md"] + PAGES["input.md"] + PAGES["pictures.md"]))
    options = {flag for parameter in COMMANDS[name].params for flag in parameter.opts + parameter.secondary_opts}
    assert options - documented == {"paths"}


def test_every_array_of_the_model_is_documented():
    assert [name for name in ARRAYS if f"`{name}`" not in PAGES["model-format.md"]] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_help_opens_with_examples(pca, name):
    opening = pca(f"{name} --help").out.partition("Arguments")[0]
    assert opening.count(f"pca {name}") > 3


@pytest.mark.parametrize(
    "package, allowed",
    [("core", set()), ("tables", {"core"}), ("report", {"core"}), ("pipeline", {"core", "tables"})],
)
def test_imports_run_one_way(package, allowed):
    assert {module.split(".")[1] for module in imported_by(package)} == {package, *allowed}


@pytest.mark.parametrize("package, below", [("run", set()), ("data", {"run"}), ("passes", {"run", "data"})])
def test_the_pipeline_runs_forward(package, below):
    used = {module.split(".")[2] for module in imported_by(f"pipeline/{package}") if ".pipeline." in module}
    assert used - {"settings", "job", "plan"} == {package, *below}


def imported_by(package):
    trees = (ast.parse(path.read_bytes()) for path in (ROOT / "pca_cli" / package).rglob("*.py"))
    nodes = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
    return {node.module for node in nodes if node.module.startswith("pca_cli.")}
