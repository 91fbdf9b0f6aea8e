"""Sorting a command's inputs into models and tables."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from pca_cli.core.errors import UsageError
from pca_cli.core.recipe import Recipe
from pca_cli.pipeline.job import Job
from pca_cli.tables.formats import is_model
from pca_cli.tables.models import load_model
from pca_cli.tables.reading import Reading
from pca_cli.tables.source import listing
from pca_cli.tables.write.files import protect


@dataclass(frozen=True, eq=False)
class Inputs:
    models: Sequence[str]
    tables: Sequence[str]  # files, folders and "-"

    @classmethod
    def of(cls, paths: Sequence[str]) -> Self:
        return cls([path for path in paths if is_model(path)], [path for path in paths if not is_model(path)])

    def with_a_table(self) -> Self:
        """Standard input stands in if no table is named."""
        if not self.tables and (sys.stdin is None or sys.stdin.isatty()):
            raise UsageError("no table given.", "Name a file, or pipe one in. See --help.")
        if self.tables.count("-") > 1:
            raise UsageError("standard input is named twice.")
        return replace(self, tables=self.tables or ["-"])

    def protect(self, paths: Iterable[str | None], reading: Reading) -> None:
        """Refuse outputs that would replace an input. None is one that was not asked for."""
        outputs = [path for path in paths if path is not None]
        sheets = [] if reading.annotate is None else [reading.annotate]
        protect([*self.tables, *(file for table in self.tables for file in listing(table)[0]), *sheets], outputs)
        protect(self.models, [output for output in outputs if not is_model(output)])

    def job(self, reading: Reading, recipe: Recipe) -> Job:
        """With the one model to apply, if there is one."""
        if len(self.models) > 1:
            raise UsageError("only one model can be used at a time.", "Merge them with pca fit.")
        return Job.of(self.tables, reading, recipe, load_model(self.models[0]) if self.models else None)
