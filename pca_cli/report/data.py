"""Reports for scripts: JSON and CSV, at full precision."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, astuple, fields
from typing import Any

import numpy as np

from pca_cli.core.diagnostics import Explanation
from pca_cli.core.geometry import Cube, Survival


def explanation_json(explanation: Explanation) -> str:
    model, evidence, names = explanation.model, explanation.evidence, explanation.names

    def by_score(values: np.ndarray | None) -> dict[str, Any]:
        return {} if values is None else dict(zip(names, values.tolist(), strict=True))

    optional = {
        "retained_on_input": evidence.retained,
        "canonical_correlations": None
        if model.canonical_correlations is None
        else model.canonical_correlations.tolist(),
        "gamma": model.kernel and model.kernel.gamma,
        "bins": model.recipe.bins,
        "lost_to_bins": explanation.lost_to_bins,
        "groups": {column: by_score(grouping.shares) for column, grouping in evidence.groups.items()} or None,
    }
    return _json(
        {
            "method": model.recipe.method,
            "rows": model.n_samples,
            "rows_skipped": model.provenance.rows_skipped,
            "columns": model.columns,
            "carried": model.provenance.carried,
            "components": model.k,
            "total_variance": model.total_variance,
            "retained": explanation.retained,
            "spectrum": [vars(component) for component in explanation.spectrum],
            "loadings": by_score(explanation.loadings),
            "correlations": by_score(explanation.correlations),
            "contributions": by_score(explanation.contributions),
            "column_retained": explanation.column_retained.tolist(),
            "rules": explanation.rules,
            **{key: value for key, value in optional.items() if value is not None},
        }
    )


def explanation_csv(explanation: Explanation, show: str) -> str:
    model = explanation.model
    if show == "variance":
        rows = [(*astuple(component)[:-1], str(component.kept).lower()) for component in explanation.spectrum]
        return _csv(["component", "variance", "ratio", "cumulative", "kept"], rows)
    if show == "columns":
        figures = (model.column_variance.tolist(), explanation.column_retained.tolist())
        return _csv(["column", "variance", "retained"], zip(model.columns, *figures, strict=True))
    matrices = (explanation.loadings, explanation.correlations, explanation.contributions)
    cells = [[None] * explanation.correlations.size if each is None else each.ravel().tolist() for each in matrices]
    scores = [name for name in explanation.names for _ in model.columns]
    return _csv(
        ["component", "column", "loading", "correlation", "contribution"],
        zip(scores, model.columns * len(explanation.names), *cells, strict=True),
    )


def curse_json(result: Cube | Survival) -> str:
    figures = {name: value for name, value in vars(result).items() if name != "distances"}
    return _json({**figures, "dimensions": [asdict(level) for level in result.dimensions]})


def curse_csv(result: Cube | Survival) -> str:
    return _csv([field.name for field in fields(result.dimensions[0])], map(astuple, result.dimensions))


def _json(figures: dict[str, Any]) -> str:
    """One key on each line."""
    lines = (f"  {json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in figures.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()
