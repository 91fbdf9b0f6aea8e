"""The curse of dimensionality as charts."""

import numpy as np

from pca_cli.core.verdicts.geometry import Cube
from pca_cli.core.verdicts.neighbours import Survival
from pca_cli.report.charts.chart import BLUE, COLOURS, RED, Axis, Chart, Mark


def charts(result: Cube | Survival) -> list[Chart]:
    places = np.arange(len(result.dimensions))
    x = Axis("dimensions", [f"{level.dimension:,}" for level in result.dimensions])

    def each(figure: str) -> np.ndarray:
        return np.array([getattr(level, figure) for level in result.dimensions], float)

    if isinstance(result, Survival):
        recall = Mark("trend", places, each("recall"), BLUE, name="nearest neighbours")
        retained = Mark("trend", places, each("retained"), COLOURS[1], name="variance", dash=1)
        contrast = np.where(each("contrast") > 0, each("contrast"), np.nan)
        y = Axis("(farthest - nearest) / nearest", scale="log" if (contrast > 0).any() else "plain")
        return [
            Chart("What survives", x, Axis("share kept", scale="percent"), [recall, retained]),
            Chart("Distance contrast", x, y, [Mark("trend", places, contrast, COLOURS[2])]),
        ]
    found = Mark("bars", places, each("inside"), BLUE, name="found")
    expected = Mark("trend", places, each("expected"), RED, name="expected, n / 2^d")
    curves = []
    for n, i in enumerate(np.unique(np.linspace(0, len(places) - 1, 5).round().astype(int))):
        density, edges = np.histogram(result.distances[i] / result.distances[i].mean(), 100, (0, 2.5), density=True)
        curves.append(Mark("line", edges[1:] - edges[1] / 2, density, COLOURS[n], name=f"d = {x.ticks[i]}", dash=n % 4))
    return [
        Chart("The cube empties", x, Axis(f"points of {result.points:,} in the half-side cube"), [found, expected]),
        Chart("Distances grow alike", Axis("distance between two points / mean distance"), Axis("density"), curves),
    ]
