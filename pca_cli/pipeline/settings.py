"""The options of a run that are no part of a model: its resources, its verdicts, what it writes and what it draws."""

import re
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Annotated

from pca_cli.core.errors import UsageError, quoted
from pca_cli.core.flags import Flag
from pca_cli.core.methods import method_of
from pca_cli.core.recipe import Recipe
from pca_cli.pipeline.machine import Machine
from pca_cli.tables.formats import WRITTEN, shown, suffixes

MB = 10**6
ALLOWANCE = 150 * MB  # of the 350 MB on top of --memory, what the interpreter and libraries leave over
MOST_THREADS = 256

_run, _judge = partial(Flag, panel="Running"), partial(Flag, panel="Outliers")


def size_text(size: float) -> str:
    return f"{size / MB / 1000:.3g}GB" if size >= 999.5 * MB else f"{size / MB:.3g}MB"


def _size(text: str) -> int:
    size = re.fullmatch(r"(\d{1,15}\.?\d*|\.\d+) ?([kmgt])(i?)b?", text.strip().lower())
    limit = 0 if size is None else float(size[1]) * (1024 if size[3] else 1000) ** ("kmgt".index(size[2]) + 1)
    if not MB / 1000 <= limit < 1e30:
        raise UsageError(f"--memory takes a size such as 500MB or 4GB, not {quoted(text)}.")
    return int(limit)


@dataclass(frozen=True, eq=False)
class Resources:
    jobs: Annotated[int | None, _run("N", "Threads. Default: the usable cores.", least=1)] = None
    budget: Annotated[
        int | None, _run("SIZE", "For rows that must be revisited. Default 1GB.", "--memory", parse=_size)
    ] = None
    cluster: Annotated[str | None, _run("ADDRESS", "A Dask scheduler whose workers see the same paths.")] = None
    machine: Machine = field(default_factory=Machine.here)

    @property
    def threads(self) -> int:
        return min(self.jobs or self.machine.cores, MOST_THREADS)

    @cached_property
    def memory(self) -> int:
        """By default 1 GB, or in a small container two thirds of what the program itself leaves."""
        return self.budget or int(max(min(1000 * MB, (self.machine.memory - 350 * MB) * 2 / 3), 20 * MB))

    @property
    def block_cells(self) -> int:
        """Smaller blocks make the threads wait on each other for the interpreter, so only a tiny budget gets them."""
        return min(400_000, self.memory // 128)

    def fits(self, size: float) -> bool:
        return size <= min(self.memory + ALLOWANCE, self.machine.memory)


@dataclass(frozen=True, eq=False)
class Judging:
    alpha: Annotated[float | None, _judge("A", "The share of clean rows outside the limits. Default 0.01.")] = None
    max_outliers: Annotated[
        float | None, _judge("F", "Exit with status 3 if a table has a larger share outside the limits.")
    ] = None

    def __post_init__(self) -> None:
        if self.alpha is not None and not 0 < self.alpha < 1:
            raise UsageError(f"--alpha is a share between 0 and 1, such as 0.01, not {self.alpha:g}.")
        if self.max_outliers is not None and not 0 <= self.max_outliers <= 1:
            raise UsageError(f"--max-outliers is a share from 0 to 1, such as 0.05, not {self.max_outliers:g}.")

    def check_recipe(self, recipe: Recipe) -> None:
        if self.max_outliers is not None and not method_of(recipe).has_limits:
            raise UsageError(f"--max-outliers has no meaning with --method {recipe.method}.")


@dataclass(frozen=True, eq=False)
class Writing:
    output: Annotated[
        str | None, Flag("FILE", "Format and compression go by the suffix. Default: standard output.", "-o --output")
    ] = None
    output_dir: Annotated[str | None, Flag("DIR", "Write one file for each input, under its name.")] = None
    format: Annotated[str | None, Flag("NAME", f"Without a suffix: {', '.join(WRITTEN)}.", choices=WRITTEN)] = None
    precision: Annotated[int | None, Flag("N", "Significant digits in text. Default: all.", least=1)] = None
    scores_only: Annotated[bool, Flag("", "Leave out the carried columns.")] = False
    keep: Annotated[bool, Flag("", "Write the measurements too.")] = False
    prefix: Annotated[str | None, Flag("P", "Name the scores P1, P2, …")] = None
    vector: Annotated[str | None, Flag("NAME", "The scores as one column of lists.")] = None
    inverse: Annotated[bool, Flag("", "Read scores and rebuild the measurements.")] = False
    outliers: Annotated[bool, Flag("", "Add t2, q, outlier and outlier_column.")] = False
    judging: Judging = Judging()

    def __post_init__(self) -> None:
        clashes = {
            "-o and --output-dir": self.output is not None and self.output_dir is not None,
            "--outliers and --inverse": self.outliers and self.inverse,
            "--max-outliers and --inverse": self.judges and self.inverse,
            "--keep and --scores-only": self.keep and self.scores_only,
            "--prefix and --vector": self.prefix is not None and self.vector is not None,
        }
        for pair, clash in clashes.items():
            if clash:
                raise UsageError(f"{pair} do not go together.")
        if self.judging.alpha is not None and not self.judges:
            raise UsageError("--alpha needs --outliers or --max-outliers.")

    @property
    def judges(self) -> bool:
        return self.outliers or self.judging.max_outliers is not None

    def check_recipe(self, recipe: Recipe) -> None:
        self.judging.check_recipe(recipe)
        if self.outliers and not method_of(recipe).has_limits:
            raise UsageError(f"--outliers has no meaning with --method {recipe.method}.")
        if self.inverse and method_of(recipe).loadings is None:
            raise UsageError(
                f"--method {recipe.method} has no inverse: its scores lie outside the space of the columns."
            )
        if self.keep and method_of(recipe).selects and not (self.prefix or self.vector):
            raise UsageError("--keep would write the selected columns twice.", "Rename them with --prefix S")
        if self.inverse and recipe.unit:
            raise UsageError("--unit has no inverse: the scores have lost their length.")


def _picture(path: str) -> str:
    if suffixes(path) not in ((".png", ""), (".svg", ""), (".pdf", ""), (".html", "")):
        raise UsageError(f"--plot takes a name that ends in .png, .svg, .pdf or .html, not {shown(path)}.")
    return path


def _pair(text: str) -> tuple[int, int]:
    found = re.fullmatch(r" *([1-9][0-9]{0,8}) *, *([1-9][0-9]{0,8}) *", text)
    if found is None or found[1] == found[2]:
        raise UsageError(f"--axes takes two different numbers from 1 up, such as 1,3, not {quoted(text)}.")
    return int(found[1]), int(found[2])


Plot = Annotated[str | None, Flag("FILE", "Also draw it: .png, .svg, .pdf or .html.", parse=_picture)]
OF_ROWS = ("scores", "outliers")  # the values of --show that are pictures alone
_SHOWN = ("variance", "loadings", "columns", *OF_ROWS)


@dataclass(frozen=True, eq=False)
class Plotting:
    show: Annotated[str | None, Flag("WHAT", f"One table or panel alone: {', '.join(_SHOWN)}.", choices=_SHOWN)] = None
    plot: Plot = None
    axes: Annotated[tuple[int, int] | None, Flag("I,J", "The components to plot. Default 1,2.", parse=_pair)] = None
    color: Annotated[str | None, Flag("COL", "Colour the plotted scores by this column.")] = None
    shape: Annotated[str | None, Flag("COL", "Shape them by a second column.")] = None
    label: Annotated[str | None, Flag("COL", "Name them by this column.")] = None

    def __post_init__(self) -> None:
        for name in ("axes", "color", "shape", "label"):
            if getattr(self, name) is not None and not self.draws:
                raise UsageError(f"--{name} needs --plot FILE or --show scores.")

    @property
    def draws(self) -> bool:
        return self.plot is not None or self.show in OF_ROWS

    @property
    def needs_rows(self) -> bool:
        return self.show in OF_ROWS or (self.color, self.shape, self.label) != (None, None, None)

    @property
    def page(self) -> bool:
        return self.plot is not None and suffixes(self.plot)[0] == ".html"

    def check_recipe(self, recipe: Recipe) -> None:
        if self.show == "outliers" and not method_of(recipe).has_limits:
            raise UsageError(f"--show outliers needs outlier limits, and --method {recipe.method} has none.")
