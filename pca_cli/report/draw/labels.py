"""Labels on an image that cover no other label, and few points."""

import numpy as np
from matplotlib.axes import Axes

from pca_cli.report.charts.chart import Chart

# Each label tries eight directions at six distances, in points. Beyond the first it gets a leader.
_WAYS = np.tile([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)], (6, 1))
_GAPS = np.repeat([5, 13, 24, 36, 50, 66], 8)
_STEPS = _WAYS / np.linalg.norm(_WAYS, axis=1, keepdims=True) * _GAPS[:, None]


def place(axes: Axes, chart: Chart) -> int:
    """In the order of the marks. Gives the number that found no room, and were left out."""
    unit, pixels = axes.figure.dpi / 72, axes.transData.transform
    spots = [pixels(np.column_stack([mark.x, mark.y])) for mark in chart.marks]
    middle, busy = pixels(chart.origin) if chart.origin else None, [np.empty((0, 2))]
    for mark, spot in zip(chart.marks, spots, strict=True):
        if mark.kind in ("dots", "text"):
            busy += [spot] * 3
        elif mark.kind == "arrows" and middle is not None:
            busy += [middle + (spot - middle) * share for share in np.linspace(0, 1, 25)]
        elif mark.labels:
            busy.append(np.linspace(spot[0], spot[1], 60) if len(spot) == 2 else spot)
    points = np.vstack(busy + ([] if chart.rows is None else [pixels(np.column_stack(chart.rows)[-1000:])]))
    taken, missed = np.empty((0, 2, 2)), 0
    for mark, spot in zip(chart.marks, spots, strict=True):
        for label, x, y, at in zip(mark.labels, mark.x, mark.y, spot, strict=False):
            slant = "normal" if mark.kind in ("text", "line") else "italic"
            text = axes.annotate(
                label, (x, y), (0, 0), textcoords="offset points", ha="center", va="center", size=8, style=slant
            )
            half = np.array(text.get_window_extent().size) / 2 + unit
            centres = at + _STEPS * unit + _WAYS * half
            low, high = (centres - half)[:, None], (centres + half)[:, None]
            free = ~((low < taken[:, 1]) & (high > taken[:, 0])).all(axis=2).any(axis=1)
            free &= ((low >= axes.bbox.min) & (high <= axes.bbox.max)).all(axis=(1, 2))
            covered = ((low - 2 * unit < points) & (points < high + 2 * unit)).all(axis=2).sum(axis=1)
            inward = 0 if middle is None else _WAYS @ (at - middle) <= 0
            if not free[best := np.where(free, np.sqrt(covered) + _GAPS / 12 + 0.3 * inward, np.inf).argmin()]:
                text.remove()
                missed += 1
                continue
            taken = np.append(taken, [[low[best, 0], high[best, 0]]], axis=0)
            text.set_gid(f"{axes.get_gid()}-label-{len(taken)}")
            text.xyann = tuple((centres[best] - at) / unit)
            text.set_bbox({"facecolor": "white", "alpha": 0.7 * bool(covered[best]), "linewidth": 0, "pad": 0.6})
            if _GAPS[best] > _GAPS[0]:
                leader = {"arrowstyle": "-", "color": "#888888", "linewidth": 0.5, "shrinkA": 0, "shrinkB": 2}
                axes.annotate("", (x, y), tuple(_STEPS[best]), textcoords="offset points", arrowprops=leader)
    return missed
