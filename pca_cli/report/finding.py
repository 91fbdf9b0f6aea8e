"""What a page says in words."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from rich.console import RenderableType
from rich.text import Text

from pca_cli.core.errors import counted, percent, shortened
from pca_cli.core.verdicts.explanation import Explanation, Scatter, largest
from pca_cli.core.verdicts.geometry import Cube
from pca_cli.core.verdicts.neighbours import Survival
from pca_cli.report import curse, drift, terminal
from pca_cli.report.charts.keys import row_names
from pca_cli.report.explanation import overview

LISTED_OUTLIERS = 10


@dataclass(frozen=True, eq=False)
class Finding:
    """The `lead` comes before the charts, and each of the `details` after them, under its heading."""

    headline: str
    lead: list[RenderableType]
    details: dict[str, RenderableType]


def of_explanation(explanation: Explanation) -> Finding:
    model, scatter = explanation.model, explanation.scatter
    figures = list(overview(explanation))
    kept = counted(len(explanation.names), "selected column" if model.method.selects else "component")
    held = (
        f"{kept} {'holds' if len(explanation.names) == 1 else 'hold'} {percent(explanation.retained)} of the variance"
    )
    held += f" of {counted(len(model.coding.variables), 'column')}" * (model.kernel is None)
    lead: list[RenderableType] = [f"{figures[0]}.", *_meanings(explanation)]
    details: dict[str, RenderableType] = {}
    if scatter is not None and scatter.judged is not None and scatter.judged.worst:
        details["The worst outliers of all rows"] = _worst(explanation, scatter)
    details["In figures"] = Text("".join(terminal.render(figures, plain=True)))
    if explanation.drift is not None:
        headline, *news = drift.summary(explanation)
        return Finding(str(headline), [*news, f"In training, {held}.", *lead], details)
    if model.canonical_correlations is not None:
        held = f"The two sets of columns correlate by up to {model.canonical_correlations[0]:.2f}"
    if scatter is not None and scatter.judged is not None:
        found = f"{scatter.judged.outside:,} of {counted(scatter.rows, 'row')}"
        lead.append(f"Outside the outlier limits: {found}. Clean Gaussian rows give {percent(explanation.alpha)}.")
    return Finding(held, lead, details)


def of_curse(result: Cube | Survival) -> Finding:
    if isinstance(result, Cube):
        return Finding("With more dimensions, space empties and distances grow alike", list(curse.report(result)), {})
    *lead, verdict = curse.report(result)
    return Finding(str(verdict), lead, {})


def _meanings(explanation: Explanation) -> Iterator[str]:
    labels = explanation.model.coding.labels
    for i, name in enumerate(explanation.names[:3]):
        correlations = explanation.correlations[i]
        order = largest(np.abs(correlations), 4)
        order = order[np.abs(correlations[order]) > 0.5 * np.abs(correlations).max()]
        ways = []
        for verb, sign in (("rises", 1), ("falls", -1)):
            if names := [shortened(labels[j], 40) for j in order if sign * correlations[j] > 0]:
                ways.append(f"{verb} with {', '.join(names)}")
        line = f"{shortened(name, 40)} ({percent(explanation.spectrum[i].ratio)}) {', and '.join(ways)}."
        for column, grouping in sorted(explanation.groups.items(), key=lambda item: -item[1].shares[i])[:1]:
            if grouping.shares[i] > grouping.chance + 0.2:
                line += f" Groups of {shortened(column, 40) or 'column 1'} explain {grouping.shares[i]:.0%} of it."
        yield line


def _worst(explanation: Explanation, scatter: Scatter) -> RenderableType:
    judged, made = scatter.judged, terminal.table("row", "T²", "Q", "column most at fault")
    assert judged is not None
    worst = judged.worst[:LISTED_OUTLIERS]
    for i, name in zip(worst, row_names(scatter, worst, 60), strict=True):
        column = shortened(explanation.model.coding.labels[judged.culprits[i]], 40)
        made.add_row(name, f"{judged.t2[i]:.4g}", f"{judged.q[i]:.4g}", column)
    return made
