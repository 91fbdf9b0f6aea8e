"""The curse of dimensionality as a picture."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from pca_cli.core.verdicts.geometry import Cube
from pca_cli.core.verdicts.neighbours import Survival
from pca_cli.report.curse import verdict
from pca_cli.report.figure import COLOURS


def draw(result: Cube | Survival, figure: Figure) -> None:
    figure.set_size_inches(11, 4.2)
    left, right = figure.subplots(1, 2)
    if isinstance(result, Cube):
        _cube(result, left, right)
    else:
        figure.suptitle(verdict(result))
        _survival(result, left, right)


def _cube(result: Cube, left: Axes, right: Axes) -> None:
    levels = result.dimensions
    places = _dimension_axis(left, result)
    left.bar(places, [level.inside for level in levels], color=COLOURS[0], label="found")
    left.plot(
        places, [level.expected for level in levels], ".-", color=COLOURS[5], label="expected, n / 2^d", clip_on=False
    )
    left.set(title="The cube empties", ylabel=f"points of {result.points:,} in the half-side cube")
    left.legend()
    for colour, i in zip(COLOURS, np.unique(np.linspace(0, len(levels) - 1, 5).round().astype(int)), strict=False):
        density, edges = np.histogram(result.distances[i] / result.distances[i].mean(), 100, (0, 2.5), density=True)
        right.stairs(density, edges, color=colour, linewidth=1.5, label=f"{levels[i].dimension:,}")
    right.set(title="Distances grow alike", xlabel="distance between two points / mean distance", ylabel="density")
    right.legend(title="dimensions")


def _survival(result: Survival, left: Axes, right: Axes) -> None:
    levels = result.dimensions
    places = _dimension_axis(left, result)
    left.plot(places, [level.recall for level in levels], "o-", color=COLOURS[0], label="nearest neighbours")
    left.plot(places, [level.retained for level in levels], "s--", color=COLOURS[1], label="variance")
    left.set(title="What survives", ylim=(0, 1.03))
    left.yaxis.set_major_formatter(PercentFormatter(1))
    left.legend()
    _dimension_axis(right, result)
    right.plot(places, [level.contrast or np.nan for level in levels], "o-", color=COLOURS[2])
    right.set(title="Distance contrast", yscale="log", ylabel="(farthest - nearest) / nearest")
    right.yaxis.set_major_formatter("{x:g}")
    right.yaxis.set_minor_formatter("")


def _dimension_axis(axes: Axes, result: Cube | Survival) -> range:
    places = range(len(result.dimensions))
    axes.set_xticks(places, [f"{level.dimension:,}" for level in result.dimensions])
    axes.set_xlabel("dimensions")
    return places
