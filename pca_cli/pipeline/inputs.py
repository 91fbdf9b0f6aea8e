"""Sorting a command's inputs into models and tables."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from pca_cli.core import archive
from pca_cli.core.errors import UsageError
from pca_cli.core.model import Model
from pca_cli.core.recipe import SAMPLING, SELECTION, Recipe, flags
from pca_cli.tables.output import protect
from pca_cli.tables.paths import folder_tables, is_model
from pca_cli.tables.reading import Reading


@dataclass(frozen=True)
class Inputs:
    models: Sequence[str]
    tables: Sequence[str]  # files, folders and "-"

    @classmethod
    def of(cls, paths: Sequence[str] | None) -> Self:
        paths = paths or []
        return cls([path for path in paths if is_model(path)], [path for path in paths if not is_model(path)])

    def with_a_table(self) -> Self:
        """Standard input stands in if no table is named."""
        if not self.tables and (sys.stdin is None or sys.stdin.isatty()):
            raise UsageError("no table given.", "Name a file, or pipe one in. See --help.")
        if list(self.tables).count("-") > 1:
            raise UsageError("standard input is named twice.")
        return replace(self, tables=self.tables or ["-"])

    def protect(self, outputs: Sequence[str], reading: Reading) -> None:
        sheets = [] if reading.annotate is None else [reading.annotate]
        files = [file for table in self.tables if os.path.isdir(table) for file in folder_tables(table)[0]]
        protect([*self.tables, *files, *sheets], outputs)
        protect(self.models, [output for output in outputs if not is_model(output)])

    def model(self, recipe: Recipe, reading: Reading) -> Model | None:
        """The one model to apply, if there is one. It holds its own fit options."""
        if not self.models:
            recipe.check_method()
            return None
        if len(self.models) > 1:
            raise UsageError("only one model can be used at a time.", "Merge them with pca fit.")
        if refused := recipe.given - SAMPLING - (SELECTION if reading.transpose else set()):
            hint = "Cut a new one with: pca fit MODEL -k N -o NEW.npz" if refused <= {"components", "variance"} else ""
            raise UsageError(f"{flags(refused)} cannot be given beside a model, which holds its own fit options.", hint)
        return archive.read(self.models[0])
