"""The curse of dimensionality in the terminal."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from pca_cli.core.errors import counted, percent
from pca_cli.core.verdicts.geometry import Cube
from pca_cli.core.verdicts.neighbours import Survival
from pca_cli.report.terminal import bar, table

ENOUGH = 0.95  # of the neighbours


def report(result: Cube | Survival) -> Iterator[RenderableType]:
    return _cube(result) if isinstance(result, Cube) else _survival(result)


def _cube(result: Cube) -> Iterator[RenderableType]:
    yield Text(f"{counted(result.points, 'random point')} in the unit cube", "bold")
    made = table("dimensions", "inside", "expected", "contrast", "")
    for level in result.dimensions:
        figures = (f"{level.inside:,}", _figure(level.expected), _figure(level.contrast))
        made.add_row(f"{level.dimension:,}", *figures, bar(level.inside / result.points, 40))
    yield made
    yield ""
    yield "inside: the points in a cube of half the side, which has 1/2^d of the volume."
    yield "contrast: (farthest - nearest) / nearest. Near 0, no point is close to another."


def _survival(result: Survival) -> Iterator[RenderableType]:
    shape = f"{counted(result.rows, 'row')} × {counted(result.columns, 'column')}"
    queries = "every row" if result.queries == result.rows else f"{result.queries:,} of them"
    yield Text(f"{shape}; {result.metric} neighbours of {queries}", "bold")
    if result.rows < result.drawn_from:
        yield f"These are a sample of {result.drawn_from:,}, which flatters: recall falls as a table grows."
    if result.intrinsic_dimension is not None:
        yield f"Intrinsic dimension (TwoNN): about {result.intrinsic_dimension:.1f}"
    made = table("dimensions", "retained", "contrast", "hubness", "recall", "±", "")
    for level in result.dimensions:
        figures = (percent(level.retained), _figure(level.contrast), f"{level.hubness:.2f}", percent(level.recall))
        made.add_row(f"{level.dimension:,}", *figures, f"{level.recall_error:.1%}", bar(level.recall))
    yield made
    yield Text(verdict(result), "bold")


def verdict(result: Survival) -> str:
    """The fewest dimensions that keep enough neighbours, or else within a point of the most that any keep."""
    most = max(level.recall for level in result.dimensions)
    good = (level for level in result.dimensions if level.recall >= (ENOUGH if most >= ENOUGH else most - 0.01))
    level = min(good, key=lambda level: level.dimension)
    share = f"{int(level.recall * 100 + 1e-9)}%"
    nearest = "nearest neighbour" if result.neighbours == 1 else f"{result.neighbours} nearest neighbours"
    return f"{level.dimension:,} of {result.columns:,} dimensions keep {share} of each row's {nearest}."


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:,.0f}" if 100 <= value < 1e9 else f"{value:.3g}"
