"""The Python interface: the command's own pipeline, on DataFrames."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pca_cli.core import archive
from pca_cli.core import model as core
from pca_cli.core.diagnostics import Explanation
from pca_cli.core.errors import PcaError, UsageError
from pca_cli.core.recipe import SELECTION, Recipe
from pca_cli.pipeline.fit import fit_tables
from pca_cli.pipeline.runtime import Listener, Runtime
from pca_cli.pipeline.scoring import Scorer
from pca_cli.pipeline.settings import Resources, Writing
from pca_cli.tables.encode import ParquetEncoder
from pca_cli.tables.output import save_model
from pca_cli.tables.reading import Reading

Data = pd.DataFrame | np.ndarray | str | os.PathLike[str]


class Model:
    """A fitted reduction, as `fit` and `load` return it."""

    def __init__(self, model: core.Model) -> None:
        self._model = model

    def __repr__(self) -> str:
        model, retained = self._model, Explanation(self._model).retained
        shape = f"{len(model.columns)} columns to {len(model.components)}"
        return f"<{model.recipe.method} model: {shape}, {retained:.1%} retained>"

    @property
    def variance(self) -> pd.DataFrame:
        """The variance table, with a row for each component, kept or not."""
        return pd.DataFrame(Explanation(self._model).spectrum).set_index("component")

    @property
    def loadings(self) -> pd.DataFrame:
        """A row for each measurement and a column for each score."""
        explanation = Explanation(self._model)
        if explanation.loadings is None:
            raise UsageError("kernel components have no loadings on the columns.")
        return pd.DataFrame(explanation.loadings.T, index=self._model.columns, columns=explanation.names)

    def transform(self, data: Data, *, outliers: bool = False, **options: Any) -> pd.DataFrame:
        """The carried columns, then the scores. `options` are the reading flags, as keywords."""
        return self._apply(data, Writing(outliers=outliers), options)

    def inverse_transform(self, scores: Data, **options: Any) -> pd.DataFrame:
        """The carried columns, then the measurements rebuilt from the scores."""
        if isinstance(scores, np.ndarray):
            scores = _framed(scores, self._model.score_names())
        return self._apply(scores, Writing(inverse=True), options)

    def save(self, path: str | os.PathLike[str]) -> None:
        save_model(self._model, os.fspath(path))

    def _apply(self, data: Data, writing: Writing, options: dict[str, Any]) -> pd.DataFrame:
        writing.check_method(self._model.recipe.method)
        if isinstance(data, np.ndarray) and not options.get("transpose"):
            data = _framed(data, self._model.columns)
        table, reading, recipe = _arguments(data, options)
        if unknown := recipe.given - (SELECTION if reading.transpose else set()):
            raise TypeError(f"not a reading option: {', '.join(sorted(unknown))}")
        # A frame's own columns are carried as they are, and never pass through Arrow.
        own = isinstance(table, pd.DataFrame) and not reading.transpose and reading.annotate is None
        scorer = Scorer(self._model, replace(writing, scores_only=own))
        with _runtime() as runtime:
            dataset = scorer.open([table], reading, recipe, runtime)
            replace(scorer, writing=writing).schema(dataset)  # refuses a clash of names
            schema = scorer.schema(dataset)
            encoder = ParquetEncoder(schema, carried=0, vector=False)
            batches = list(runtime.map(lambda block: encoder.encode(scorer(block)), dataset.read()))
        made = pa.Table.from_batches(batches, schema).to_pandas()
        if not own:
            return made
        carried = table.loc[:, np.isin(dataset.parts[0].table.columns, dataset.schema.names)]
        return pd.concat([carried, made.set_axis(table.index)], axis=1)


def fit(data: Data, **options: Any) -> Model:
    """Fit on a DataFrame, an array, or the path of a table or folder.

    `options` are the fit and reading flags as keywords: `components=2, scale=True, exclude=["year"]`.
    """
    table, reading, recipe = _arguments(data, options)
    with _runtime() as runtime:
        return Model(fit_tables([table], recipe, reading, runtime))


def load(path: str | os.PathLike[str]) -> Model:
    return Model(archive.read(os.fspath(path)))


def _arguments(data: Any, options: dict[str, Any]) -> tuple[Any, Reading, Recipe]:
    reading = {field.name: options.pop(field.name) for field in fields(Reading) if field.name in options}
    na = reading.pop("na", ())
    reading["na"] = tuple(map(str, [na] if np.isscalar(na) else na))
    if unknown := options.keys() - {field.name for field in fields(Recipe)}:
        raise TypeError(f"unknown option {', '.join(sorted(unknown))}; the options are the long flags of pca fit")
    if isinstance(data, np.ndarray):
        data = _framed(data, [f"V{j + 1}" for j in range(data.shape[-1])])
    if isinstance(data, pd.DataFrame) and reading.get("transpose") and not isinstance(data.index, pd.RangeIndex):
        data = data.set_axis(data.index.to_flat_index().map(str)).reset_index(names="")  # it names the measurements
    table = data.iloc[: reading.get("rows")] if isinstance(data, pd.DataFrame) else os.fspath(data)
    return table, Reading(**reading), Recipe.of(**options)


def _framed(array: np.ndarray, columns: Sequence[str]) -> pd.DataFrame:
    if array.shape[1:] != (len(columns),):
        raise PcaError(f"the array has the shape {array.shape}, not (rows, {len(columns)}).")
    return pd.DataFrame(array, columns=list(columns), copy=False)


@contextmanager
def _runtime() -> Iterator[Runtime]:
    with Runtime(Resources(), Listener(note=logging.getLogger("pca_cli").info)).started() as runtime:
        yield runtime
