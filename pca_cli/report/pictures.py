"""Which charts make up a picture, and which renderer draws them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations

from pca_cli.core.verdicts.explanation import Explanation
from pca_cli.core.verdicts.geometry import Cube
from pca_cli.core.verdicts.neighbours import Survival
from pca_cli.report import curse, finding, terminal
from pca_cli.report.charts import columns, rows
from pca_cli.report.charts.chart import Chart
from pca_cli.report.charts.curse import charts as curse_charts
from pca_cli.report.charts.keys import Looks
from pca_cli.report.draw import page, text


def panels(explanation: Explanation, show: str | None = None) -> dict[str, Chart]:
    """By name; with `show`, that one alone."""
    view, scatter, drift = explanation.view, explanation.scatter, explanation.drift
    assert view is not None
    if show == "columns":
        return {show: columns.kept(explanation)}
    found = {}
    if scatter is not None:
        found["scores"] = rows.scores(explanation, view, scatter, view.pair)
        found |= {f"data-{i + 1}": chart for i, chart in enumerate(rows.table(view, scatter))}
        found |= {"outliers": rows.outliers(scatter)} if scatter.judged else {}
    elif not view.lone:
        found["circle"] = columns.circle(view, view.pair)
    found |= {"drift": columns.shifts(view, drift)} if drift else {}
    found |= {
        "variance": columns.scree(explanation),
        "loadings": columns.loadings(view, view.pair, alone=show is not None),
    }
    if view.model.coding.categories:  # the levels say little of the columns that they belong to
        found["columns"] = columns.kept(explanation)
    return found if show is None else {show: found[show]}


def of_explanation(explanation: Explanation, cautions: Sequence[str], show: str | None, kind: str) -> bytes:
    """`kind` is the file's suffix."""
    charts, view, scatter = panels(explanation, show), explanation.view, explanation.scatter
    if kind != "html":
        from pca_cli.report.draw import image

        return image.drawn(list(charts.values()), Looks.of(scatter), kind)
    assert view is not None
    makers: dict[str, Callable[[columns.Pair], Chart]] = {}
    if scatter is not None and "scores" in charts:
        makers["scores"] = partial(rows.scores, explanation, view, scatter)
    if show is None and not view.lone:
        makers["circle"] = partial(columns.circle, view)
    if "loadings" in charts and view.model.coding.categories:
        makers["loadings"] = partial(columns.loadings, view, alone=show is not None)
    pairs = list(permutations(range(len(view.names)), 2))
    turned = {name: {f"{i},{j}": make((i, j)) for i, j in pairs} for name, make in makers.items()}
    charts = {name: make(view.pair) for name, make in makers.items()} | charts
    return page.written(finding.of_explanation(explanation), cautions, charts, page.Choices(view, scatter, turned))


def of_curse(result: Cube | Survival, cautions: Sequence[str], kind: str) -> bytes:
    charts = curse_charts(result)
    if kind == "html":
        return page.written(finding.of_curse(result), cautions, {f"curse-{i + 1}": c for i, c in enumerate(charts)})
    from pca_cli.report.draw import image

    return image.drawn(charts, Looks(), kind, curse.verdict(result) if isinstance(result, Survival) else "")


def in_terminal(explanation: Explanation, show: str) -> list[str]:
    assert explanation.scatter is not None
    chart = replace(panels(explanation, show)[show], note=rows.sampling(explanation.scatter))  # it has no arrows
    return terminal.render(text.drawn(chart, Looks.of(explanation.scatter)))
