"""How a run may use the machine, and what `transform` writes."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pca_cli.core.errors import UsageError
from pca_cli.core.methods import method_of
from pca_cli.core.recipe import Recipe
from pca_cli.tables.formats import WRITTEN

MB = 10**6
ALLOWANCE = 150 * MB  # of the 350 MB on top of --memory, what the interpreter and libraries leave over
MOST_THREADS = 256


@dataclass(frozen=True)
class Machine:
    """What this process may use, within any container."""

    cores: int
    memory: float

    @classmethod
    def here(cls, root: str = "/") -> "Machine":
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else math.inf
        for group in _control_groups(Path(root)):
            memory = min([memory, *_numbers(group, "memory.max", "memory.limit_in_bytes")])
            if len(quota := _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")) == 2:
                cores = min(cores, math.ceil(quota[0] / quota[1]))
        return cls(cores, memory)


@dataclass(frozen=True)
class Resources:
    jobs: int | None = None
    budget: int | None = None
    cluster: str | None = None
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


@dataclass(frozen=True)
class Judging:
    """Each field is the flag of the same name."""

    alpha: float | None = None
    max_outliers: float | None = None

    def __post_init__(self) -> None:
        if self.alpha is not None and not 0 < self.alpha < 1:
            raise UsageError(f"--alpha is a share between 0 and 1, such as 0.01, not {self.alpha:g}.")
        if self.max_outliers is not None and not 0 <= self.max_outliers <= 1:
            raise UsageError(f"--max-outliers is a share from 0 to 1, such as 0.05, not {self.max_outliers:g}.")

    def check_recipe(self, recipe: Recipe) -> None:
        if self.max_outliers is not None and not method_of(recipe).has_limits:
            raise UsageError(f"--max-outliers has no meaning with --method {recipe.method}.")


@dataclass(frozen=True)
class Writing:
    """Each field is the flag of the same name."""

    output: str | None = None
    output_dir: str | None = None
    format: str | None = None
    precision: int | None = None
    scores_only: bool = False
    keep: bool = False
    prefix: str | None = None
    vector: str | None = None
    inverse: bool = False
    outliers: bool = False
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
        if self.format not in (None, *WRITTEN):
            raise UsageError(f"--format must be one of {', '.join(WRITTEN)}.")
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


def size_text(size: float) -> str:
    return f"{size / MB / 1000:.3g}GB" if size >= 999.5 * MB else f"{size / MB:.3g}MB"


def _control_groups(root: Path) -> Iterator[Path]:
    """This process's, and all above them, in either version of Linux's hierarchy."""
    with suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or {"cpu", "memory"} & set(controllers.split(",")):
                below = Path(path.lstrip("/"))
                yield from (root / "sys/fs/cgroup" / controllers / each for each in (below, *below.parents))


def _numbers(group: Path, *files: str) -> list[int]:
    """No limit is written as max or -1."""
    words = (word for name in files if os.access(group / name, os.R_OK) for word in (group / name).read_text().split())
    return [int(word) for word in words if word.isdecimal()]
