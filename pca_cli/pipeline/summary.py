"""The one pass that a tall table needs: its moments."""

from collections.abc import Iterable, Iterator

from pca_cli.core.moments import GappedMoments, Moments
from pca_cli.core.recipe import Recipe
from pca_cli.pipeline.rows import batches
from pca_cli.pipeline.runtime import Runtime
from pca_cli.tables.table import Block

Summary = Moments | GappedMoments


def summaries(blocks: Iterable[Block], width: int, recipe: Recipe, runtime: Runtime) -> Iterator[Summary]:
    """One for each run of blocks. The runs are long enough that handling m × m matrices costs little."""
    kind = GappedMoments if recipe.missing == "mean" else Moments
    cells = min(4 * width**2, 2_500_000)
    cost = 16 * max(cells, 1 << 19) + matrix_bytes(width, recipe) // 4
    return runtime.map(lambda run: kind.of([block.fitted for block in run]), batches(blocks, cells), cost)


def matrix_bytes(width: int, recipe: Recipe | None = None) -> int:
    """What it takes to sum and then decompose a matrix of this size."""
    return (14 if recipe and recipe.missing == "mean" else 5) * 8 * width**2


def completed(summary: Summary) -> Moments:
    return summary.filled() if isinstance(summary, GappedMoments) else summary
