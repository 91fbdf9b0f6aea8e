"""The Python interface: the command's own pipeline, on DataFrames."""

import logging
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pca_cli.core import model as core
from pca_cli.core.errors import PcaError, PcaWarning, UsageError, listed
from pca_cli.core.recipe import Recipe
from pca_cli.core.verdicts.explanation import Explanation
from pca_cli.pipeline.fit import fit_tables
from pca_cli.pipeline.job import Job, picking
from pca_cli.pipeline.run.runtime import Runtime
from pca_cli.pipeline.scoring import Scorer
from pca_cli.pipeline.settings import Judging, Resources, Writing
from pca_cli.pipeline.transform import score
from pca_cli.tables.models import load_model, save_model
from pca_cli.tables.reading import Reading

Data = pd.DataFrame | np.ndarray | str | os.PathLike[str]

_log = logging.getLogger("pca_cli")
_log.addHandler(logging.NullHandler())  # or a caution would be printed twice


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

    def transform(
        self, data: Data, *, outliers: bool = False, alpha: float | None = None, **options: Any
    ) -> pd.DataFrame:
        """The carried columns, then the scores. `options` are the reading flags, as keywords."""
        return self._apply(data, Writing(outliers=outliers, judging=Judging(alpha)), options)

    def inverse_transform(self, scores: Data, **options: Any) -> pd.DataFrame:
        """The carried columns, then the measurements rebuilt from the scores."""
        if isinstance(scores, np.ndarray):
            scores = _framed(scores, self._model.score_names())
        return self._apply(scores, Writing(inverse=True), options)

    def save(self, path: str | os.PathLike[str]) -> None:
        save_model(self._model, os.fspath(path))

    def _apply(self, data: Data, writing: Writing, options: dict[str, Any]) -> pd.DataFrame:
        writing.check_recipe(self._model.recipe)
        if isinstance(data, np.ndarray) and not options.get("transpose"):
            data = _framed(data, self._model.coding.numbers)
        table, reading, recipe = _arguments(data, options)
        if unknown := recipe.given - picking(self._model, reading) - {"missing"}:
            raise TypeError(f"not a reading option: {', '.join(sorted(unknown))}")
        job = Job.of([table], reading, recipe, self._model)
        # A frame's own columns are carried as they are, and never pass through Arrow.
        own = isinstance(table, pd.DataFrame) and not reading.transpose and reading.annotate is None
        scorer, batches = Scorer.of(job.model or self._model, replace(writing, scores_only=own)), list[Any]()
        with _runtime() as runtime:
            dataset = scorer.open(job, runtime)
            replace(scorer, writing=writing).schema(dataset)  # refuses a clash of names
            schema = scorer.schema(dataset)
            audit, _ = score(scorer, dataset, lambda result: result.batch(schema), batches.append, runtime)
            runtime.heed(audit.description(dataset), audit.review(dataset))
        made = pa.Table.from_batches(batches, schema).to_pandas()
        if not own:
            return made
        return pd.concat([table.iloc[:, list(dataset.parts[0].roles.carried)], made.set_axis(table.index)], axis=1)


def fit(data: Data, **options: Any) -> Model:
    """Fit on a DataFrame, an array, or the path of a table or folder.

    `options` are the fit and reading flags as keywords: `components=2, scale=True, exclude=["year"]`.
    """
    table, reading, recipe = _arguments(data, options)
    with _runtime() as runtime:
        model, dataset = fit_tables(Job.of([table], reading, recipe), runtime)
        if flags := [name for name, reason in dataset.selection.reasons if reason == "booleans"]:
            runtime.caution(
                f"booleans are carried, not measured: {listed(flags)}; to measure them, use include={flags!r}"
            )
        runtime.caution(*Explanation(model).cautions())
        runtime.note(*Explanation(model).notes())
    return Model(model)


def load(path: str | os.PathLike[str]) -> Model:
    return Model(load_model(os.fspath(path)))


def _arguments(data: Any, options: dict[str, Any]) -> tuple[Any, Reading, Recipe]:
    reading = {field.name: options.pop(field.name) for field in fields(Reading) if field.name in options}
    na = reading.pop("na", ())
    reading["na"] = tuple(map(str, [na] if np.isscalar(na) else na))
    if unknown := options.keys() - ({field.name for field in fields(Recipe)} - {"given"}):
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
    with Runtime(Resources()) as runtime:
        yield runtime
    for note in runtime.notes:
        _log.info(note)
    for caution in runtime.cautions:
        _log.warning(caution)
        warnings.warn(caution, PcaWarning, stacklevel=4)
