"""Reports for scripts: JSON and CSV, at full precision."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, astuple, fields
from itertools import chain, repeat
from typing import Any

import numpy as np

from pca_cli.core.errors import printable
from pca_cli.core.verdicts.drift import Drift, Share
from pca_cli.core.verdicts.explanation import Explanation
from pca_cli.core.verdicts.geometry import Cube
from pca_cli.core.verdicts.neighbours import Survival


def explanation_json(explanation: Explanation, cautions: Sequence[str]) -> Iterator[str]:
    model, drift, limits = explanation.model, explanation.drift, explanation.limits

    def by_score(values: np.ndarray | None) -> dict[str, Any]:
        return {} if values is None else dict(zip(explanation.names, values, strict=True))

    optional: dict[str, Any] = {
        "retained_on_input": drift and drift.retained,
        "on_input": drift and _on_input(drift),
        "canonical_correlations": model.canonical_correlations,
        "effective_rows": model.effective_rows,
        "variables": model.coding.variables if model.coding.categories else None,
        "variable_contributions": by_score(explanation.variable_contributions) or None,
        "gamma": model.kernel and model.kernel.gamma,
        "bins": model.recipe.bins,
        "lost_to_bins": explanation.lost_to_bins,
        "groups": {column: by_score(grouping.shares) for column, grouping in explanation.groups.items()} or None,
    }
    if model.selected is not None:
        optional |= {
            "selected": explanation.names,
            "stands_for": explanation.stands_for,
            "pca_retained": explanation.pca_retained,
        }
    always = {
        "method": model.recipe.method,
        "rows": model.n_samples,
        "rows_skipped": model.provenance.rows_skipped,
        "columns": model.columns,
        "carried": model.provenance.carried,
        "cautions": cautions,
        "components": model.k,
        "total_variance": model.total_variance,
        "retained": explanation.retained,
        "spectrum": [vars(component) for component in explanation.spectrum],
        "loadings": by_score(explanation.loadings),
        "correlations": by_score(explanation.correlations),
        "contributions": by_score(explanation.contributions),
        "column_retained": explanation.column_retained,
        "rules": explanation.rules,
        "limits": {"t2": limits and limits.t2, "q": limits.q if limits and np.isfinite(limits.q) else None},
    }
    return _json(always | {key: value for key, value in optional.items() if value is not None})


def explanation_csv(explanation: Explanation, show: str | None) -> Iterator[str]:
    model, drift = explanation.model, explanation.drift
    if show is None and drift is not None:
        tables = _on_input(drift)["tables"]
        return _csv(["name", "rows", "flagged", "expected"], ([*table.values(), drift.expected] for table in tables))
    if show in (None, "variance"):
        rows = [(*astuple(component)[:-1], str(component.kept).lower()) for component in explanation.spectrum]
        return _csv(["component", "variance", "ratio", "cumulative", "kept"], rows)
    if show == "columns":
        shares = (model.column_variance.tolist(), explanation.column_retained.tolist())
        return _csv(["column", "variance", "retained"], zip(model.columns, *shares, strict=True))
    matrices = (explanation.loadings, explanation.correlations, explanation.contributions)
    scores = (
        zip(repeat(name), model.columns, *(repeat(None) if each is None else each[i].tolist() for each in matrices))
        for i, name in enumerate(explanation.names)
    )
    return _csv(["component", "column", "loading", "correlation", "contribution"], chain.from_iterable(scores))


def curse_json(result: Cube | Survival, cautions: Sequence[str]) -> Iterator[str]:
    facts = {name: value for name, value in vars(result).items() if name != "distances"}
    return _json({**facts, "dimensions": [asdict(level) for level in result.dimensions], "cautions": cautions})


def curse_csv(result: Cube | Survival) -> Iterator[str]:
    return _csv([field.name for field in fields(result.dimensions[0])], map(astuple, result.dimensions))


def _on_input(drift: Drift) -> dict[str, Any]:
    def counts(share: Share) -> dict[str, Any]:
        return {"rows": share.rows, "flagged": None if drift.expected is None else share.flagged}

    return {
        **counts(Share.of_all(drift.tables)),
        "expected": drift.expected,
        "shift": [value if np.isfinite(value) else None for value in drift.shift.tolist()],
        "spread": [value if np.isfinite(value) else None for value in drift.spread.tolist()],
        "tables": [{"name": table.name, **counts(table)} for table in drift.tables],
    }


def _json(facts: dict[str, Any]) -> Iterator[str]:
    """One key on each line."""
    for number, (key, value) in enumerate(facts.items()):
        yield f"{',' if number else '{'}\n  {json.dumps(key)}: "
        yield from _pieces(value)
    yield "\n}\n"


def _pieces(value: Any) -> Iterator[str]:
    """A row of a matrix at a time, as the whole can take many times the memory of the model."""
    if isinstance(value, dict) and value:
        for number, (key, item) in enumerate(value.items()):
            yield f"{', ' if number else '{'}{json.dumps(key)}: "
            yield from _pieces(item)
        yield "}"
    else:
        yield json.dumps(value.tolist() if isinstance(value, np.ndarray) else value, allow_nan=False)


def _csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    return (",".join(map(_cell, row)) + "\n" for row in chain([header], rows))


def _cell(value: object) -> str:
    """A name stays text in a spreadsheet and on a terminal."""
    if not isinstance(value, str):
        return "" if value is None else str(value)
    text = "'" * bool(re.match(r"\s*[=+@-]|[\t\r]", value)) + (value if value.isprintable() else printable(value))
    return '"' + text.replace('"', '""') + '"' if re.search('[",;]', text) else text
