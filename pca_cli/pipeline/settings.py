"""How a run may use the machine, and what `transform` writes."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pca_cli.core.errors import UsageError
from pca_cli.core.recipe import Method
from pca_cli.tables.paths import is_pipe

OutputFormat = Literal["csv", "tsv", "parquet"]
MB = 10**6


@dataclass(frozen=True)
class Resources:
    jobs: int | None = None
    memory: int = 1000 * MB
    cluster: str | None = None

    @property
    def threads(self) -> int:
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return self.jobs or usable or 1

    def check_inputs(self, paths: Sequence[str]) -> None:
        if self.cluster is not None and any(map(is_pipe, paths)):
            raise UsageError("--cluster needs files that its workers can open, not pipes.")


@dataclass(frozen=True)
class Writing:
    """Each field is the flag of the same name."""

    output: str | None = None
    output_dir: str | None = None
    format: OutputFormat | None = None
    precision: int | None = None
    scores_only: bool = False
    prefix: str | None = None
    vector: str | None = None
    inverse: bool = False
    outliers: bool = False
    alpha: float | None = None

    def __post_init__(self) -> None:
        clashes = {
            "-o and --output-dir": self.output is not None and self.output_dir is not None,
            "--outliers and --inverse": self.outliers and self.inverse,
            "--prefix and --vector": self.prefix is not None and self.vector is not None,
        }
        for pair, clash in clashes.items():
            if clash:
                raise UsageError(f"{pair} do not go together.")
        if self.alpha is not None and not self.outliers:
            raise UsageError("--alpha needs --outliers.")
        if self.alpha is not None and not 0 < self.alpha < 1:
            raise UsageError(f"--alpha is a share between 0 and 1, such as 0.01, not {self.alpha:g}.")

    def check_method(self, method: Method) -> None:
        if self.outliers and method in ("cca", "kernel"):
            raise UsageError(f"--outliers has no meaning with --method {method}.")
        if self.inverse and method == "kernel":
            raise UsageError("kernel PCA has no inverse: its scores do not lie in the space of the columns.")


def size_text(size: float) -> str:
    return f"{size / MB / 1000:.3g}GB" if size >= 999.5 * MB else f"{size / MB:.3g}MB"
