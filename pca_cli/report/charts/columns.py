"""Charts that need no rows: the scree, the loadings, and what became of each column."""

import re

import numpy as np

from pca_cli.core.errors import percent, shortened
from pca_cli.core.model import Model
from pca_cli.core.steps import steps_of
from pca_cli.core.verdicts.drift import Drift
from pca_cli.core.verdicts.explanation import Explanation, largest
from pca_cli.core.view import View
from pca_cli.report.charts.chart import BLUE, COLOURS, GREY, INK, RED, Axis, Chart, Mark

MOST_BARS, MOST_ARROWS, MOST_DOTS, MOST_ROWS, MOST_LEVELS, MOST_STEPS = 30, 12, 150, 16, 60, 5000
TURN = np.linspace(0, 2 * np.pi, 91)

Pair = tuple[int, int]


def axis(view: View, i: int) -> Axis:
    """With its share, which for a selected column is what it adds to those before it."""
    share, name = percent(view.explained[i] / view.model.total_variance), shortened(view.names[i], 40)
    if view.model.method.selects and i < len(view.kept):
        name = with_steps(view.model, name)
    return Axis(f"{name} ({'rebuilds ' * view.model.method.selects}{share} of the variance)")


def with_steps(model: Model, column: str) -> str:
    return ", ".join([column, *(step.title for step in steps_of(model.recipe))])


def scree(explanation: Explanation) -> Chart:
    model, spectrum = explanation.model, explanation.spectrum[:MOST_BARS]
    named = model.method.paired or model.method.selects
    places, kept = np.arange(len(spectrum)) + (not named), len(explanation.names)
    ratios, cumulative = np.array([(row.ratio, row.cumulative) for row in spectrum]).T
    marks = [
        Mark("bars", places[:kept], ratios[:kept], BLUE, name="kept"),
        Mark("bars", places[kept:], ratios[kept:], GREY, name="not kept"),
        Mark("trend", places, cumulative, RED, name="cumulative"),
    ]
    x = Axis(ticks=[shortened(row.component, 14) for row in spectrum]) if named else Axis("component", scale="count")
    title = f"{kept:,} kept, with {percent(explanation.retained)} of the variance"
    note = _top("The first", len(spectrum), len(explanation.spectrum), "components")
    return Chart(title, x, Axis("share of the variance", scale="percent"), [m for m in marks if len(m.x)], note)


def loadings(view: View, pair: Pair, alone: bool = False) -> Chart:
    """Levels as points, an ordered axis as curves, and other columns as a heat map."""
    model = view.model
    if model.coding.categories:
        marks = [levels(view, pair, MOST_LEVELS if alone else MOST_LEVELS // 3)]
        note = _top("The leading", len(marks[0].x), len(model.columns) - model.coding.kept, "levels")
        x, y = (axis(view, i) for i in pair)
        title = "Levels, each at the mean of its rows" + " before --unit" * model.recipe.unit
        return Chart(title, x, y, marks, note, origin=tuple(view.units[1][list(pair)]))
    title, matrix = "Loadings", view.weights
    if model.method.loadings is None or model.method.selects or model.method.paired:
        title, matrix = "Correlations", view.correlations
    elif model.method.loadings == "covariances":
        matrix = view.correlations * np.sqrt(model.column_variance)
    steps = ordered_axis(view)
    chosen = [0] if view.lone else sorted({*range(len(view.kept))[: None if steps is None else 3], *pair})
    if steps is not None:
        y, marks = Axis(title[:-1].lower()), []
        for n, i in enumerate(chosen):
            name = axis(view, i).title.replace(" of the variance", "")
            marks.append(Mark("line", *_curve(model, steps, matrix[i]), COLOURS[n], name=name, dash=n % 4))
        return Chart(title, _span(model), y, marks)
    sizes = np.abs(matrix[chosen])
    ranks = np.argsort(np.argsort(-sizes, axis=1, kind="stable"), axis=1).min(axis=0)  # each score gets its share
    shown = np.argsort(ranks, kind="stable")[:MOST_ROWS]
    shown = shown[np.lexsort((-sizes[:, shown].max(axis=0), sizes[:, shown].argmax(axis=0)))]
    x, note = Axis(ticks=[shortened(view.names[i], 14) for i in chosen]), _top("The top", len(shown), sizes.shape[1])
    return Chart(title, x, Axis(ticks=_names(model, shown)), note=note, grid=matrix[chosen][:, shown].T)


def circle(view: View, pair: Pair) -> Chart:
    x, y = view.correlations[list(pair)]
    order = largest(np.hypot(x, y), MOST_DOTS)
    count = MOST_ARROWS if len(x) > 20 else len(x)
    first, rest = order[:count], order[count:]
    marks = [
        Mark("line", np.cos(TURN), np.sin(TURN), GREY),
        Mark("dots", x[rest], y[rest], GREY),
        Mark("arrows", x[first], y[first], BLUE, _names(view.model, first)),
    ]
    across, up = (axis(view, i) for i in pair)
    note = _top("The leading", len(order), len(x))
    return Chart("Correlations of the columns with the scores", across, up, marks, note, origin=(0, 0), equal=True)


def levels(view: View, pair: Pair, most: int) -> Mark:
    """A level's scale is such that its covariance with a score, over that scale, is the mean score of its rows."""
    model, both, first = view.model, list(pair), view.model.coding.kept
    order = first + largest(np.hypot(*view.correlations[both, first:]), most)
    means = view.covariances[both][:, order] / model.preparation.scale[order]
    x, y = means * view.units[0][both, None] + view.units[1][both, None]
    return Mark("dots", x, y, INK, _names(model, order))


def kept(explanation: Explanation) -> Chart:
    shares, names = explanation.variable_retained, explanation.model.coding.variables
    order = largest(-shares, MOST_BARS)
    x, y = Axis("share of its variance", scale="percent"), Axis(ticks=[shortened(names[j], 24) for j in order])
    marks = [Mark("across", shares[order], np.arange(len(order)), BLUE)]
    return Chart("What is kept of each column", x, y, marks, _top("The least kept", len(order), len(shares)))


def shifts(view: View, drift: Drift) -> Chart:
    title, size = "How far the means moved", Axis("training standard deviations")
    if (steps := ordered_axis(view)) is not None:
        x, y = _curve(view.model, steps, drift.shift)
        return Chart(title, _span(view.model), size, [Mark("line", x, 0 * x, GREY), Mark("line", x, y, RED)])
    shift = np.nan_to_num(drift.shift)
    order = largest(np.abs(shift), MOST_ROWS)
    marks, note = [Mark("across", shift[order], np.arange(len(order)), RED)], _top("The top", len(order), len(shift))
    return Chart(title, size, Axis(ticks=_names(view.model, order)), marks, note)


def ordered_axis(view: View) -> np.ndarray | None:
    """The numbers in the columns' names, if they are wavelengths, years or the like, and not just identifiers."""
    coding = view.model.coding
    if len(coding.numbers) < 8 or coding.categories:
        return None
    found = [re.fullmatch(r"(\D*?)((?:^-)?\d{1,15}(?:[.,]\d+)?)(\D*(?:-1)?)", name) for name in coding.numbers]
    if None in found or len({(each[1], each[3]) for each in found if each}) > 1:
        return None
    steps = np.array([float(each[2].replace(",", ".")) for each in found if each])
    gaps = np.diff(steps)
    if not ((gaps > 0).all() or (gaps < 0).all()):
        return None
    counting, even = steps[0] in (0, 1) and gaps[0] == 1, np.abs(gaps).max() < 1.5 * np.abs(gaps).min()
    leading = view.covariances[: max(len(view.kept), 2)][:2]
    smooth = len(steps) >= 20 and np.square(np.diff(leading)).mean() < 0.4 * leading.var(axis=1).mean()
    bare = coding.numbers[0].lstrip("X-")[:1].isdecimal()  # R puts an X before a number
    return steps if smooth or (bare and even and not counting) else None


def _curve(model: Model, steps: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """It breaks where columns were left out."""
    whole, stride = np.full(len(steps), np.nan), len(steps) // MOST_STEPS + 1
    whole[slice(None) if model.coding.top is None else model.coding.top] = values
    return steps[::stride], whole[::stride]


def _span(model: Model) -> Axis:
    return Axis(f"column, from {shortened(model.coding.numbers[0], 20)} to {shortened(model.coding.numbers[-1], 20)}")


def _names(model: Model, columns: np.ndarray) -> list[str]:
    return [shortened(model.coding.labels[j], 28) for j in columns]


def _top(which: str, shown: int, count: int, things: str = "columns") -> str:
    return f"{which} {shown} of {count:,} {things}." * (shown < count)
