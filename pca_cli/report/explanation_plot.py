"""A model as a picture: the scree, the scores with loading arrows, and a heat map of the loadings."""

from collections import Counter
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pca_cli.core.errors import percent, shortened
from pca_cli.core.verdicts.explanation import Explanation, Scatter
from pca_cli.report.figure import COLOURS, GREY

MOST_BARS, MOST_ARROWS, MOST_ROWS, MOST_SCORES, MOST_GROUPS = 30, 7, 16, 10, 16
MARKERS = "os^D"


def draw(explanation: Explanation, figure: Figure) -> None:
    figure.set_size_inches(12, 7)
    left, right = figure.subfigures(1, 2, width_ratios=[1.45, 1], squeeze=False)[0]
    upper, lower = right.subfigures(2, 1, height_ratios=[1, 1.5])
    _scores(explanation, left.subplots())
    _scree(explanation, upper.subplots())
    _heat_map(explanation, lower.subplots())


def _scree(explanation: Explanation, axes: Axes) -> None:
    spectrum = explanation.spectrum[:MOST_BARS]
    places = np.arange(1, len(spectrum) + 1)
    axes.bar(places, [row.ratio for row in spectrum], color=[COLOURS[0] if row.kept else GREY for row in spectrum])
    axes.plot(places, [row.cumulative for row in spectrum], ".-", color=COLOURS[5], label="cumulative", clip_on=False)
    axes.set(ylim=(0, 1), xlabel="component", ylabel="share of the variance")
    axes.set_title(f"{len(explanation.names)} kept, with {percent(explanation.retained)} of the variance")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set_xlim(0.4, len(spectrum) + 0.6)
    if explanation.model.method.paired:
        axes.set_xticks(places, [row.component for row in spectrum], rotation=90)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="best")


def _scores(explanation: Explanation, axes: Axes) -> None:
    """The first two scores, the first canonical pair, or a lone score along the rows."""
    model, scatter = explanation.model, explanation.scatter
    pair = [0, model.k if model.method.paired else 1][: len(explanation.names)]
    labels = [f"{explanation.names[i]} ({percent(explanation.spectrum[i].ratio)} of the variance)" for i in pair]
    axes.set(
        xlabel=labels[0], ylabel=labels[1] if len(pair) > 1 else "row (for a second score, use -k 2)" if scatter else ""
    )
    if len(pair) == 1:
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.axvline(0, color=GREY, linewidth=0.6, zorder=0)
    axes.axhline(0, color=GREY, linewidth=0.6, zorder=0)
    reach = np.ones(2)
    if scatter is None:
        axes.set(title="Correlations of the columns with the scores", xlim=(-1.3, 1.3), ylim=(-1.3, 1.3))
    else:
        count, scores = len(scatter.scores), model.whitened(scatter.scores)
        points = (
            scores[:, pair] if len(pair) > 1 else np.column_stack([scores[:, 0], np.linspace(1, scatter.rows, count)])
        )
        axes.set_title("Scores" if count == scatter.rows else f"Scores of {count:,} rows drawn from {scatter.rows:,}")
        _points(axes, points, scatter)
        for name, point in zip(scatter.names, points.tolist(), strict=False):
            axes.annotate(
                shortened(name.rpartition("/")[2] if name.count("/") > 2 else name, 20),
                point,
                (0, 6),
                textcoords="offset points",
                ha="center",
                fontsize=8,
                weight="bold",
            )
        axes.margins(0.1 if scatter.names else 0.05)
        reach = 0.9 * np.quantile(np.abs(points), 0.99, axis=0)
    if len(pair) > 1 and model.kernel is None:
        _arrows(axes, explanation.correlations[pair].T, reach, model.columns)


def _points(axes: Axes, points: np.ndarray, scatter: Scatter) -> None:
    count = len(points)
    size, alpha = float(np.clip(8000 / count, 2.5, 45)), float(np.clip(3000 / count, 0.3, 0.85))
    style: dict[str, Any] = {"s": size, "alpha": alpha, "linewidths": 0, "rasterized": count > 2000}
    tally, labels = Counter(scatter.labels), np.array(scatter.labels, object)
    if len(tally) > MOST_GROUPS and (values := _as_numbers(scatter.labels)) is not None:
        drawn = axes.scatter(points[:, 0], points[:, 1], c=values, cmap="viridis", **style)
        axes.figure.colorbar(drawn, label=shortened(scatter.color or "", 40), fraction=0.04).set_alpha(1)
        return
    names = sorted(
        (name for name, _ in tally.most_common(MOST_GROUPS)), key=lambda name: (len(name) * name.isdecimal(), name)
    )
    looks = {
        name: (COLOURS[i % len(COLOURS)], MARKERS[(i + i // len(COLOURS)) % len(MARKERS)])
        for i, name in enumerate(names)
    }
    others = np.array([label not in looks for label in labels] or [True] * count)
    axes.scatter(*points[others].T, color=GREY if looks else COLOURS[0], **style)
    for name, (colour, marker) in looks.items():
        axes.scatter(*points[labels == name].T, color=colour, marker=marker, **style)
    if looks:
        keys = [(shortened(name, 28) or "(empty)", *look) for name, look in looks.items()]
        keys += [("others", GREY, "o")] * int(others.any())
        handles = [Line2D([], [], color=colour, marker=marker, linestyle="") for _, colour, marker in keys]
        title = shortened(scatter.color or "", 40)
        axes.figure.legend(
            handles, [key[0] for key in keys], title=title, loc="outside lower center", ncols=min(len(keys), 4)
        )


def _as_numbers(labels: list[str]) -> np.ndarray | None:
    try:
        return np.array([label if label not in ("", "NA") else "nan" for label in labels], float)
    except ValueError:
        return None


def _arrows(axes: Axes, correlations: np.ndarray, reach: np.ndarray, columns: tuple[str, ...]) -> None:
    """The columns that the two scores hold best. A label that would cover another is moved aside."""
    placed: list[np.ndarray] = []
    for j in np.argsort(-np.square(correlations).sum(axis=1), kind="stable")[:MOST_ARROWS]:
        tip, spot = correlations[j], correlations[j] * 1.04
        heights = np.array([other[1] for other in placed if abs(spot[0] - other[0]) < 0.5])
        shifts = (0.01 * step * side for step in range(100) for side in (1, -1))
        spot[1] += next(shift for shift in shifts if (np.abs(heights - spot[1] - shift) > 0.07).all())
        placed.append(spot)
        axes.annotate(
            "",
            tuple(tip * reach),
            (0, 0),
            arrowprops={"arrowstyle": "->", "color": "#333333", "shrinkA": 0, "shrinkB": 0},
        )
        box = {"boxstyle": "round,pad=0.12", "facecolor": "white", "alpha": 0.75, "linewidth": 0}
        x, y = spot * reach
        axes.text(
            x,
            y,
            shortened(columns[j], 22),
            ha="left" if tip[0] > 0 else "right",
            va="center",
            bbox=box,
            fontsize=8,
            style="italic",
        )
        axes.update_datalim([(x + np.sign(x) * 0.42 * reach[0], y)])
    axes.autoscale_view()


def _heat_map(explanation: Explanation, axes: Axes) -> None:
    columns, names = explanation.model.columns, explanation.names[:MOST_SCORES]
    title, matrix = (
        ("Correlations", explanation.correlations)
        if explanation.loadings is None
        else ("Loadings", explanation.loadings)
    )
    matrix = matrix[: len(names)]
    sizes = np.abs(matrix)
    ranks = np.argsort(np.argsort(-sizes, axis=1, kind="stable"), axis=1).min(
        axis=0
    )  # each score gets its share of rows
    shown = np.argsort(ranks, kind="stable")[:MOST_ROWS]
    shown = shown[np.lexsort((-sizes[:, shown].max(axis=0), sizes[:, shown].argmax(axis=0)))]
    image = axes.imshow(matrix[:, shown].T, cmap="RdBu_r", vmin=-sizes.max(), vmax=sizes.max(), aspect="auto")
    axes.set_title(
        title if len(shown) == len(columns) else f"{title}: the top {len(shown)} of {len(columns):,} columns"
    )
    axes.set_xticks(range(len(names)), names, fontsize=8, rotation=45 if len(names) > 7 else 0)
    axes.set_yticks(range(len(shown)), [shortened(columns[j], 24) for j in shown], fontsize=8)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.figure.colorbar(image, fraction=0.05)
