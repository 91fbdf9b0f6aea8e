"""The Python interface: the command's own pipeline, on tables in memory."""

import json
import logging
import os
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from pca_cli.arguments import by_name, is_from, table_of
from pca_cli.core import model as core
from pca_cli.core.errors import CellError, PcaError, PcaWarning, UsageError, listed, quoted
from pca_cli.core.verdicts.explanation import Explanation
from pca_cli.core.verdicts.outliers import ALPHA
from pca_cli.keywords import FitKeywords, Path, ReadingKeywords, ScoringKeywords, sorted_out, spelled_out
from pca_cli.pipeline.fit import fit_tables
from pca_cli.pipeline.job import Job, picking
from pca_cli.pipeline.run.runtime import Runtime
from pca_cli.pipeline.scoring import Scorer
from pca_cli.pipeline.settings import Judging, Resources, Writing
from pca_cli.pipeline.transform import score
from pca_cli.tables.models import load_model, save_model

if TYPE_CHECKING:
    import pandas as pd

Data = Any  # a pandas, polars or Arrow table, a NumPy or SciPy matrix, or a path

PIECE_CELLS = 1 << 18

_log = logging.getLogger("pca_cli")
_log.addHandler(logging.NullHandler())  # or a caution would be printed twice


class Model:
    """A fitted reduction, as `fit` and `load` return it."""

    def __init__(self, model: core.Model, cautions: Sequence[str] = ()) -> None:
        self._model, self._cautions = model, cautions

    def __repr__(self) -> str:
        model, retained = self._model, Explanation(self._model).retained
        shape = f"{len(model.columns)} columns to {len(model.components)}"
        return f"<{model.recipe.method} model: {shape}, {retained:.1%} retained>"

    def _repr_html_(self) -> str:
        from pca_cli.report import explanation, terminal

        explained = Explanation(self._model)
        return terminal.for_notebook(explanation.overview(explained), self._all_cautions(explained))

    @property
    def variance(self) -> "pd.DataFrame":
        """The variance table, with a row for each component, kept or not."""
        import pandas as pd

        return pd.DataFrame(Explanation(self._model).spectrum).set_index("component")

    @property
    def loadings(self) -> "pd.DataFrame":
        """A row for each measurement and a column for each score."""
        import pandas as pd

        explanation = Explanation(self._model)
        if explanation.loadings is None:
            raise UsageError("kernel components have no loadings on the columns.")
        return pd.DataFrame(explanation.loadings.T, index=self._model.columns, columns=explanation.names)

    def explain(self, alpha: float = ALPHA) -> dict[str, Any]:
        """The figures of the JSON report."""
        from pca_cli.report.data import explanation_json

        explained = Explanation(self._model, Judging(alpha).alpha or alpha)
        return json.loads("".join(explanation_json(explained, self._all_cautions(explained))))

    def project(self, array: ArrayLike) -> np.ndarray:
        """The scores (k,) of one row, or (n, k) of many, with the columns in the order of the fit or by name.

        A row with gaps gets NaN, unless the model fills them.
        """
        model = self._model
        if isinstance(array, np.ma.MaskedArray):
            array = np.ma.filled(array.astype(np.float64), np.nan)
        if not isinstance(array, np.ndarray | list | tuple):
            array = by_name(array, model.coding.numbers)
        rows: Any = array if hasattr(array, "tocsr") else np.asarray(array)
        width = len(model.coding.numbers)
        if model.coding.categories:
            raise UsageError("this model measures categories, which an array cannot hold.", "Use transform.")
        if rows.ndim not in (1, 2) or rows.shape[-1] != width or rows.dtype.kind not in "biuf":
            raise PcaError(f"the array holds {rows.dtype} in the shape {rows.shape}, not numbers in (rows, {width}).")
        if not isinstance(rows, np.ndarray):
            return np.asarray(self.transform(rows)[model.score_names()])
        if rows.ndim == 1:
            return self._projected(rows[None])[0]
        step = max(len(rows), 1) if model.is_affine and rows.dtype == np.float64 else PIECE_CELLS // width + 1
        parts = [self._projected(rows[at : at + step], at) for at in range(0, max(len(rows), 1), step)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    @spelled_out
    def transform(
        self, data: Data, *, outliers: bool = False, alpha: float | None = None, **options: Unpack[ScoringKeywords]
    ) -> Any:
        """The carried columns, then the scores: a polars or Arrow table for one of those, else a pandas one."""
        whole = getattr(data, "shape", ())[1:] == (self._model.unnamed_width,)  # with the columns that were carried
        writing = Writing(outliers=outliers, judging=Judging(alpha))
        return self._apply(data, None if whole else self._model.coding.numbers, writing, options)

    @spelled_out
    def inverse_transform(self, scores: Data, **options: Unpack[ReadingKeywords]) -> Any:
        """The carried columns, then the measurements rebuilt from the scores."""
        return self._apply(scores, self._model.score_names(), Writing(inverse=True), options)

    def save(self, path: Path) -> None:
        save_model(self._model, os.fspath(path))

    def _all_cautions(self, explained: Explanation) -> list[str]:
        return list(dict.fromkeys([*self._cautions, *explained.cautions()]))

    def _projected(self, rows: np.ndarray, first: int = 0) -> np.ndarray:
        try:
            return self._model.transform(rows)
        except CellError as error:
            place = f"the array, row {first + error.row + 1}, column {quoted(self._model.coding.numbers[error.column])}"
            raise PcaError(f"{place}: {error.message}", error.hint) from None

    def _apply(self, data: Data, names: Sequence[str] | None, writing: Writing, options: Mapping[str, Any]) -> Any:
        writing.check_recipe(self._model.recipe)
        reading, recipe = sorted_out(options)
        table = table_of(data, reading, names)
        if unknown := recipe.given - picking(self._model, reading) - {"missing"}:
            raise TypeError(f"not an option for this model and table: {', '.join(sorted(unknown))}")
        job = Job.of([table], reading, recipe, self._model)
        # A frame's own columns are carried as they are, and never pass through Arrow.
        own = is_from("pandas", table) and not reading.transpose and reading.annotate is None
        scorer, batches = Scorer.of(job.model or self._model, replace(writing, scores_only=own)), list[Any]()
        with _runtime(depth=3) as runtime:
            dataset = scorer.open(job, runtime)
            replace(scorer, writing=writing).schema(dataset)  # refuses a clash of names
            schema = scorer.schema(dataset)
            audit, _ = score(scorer, dataset, lambda result: result.batch(schema), batches.append, runtime)
            runtime.heed(audit.description(dataset), audit.review(dataset))
        made = pa.Table.from_batches(batches, schema)
        if isinstance(table, pa.Table):
            return sys.modules["polars"].from_arrow(made) if is_from("polars", data) else made
        if not own:
            return made.to_pandas()
        carried = table.iloc[:, list(dataset.parts[0].roles.carried)]
        return sys.modules["pandas"].concat([carried, made.to_pandas().set_axis(table.index)], axis=1)


@spelled_out
def fit(data: Data, **options: Unpack[FitKeywords]) -> Model:
    """Fit on a pandas, polars or Arrow table, a NumPy or SciPy matrix, or the path of a table or folder.

    The keywords are the long flags of `pca fit`.
    """
    reading, recipe = sorted_out(options)
    with _runtime(depth=2) as runtime:
        model, dataset = fit_tables(Job.of([table_of(data, reading)], reading, recipe), runtime)
        runtime.caution(*Explanation(model).cautions())
        runtime.note(*Explanation(model).notes())
        fitted = Model(model, list(runtime.cautions))
        if flags := [name for name, reason in dataset.selection.reasons if reason == "booleans"]:
            runtime.caution(
                f"booleans are carried, not measured: {listed(flags)}; to measure them, use include={flags!r}"
            )
    return fitted


def load(path: Path) -> Model:
    return Model(load_model(os.fspath(path)))


@contextmanager
def _runtime(depth: int) -> Iterator[Runtime]:
    """A warning names the user's line, which is `depth` calls above the one that asks for this."""
    with Runtime(Resources()) as runtime:
        yield runtime
    for note in runtime.notes:
        _log.info(note)
    for caution in runtime.cautions:
        _log.warning(caution)
        warnings.warn(caution, PcaWarning, stacklevel=depth + 3)
