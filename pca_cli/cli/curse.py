from collections.abc import Sequence
from typing import Annotated

from pca_cli.cli import reports
from pca_cli.cli.messages import Running
from pca_cli.core.errors import UsageError, quoted
from pca_cli.core.flags import Flag
from pca_cli.core.recipe import CUT, Recipe
from pca_cli.pipeline.settings import Plot
from pca_cli.tables.reading import Reading

RANDOM_DIMENSIONS = (1, 2, 3, 4, 8, 16, 64, 256, 1024)
REDUCING = CUT | {"method", "against", "gamma", "landmarks", "bins"}  # no flags here, as all the axes are kept


def _dimensions(text: str) -> list[int]:
    items = [item.strip() for item in text.split(",")]
    if not all(item.isdecimal() and int(item) for item in items):
        raise UsageError(f"--dims takes whole numbers from 1 up, such as 2,8,32, not {quoted(text)}.")
    return sorted(set(map(int, items)))


def curse(
    paths: list[str],
    recipe: Recipe,
    reading: Reading,
    running: Running,
    dims: Annotated[Sequence[int], Flag("D,D,…", "The numbers of dimensions to try.", parse=_dimensions)] = (),
    points: Annotated[int | None, Flag("N", "Random points. Default 100.", least=2)] = None,
    neighbours: Annotated[int | None, Flag("N", "Nearest rows to follow. Default 10.", least=1)] = None,
    format: reports.Format = "table",
    plot: Plot = None,
) -> int:
    """Measure the curse of dimensionality, on a table or on random points.

    pca curse embeddings.parquet     # how few dimensions keep my neighbours?
    cat data.csv | pca curse - --scale
    pca curse --points 1000 --plot curse.png
    """
    from pca_cli.cli.inputs import Inputs
    from pca_cli.core.verdicts.geometry import Cube, random_cube
    from pca_cli.core.verdicts.neighbours import Survival

    if not paths and (recipe.given - {"seed"} or reading != Reading() or neighbours is not None):
        raise UsageError("these options are for a table, and none is named.", "For standard input, write: pca curse -")
    if paths and points is not None:
        raise UsageError("--points is for random points.", "To draw rows from a table, use --sample.")
    inputs = Inputs.of(paths).with_a_table() if paths else Inputs.of([])
    inputs.protect(["-", plot], reading)
    result: Cube | Survival
    with running.start(inputs.tables) as runtime:
        if paths:
            from pca_cli.pipeline.curse import Probe, survival

            result = survival(inputs.job(reading, recipe), Probe(dims, neighbours or 10), runtime)
        else:
            points, dims = points or 100, dims or RANDOM_DIMENSIONS
            runtime.reserve(24 * points * max(dims), f"{points:,} points in {max(dims):,} dimensions")
            result = random_cube(points, dims, recipe.seed)
    reports.curse(result, runtime.cautions, format, plot)
    return 0
