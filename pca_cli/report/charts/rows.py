"""Charts with a point for each row: the scores, the outliers, and a narrow table itself."""

from itertools import combinations

import numpy as np

from pca_cli.core.errors import counted, percent, shortened
from pca_cli.core.verdicts.explanation import Explanation, Scatter, largest
from pca_cli.core.view import View
from pca_cli.report.charts import columns
from pca_cli.report.charts.chart import INK, RED, Axis, Chart, Mark
from pca_cli.report.charts.keys import naming_column, row_names

FEW_ROWS, MOST_NAMES, NAMED_OUTLIERS, MOST_ARROWS, MOST_LEVELS = 30, 200, 8, 7, 8
REACH = 2.2  # standard deviations, for an arrow whose column is the score itself


def scores(explanation: Explanation, view: View, scatter: Scatter, pair: columns.Pair) -> Chart:
    model, both = view.model, list(pair)
    points, origin = scatter.scores[:, both].T, view.units[1][both]
    sizes = np.sqrt(view.variance[both]) * view.units[0][both]
    marks, names, notes = list[Mark](), _named(scatter, points), [sampling(scatter)]
    if names and len(scatter.ids) > MOST_NAMES:
        notes.append(f"Names go to the {MOST_NAMES} farthest.")
    if explanation.drift is not None:
        marks = _training(explanation, view, both)
    elif not (view.lone or model.recipe.unit or model.kernel):
        if model.coding.categories:
            marks.append(columns.levels(view, pair, MOST_LEVELS))
        if 0 < model.coding.kept <= 100 and len(model.columns) > 2 and columns.ordered_axis(view) is None:
            tips = view.correlations[both, : model.coding.kept]
            best = largest(np.hypot(*tips), MOST_ARROWS)
            x, y = tips[:, best] * REACH * sizes[:, None] + origin[:, None]
            marks.append(Mark("arrows", x, y, INK, [shortened(model.columns[j], 22) for j in best]))
            notes.append("Arrows: the columns' correlations.")
    marks += names  # last, so that they do not take the room of the arrows' names
    # Equal units show the true shape, but would flatten the weak components of a wide table, which often matter.
    equal = not model.method.selects and (len(model.columns) <= 3 or not 0 < sizes.min() < sizes.max() / 4)
    notes.append("" if equal or model.method.selects else "The axes differ in scale.")
    title = "Scores" if explanation.drift is None else "Scores of the new rows"
    across, up = (columns.axis(view, i) for i in pair)
    note = " ".join(filter(None, notes))
    return Chart(title, across, up, marks, note, (points[0], points[1]), origin=tuple(origin), equal=bool(equal))


def outliers(scatter: Scatter) -> Chart:
    judged = scatter.judged
    assert judged is not None
    t2, t2_axis = _distance("T², the distance within the model", judged.t2, judged.limits.t2)
    limits = [(f"{name} limit {at:.3g}", at) for name, at in (("T²", judged.limits.t2), ("Q", judged.limits.q))]
    if np.isfinite(judged.limits.q):
        y, y_axis = _distance("Q, the squared distance from it", judged.q, judged.limits.q)
    else:  # nothing lies outside the kept components
        y, y_axis, limits = np.argsort(np.argsort(scatter.ids)) + 1.0, Axis("rows in order", scale="count"), limits[:1]
    marks = []
    for side, (name, limit) in enumerate(limits):
        along = np.append((y, t2)[side], [[value / 4, value * 1.2] for _, value in limits[1 - side : 2 - side]])
        ends = [np.full(2, limit), np.array([along.max(), along.min()])]
        marks.append(Mark("line", ends[side], ends[1 - side], RED, [name], dash=1))
    worst = judged.worst[: NAMED_OUTLIERS if 5 * judged.outside < scatter.rows else 2]  # else they are a crowd
    marks += [Mark("dots", t2[worst], y[worst], RED)] * (len(t2) > 1500)  # so many rows are drawn faint
    marks.append(Mark("text", t2[worst], y[worst], INK, row_names(scatter, worst)))
    title = f"{judged.outside:,} of {counted(scatter.rows, 'row')} outside the limits"
    return Chart(title, t2_axis, y_axis, marks, sampling(scatter), (t2, y))


def table(view: View, scatter: Scatter) -> list[Chart]:
    """Each two of two or three columns, with the axes drawn through their mean."""
    model, charts = view.model, []
    if len(model.columns) > 3 or model.coding.categories or model.kernel:
        return []
    mean = model.preparation.mean
    reaches = REACH * view.correlations * np.sqrt(model.column_variance) * model.preparation.scale
    lengths = np.linalg.norm(reaches / model.preparation.scale, axis=1, keepdims=True)
    reaches *= np.maximum(lengths.max() / 4 / np.where(lengths > 0, lengths, np.inf), 1)  # or a weak axis is a dot
    for a, b in combinations(range(len(mean)), 2):
        marks = []
        for i in sorted({*view.pair, *range(len(view.kept))} - ({1} if view.lone else set()))[:3]:
            x, y = (mean[j] + reaches[i, j] * np.array([1, -1]) for j in (a, b))
            marks.append(Mark("line", x, y, INK, [shortened(view.names[i], 22)], dash=int(i >= len(view.kept))))
        across, up = (Axis(columns.with_steps(model, shortened(model.columns[j], 40))) for j in (a, b))
        points, equal = (scatter.measured[:, a], scatter.measured[:, b]), not model.recipe.divides
        charts.append(Chart("The data, and the axes through it", across, up, marks, rows=points, equal=equal))
    return charts


def sampling(scatter: Scatter) -> str:
    if scatter.sampled == scatter.rows:
        return ""
    worst = len(scatter.judged.worst) if scatter.judged else 0
    more = f", and the {counted(worst, 'worst outlier')}" * bool(worst)
    return f"A sample of {scatter.sampled:,} of {scatter.rows:,} rows{more}."


def _named(scatter: Scatter, points: np.ndarray) -> list[Mark]:
    """The farthest first, since a renderer leaves out the names that find no room."""
    if scatter.label is None and (scatter.rows > FEW_ROWS or naming_column(scatter) is None):
        return []
    apart = np.hypot(*((points - points.mean(axis=1, keepdims=True)) / (points.std(axis=1, keepdims=True) + 1e-300)))
    order = largest(apart, MOST_NAMES)
    return [Mark("text", points[0, order], points[1, order], INK, row_names(scatter, order.tolist()))]


def _training(explanation: Explanation, view: View, both: list[int]) -> list[Mark]:
    """Where Gaussian rows with the training's covariance would lie, but for a share of alpha."""
    model, limits = view.model, explanation.limits
    if model.recipe.unit:
        return []
    if view.lone:
        if limits is None or np.isinf(limits.q):
            return []
        corners = np.array([[1, 1, -1, -1, 1], [1, 0, 0, 1, 1]]) * np.sqrt([[limits.t2 * view.variance[0]], [limits.q]])
        outline, name = corners[both], "training limits"
    else:
        deviations = np.sqrt(view.variance[both])
        shared = 0 if model.kernel else view.weights[both[0]] @ view.covariances[both[1]] / deviations.prod()
        turns = np.array([columns.TURN, columns.TURN - np.arccos(np.clip(shared, -1, 1))])
        outline = np.sqrt(-2 * np.log(explanation.alpha)) * deviations[:, None] * np.cos(turns + 1)
        name = f"training, {percent(1 - explanation.alpha).replace('.0%', '%')} ellipse"
    x, y = outline * view.units[0][both, None] + view.units[1][both, None]
    return [Mark("line", x, y, INK, [name], dash=1)]


def _distance(title: str, values: np.ndarray, limit: float) -> tuple[np.ndarray, Axis]:
    """On a log scale where the far rows would squeeze the limit into a corner."""
    if values.max() < 20 * limit:
        return values, Axis(title)
    return np.clip(values, limit / 1000, 1e300), Axis(title, scale="log")
