"""What `transform` makes of a block: scores, outlier verdicts, or rebuilt measurements."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from pca_cli.core.errors import PcaError, listed
from pca_cli.core.model import Model
from pca_cli.core.outliers import Limits
from pca_cli.core.recipe import Recipe
from pca_cli.pipeline.dataset import Dataset
from pca_cli.pipeline.opening import Request, open_tables
from pca_cli.pipeline.runtime import Runtime
from pca_cli.pipeline.settings import Writing
from pca_cli.tables import arrays, typed
from pca_cli.tables.encode import Result
from pca_cli.tables.reading import Reading
from pca_cli.tables.table import Block, Table

VERDICTS = pa.schema({"t2": pa.float64(), "q": pa.float64(), "outlier": pa.bool_(), "outlier_column": pa.string()})


@dataclass(frozen=True)
class Scorer:
    """`new_rows` unless these are the rows that the model was just fitted on."""

    model: Model
    writing: Writing
    new_rows: bool = True

    def open(self, inputs: Sequence[object], reading: Reading, given: Recipe, runtime: Runtime) -> Dataset:
        """The inputs as what this scorer takes: the model's measurements, or its scores."""
        request = replace(Request.beside(self.model, reading, given), carry=not self.writing.scores_only)
        if self.writing.inverse:
            recipe = replace(request.recipe, normalize=None, log=False, missing="drop")
            names = self.model.score_names(self.writing.prefix)
            request = replace(request, reading=replace(reading, keep_empty_rows=True), recipe=recipe, columns=names)
        tables = open_tables(inputs, request, runtime)
        if self.writing.inverse:
            request = replace(request, columns=self._score_columns(tables[0]), codes=self.model.recipe.bins)
            if self.model.recipe.normalize:
                runtime.note("--normalize cannot be undone, so the rows come back normalised")
        return Dataset(tables, request, runtime)

    def schema(self, data: Dataset) -> pa.Schema:
        model, writing = self.model, self.writing
        kind = pa.float64()
        if model.bins is not None and not writing.inverse:
            kind = pa.from_numpy_dtype(model.bins.dtype)
        if writing.inverse:
            made = [(name, kind) for name in model.columns]
        elif writing.vector is None:
            made = [(name, kind) for name in model.score_names(writing.prefix)]
        else:
            types = {part.table.type_of(i) for part in data.parts for i in part.roles.measured.tolist()}
            single = {getattr(each, "value_type", each) for each in types} <= {pa.float32(), pa.float16()}
            made = [(writing.vector, pa.list_(pa.float32() if single and model.bins is None else kind))]
        carried = pa.schema([] if writing.scores_only else data.schema)
        fields = pa.schema([*made, *(VERDICTS if writing.outliers else ())])
        if clashes := sorted(set(carried.names) & set(fields.names)):
            rename = (
                ""
                if writing.inverse or clashes[0] in VERDICTS.names
                else "Rename the scores with --prefix or --vector. "
            )
            raise PcaError(
                f"{data.name} already has {listed(clashes)}, which the output would repeat.",
                f"{rename}To leave the carried columns out, use --scores-only.",
            )
        return pa.schema([*carried, *fields])

    def __call__(self, block: Block) -> Result:
        model, carried = self.model, [] if self.writing.scores_only else block.carried
        if self.writing.inverse:
            return Result(
                carried, model.reconstruct(np.nan_to_num(block.values) if block.gaps else block.values), block.usable
            )
        valid = None if model.recipe.missing == "mean" else block.usable
        standardised = model.standardise(block.values, block.gaps)
        projections = model.project(standardised)
        verdicts = self._verdicts(standardised, projections, valid) if self.writing.outliers else []
        return Result(carried, model.scores(projections), valid, verdicts)

    @cached_property
    def _limits(self) -> Limits:
        return Limits.of(self.model, self.writing.alpha or 0.01, self.new_rows)

    @cached_property
    def _column_names(self) -> pa.Array:
        return arrays.strings(self.model.columns)

    def _verdicts(self, standardised: np.ndarray, projections: np.ndarray, valid: np.ndarray | None) -> list[pa.Array]:
        verdicts = self._limits.judge(standardised, projections)
        flagged = verdicts.culprit >= 0
        culprits = arrays.from_numpy(np.maximum(verdicts.culprit, 0), flagged if valid is None else flagged & valid)
        columns = [arrays.from_numpy(values, valid) for values in (verdicts.t2, verdicts.q, flagged)]
        return [*columns, self._column_names.take(culprits)]

    def _score_columns(self, table: Table) -> list[str]:
        """The scores by name, or the items of --vector or of the table's only vector column."""
        names, vector = self.model.score_names(self.writing.prefix), self.writing.vector
        if vector is None and names[0] not in table.columns:
            vectors = [name for i, name in enumerate(table.columns) if typed.is_vector(table.type_of(i))]
            vector = vectors[0] if len(vectors) == 1 else None
        return names if vector is None else [f"{vector}[{i}]" for i in range(len(names))]
