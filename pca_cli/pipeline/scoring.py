"""What `transform` makes of a block: scores, outlier verdicts, or rebuilt measurements."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from pca_cli.core.coding import Coding
from pca_cli.core.errors import PcaError, listed
from pca_cli.core.model import Model
from pca_cli.core.verdicts.outliers import ALPHA, Distances, Limits
from pca_cli.pipeline.data.binding import Opened, bound
from pca_cli.pipeline.data.dataset import Dataset
from pca_cli.pipeline.data.opening import open_job, open_tables
from pca_cli.pipeline.job import Job
from pca_cli.pipeline.run.runtime import Runtime
from pca_cli.pipeline.settings import Writing
from pca_cli.tables import arrays
from pca_cli.tables.block import Block
from pca_cli.tables.roles.selection import Selection
from pca_cli.tables.table import Table
from pca_cli.tables.write.encoder import Result

VERDICTS = pa.schema({"t2": pa.float64(), "q": pa.float64(), "outlier": pa.bool_(), "outlier_column": pa.string()})


@dataclass(frozen=True, eq=False)
class Scorer:
    model: Model
    writing: Writing
    limits: Limits | None

    @classmethod
    def of(cls, model: Model, writing: Writing, new: bool = True) -> Self:
        """For `new` rows, or for those that the model was just fitted on."""
        model = replace(model, moments=None)  # they would only travel
        return cls(model, writing, Limits.of(model, writing.judging.alpha or ALPHA, new) if writing.judges else None)

    def open(self, job: Job, runtime: Runtime, live: bool = False) -> Dataset:
        """The tables as what this scorer takes: the model's measurements, or its scores."""
        model, carry = self.model, not self.writing.scores_only
        if not self.writing.inverse:
            selects = model.method.selects and not self.writing.judges
            recipe = replace(job.recipe, weights=None, log=job.recipe.log and not selects)
            job = replace(job, recipe=recipe, model=model, selected_only=selects)
            return replace(bound(open_job(job, runtime, scoring=True, live=live)), carry=carry, draft=selects)
        names = model.score_names(self.writing.prefix)
        cells = max(1, runtime.context.block_cells * len(names) // len(model.columns))  # few columns turn into many
        context = replace(runtime.context, block_cells=cells, expected=frozenset(names), keep_empty_rows=True)
        recipe = replace(job.recipe, normalize=None, log=False, missing="drop", weights=None)
        job = replace(job, recipe=replace(recipe, log=job.recipe.log) if model.method.selects else recipe)
        tables = open_tables(job, replace(context, live=live), runtime, scoring=True)
        if model.recipe.normalize:
            runtime.note("--normalize cannot be undone, so the rows come back normalised")
        selection = Selection(self._score_columns(tables[0]), dropped=model.columns if model.method.selects else ())
        data = bound(Opened(job, tables, selection, Coding(()), scoring=True))
        return replace(data, carry=carry, codes=model.recipe.bins)

    def schema(self, data: Dataset, lists: bool = False, matrix_only: bool = False) -> pa.Schema:
        """For a format that has `lists`, or has room for the `matrix_only`."""
        model, writing = self.model, self.writing
        names, vector = model.score_names(writing.prefix), writing.vector
        if writing.inverse:
            names, stem = list(model.columns[: model.coding.kept]), model.columns[0].removesuffix("[0]")
            vector = stem if lists and names and names == [f"{stem}[{i}]" for i in range(len(names))] else None
        single = data.singles.all() and (matrix_only or vector is not None)
        kind = pa.float32() if single else pa.float64()
        kind = kind if model.bins is None or writing.inverse else pa.from_numpy_dtype(model.bins.dtype)
        made = [(name, kind) for name in names] if vector is None or matrix_only else [(vector, pa.list_(kind))]
        carried = pa.schema([] if writing.scores_only else data.schema)
        levels = [(category.name, pa.string()) for category in model.coding.categories if writing.inverse]
        fields = pa.schema([*made, *levels, *(VERDICTS if writing.outliers else ())])
        if clashes := sorted(set(carried.names) & set(fields.names)):
            renamable = not writing.inverse and clashes[0] not in VERDICTS.names
            raise PcaError(
                f"{data.name} already has {listed(clashes)}, which the output would repeat.",
                "Rename the scores with --prefix or --vector. " * renamable
                + "To leave the carried columns out, use --scores-only.",
            )
        return pa.schema([*carried, *fields])

    @property
    def takes_sparse(self) -> bool:
        return self.limits is None and self.model.kernel is None and self.model.selected is None

    def __call__(self, block: Block, data: Dataset) -> tuple[Result, np.ndarray]:
        """What to write, and how many rows were judged and found outside the limits."""
        model, carried = self.model, [] if self.writing.scores_only else block.carried
        if self.writing.inverse:
            return self._rebuilt(block, carried), np.zeros(2, int)
        valid: Any = None if model.recipe.fills or block.gaps is None else ~block.gaps.any(axis=1)
        if model.selected is None:
            projections = model.projections(block.values)
            result = Result(carried, model.scores(projections), valid)
        else:
            raw = block.values if block.raw is None else block.raw
            chosen = raw if data.selection.dropped else raw[:, model.selected]
            result = Result(carried, chosen.astype(np.float64), holed=True)
        if self.limits is None:
            return result, np.zeros(2, int)
        standardised = model.preparation.standardise(block.values)
        projections = projections if model.selected is None else model.project(standardised)
        distances = Distances.of(model, standardised, projections, data.rounding)
        culprits = self.limits.culprits(projections, distances)
        judged: Any = np.ones(len(culprits), bool) if block.gaps is None else ~block.gaps.all(axis=1)
        judged = judged if valid is None else valid
        flagged = (culprits >= 0) & judged
        if self.writing.outliers:
            columns = [arrays.from_numpy(values, valid) for values in (distances.t2, distances.q, flagged)]
            names = self._names.take(arrays.from_numpy(np.abs(culprits) * flagged, flagged))
            result = replace(result, after=[*columns, names])
        return result, np.array([judged.sum(), flagged.sum()])

    def _rebuilt(self, block: Block, carried: Sequence[pa.Array]) -> Result:
        """A category comes back as its likeliest level."""
        scores, coding = block.values if block.raw is None else block.raw, self.model.coding
        codes = block.usable is not None and self.model.bins is not None
        rows = self.model.reconstruct(np.nan_to_num(scores) if codes else scores)
        levels = [
            arrays.strings(category.levels).take(arrays.from_numpy(rows[:, span].argmax(axis=1), block.usable))
            for category, span in zip(coding.categories, coding.spans, strict=True)
        ]
        return Result(carried, rows[:, : coding.kept], block.usable, levels)

    @cached_property
    def _names(self) -> pa.Array:
        return arrays.strings(self.model.columns)

    def _score_columns(self, table: Table) -> list[str]:
        """The scores by name, or else as the table's only columns or its only vector of their length."""
        names, vector = self.model.score_names(self.writing.prefix), self.writing.vector
        if vector is None and table.headerless and len(table.columns) == len(names):
            return list(table.columns)
        if vector is None and names[0] not in table.columns:
            vectors = [table.columns[j] for j, length in table.profile().lengths.items() if length == len(names)]
            vector = vectors[0] if len(vectors) == 1 else None
        return names if vector is None else [f"{vector}[{i}]" for i in range(len(names))]
