"""Labels on an image that cover no other label or named point, and little else."""

import numpy as np
from matplotlib.axes import Axes

from pca_cli.report.charts.chart import Chart

# Each label tries eight directions at six distances, in points. Beyond the first it gets a leader.
_WAYS = np.tile([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)], (6, 1))
_GAPS = np.repeat([5, 13, 24, 36, 50, 66], 8)
_STEPS = _WAYS / np.linalg.norm(_WAYS, axis=1, keepdims=True) * _GAPS[:, None]
_LEADER = {"arrowstyle": "-", "color": "#888888", "linewidth": 0.5, "shrinkA": 0, "shrinkB": 2}


def place(axes: Axes, chart: Chart) -> int:
    """In the order of the marks. Gives the number that found no room, and were left out."""
    unit, pixels = axes.figure.dpi / 72, axes.transData.transform
    spots = [pixels(np.column_stack([mark.x, mark.y])) for mark in chart.marks]
    middle = pixels(chart.origin) if chart.origin else None
    named, busy = [np.empty((0, 2))], [np.empty((0, 2))]
    for mark, spot in zip(chart.marks, spots, strict=True):
        if mark.kind == "arrows" and middle is not None:
            busy += [middle + (spot - middle) * share for share in np.linspace(0, 1, 25)]
        elif mark.kind == "line" and mark.labels:
            busy.append(np.linspace(spot[0], spot[1], 60) if len(spot) == 2 else spot)
        else:
            named.append(spot[: len(mark.labels)])
    points = np.vstack(busy + ([] if chart.rows is None else [pixels(np.column_stack(chart.rows)[-1000:])]))
    anchors, taken, missed = np.vstack(named), np.empty((0, 2, 2)), 0
    for mark, spot in zip(chart.marks, spots, strict=True):
        for label, x, y, at in zip(mark.labels, mark.x, mark.y, spot, strict=False):
            slant = "normal" if mark.kind in ("text", "line") else "italic"
            text = axes.annotate(
                label, (x, y), (0, 0), textcoords="offset points", ha="center", va="center", size=8, style=slant
            )
            half = np.array(text.get_window_extent().size) / 2 + unit
            centres = at + _STEPS * unit + _WAYS * half
            low, high = (centres - half)[:, None], (centres + half)[:, None]
            leaders = np.linspace(at, at + _STEPS * unit, 12, axis=1)
            free = ((low >= axes.bbox.min) & (high <= axes.bbox.max)).all(axis=(1, 2))
            free &= _within(low, high, taken[:, 1], taken[:, 0]) + _within(low - unit, high + unit, anchors) == 0
            covered = _within(low - 2 * unit, high + 2 * unit, points)
            crossed = _within(leaders[:, :, None], leaders[:, :, None], taken[:, 1], taken[:, 0]).any(axis=1)
            inward = 0 if middle is None else _WAYS @ (at - middle) <= 0
            cost = np.where(free & ~crossed, np.sqrt(covered) + _GAPS / 12 + 0.3 * inward, np.inf)
            if np.isinf(cost[best := cost.argmin()]):
                text.remove()
                missed += 1
                continue
            taken = np.append(taken, [[low[best, 0], high[best, 0]]], axis=0)
            text.xyann = tuple((centres[best] - at) / unit)
            text.set_gid(f"{axes.get_gid()}-label-{len(taken)}")
            text.set_bbox({"facecolor": "white", "alpha": 0.7 * bool(covered[best]), "linewidth": 0, "pad": 0.6})
            if _GAPS[best] > _GAPS[0]:
                axes.annotate("", (x, y), tuple(_STEPS[best]), textcoords="offset points", arrowprops=_LEADER)
                anchors = np.vstack([anchors, leaders[best]])
    return missed


def _within(low: np.ndarray, high: np.ndarray, tops: np.ndarray, bottoms: np.ndarray | None = None) -> np.ndarray:
    """How many points lie in each box; with `bottoms`, how many other boxes meet it."""
    return ((low < tops) & (high > (tops if bottoms is None else bottoms))).all(axis=-1).sum(axis=-1)
