from functools import partial
from typing import Annotated

from pca_cli.cli import reports
from pca_cli.cli.options import Format, Measuring, Paths, Plot, ReadingOptions, RunningOptions, option, whole_number
from pca_cli.core.errors import UsageError, quoted
from pca_cli.core.recipe import Recipe
from pca_cli.tables.reading import Reading

RANDOM_DIMENSIONS = (1, 2, 3, 4, 8, 16, 64, 256, 1024)


def curse(
    paths: Paths = None,
    *,
    dims: Annotated[str | None, option(metavar="D,D,…", help="The numbers of dimensions to try.")] = None,
    points: Annotated[
        int | None, option(metavar="N", parser=partial(whole_number, 2), help="Random points. Default 100.")
    ] = None,
    neighbours: Annotated[
        int | None, option(metavar="N", parser=partial(whole_number, 1), help="Nearest rows to follow. Default 10.")
    ] = None,
    format: Format = "table",
    plot: Plot = None,
    measuring: Measuring,
    reading: ReadingOptions,
    running: RunningOptions,
) -> None:
    """Measure the curse of dimensionality, on a table or on random points.

    \b
    pca curse embeddings.parquet     # how few dimensions keep my neighbours?
    cat data.csv | pca curse - --scale
    pca curse --points 1000 --plot curse.png
    """
    from pca_cli.cli.inputs import Inputs
    from pca_cli.core.verdicts.geometry import Cube, random_cube
    from pca_cli.core.verdicts.neighbours import Survival

    recipe, dimensions, inputs = Recipe.of(**measuring), _dimensions(dims), Inputs.of(paths)
    if not paths and (recipe.given - {"seed"} or reading != Reading() or neighbours is not None):
        raise UsageError("these options are for a table, and none is named.", "For standard input, write: pca curse -")
    if paths and points is not None:
        raise UsageError("--points is for random points.", "To draw rows from a table, use --sample.")
    inputs = inputs.with_a_table() if paths else inputs
    inputs.protect(reports.check_plot(plot), reading)
    result: Cube | Survival
    with running.start(inputs.tables) as runtime:
        if paths:
            from pca_cli.pipeline.curse import Probe, survival

            result = survival(inputs.job(reading, recipe), Probe(dimensions, neighbours or 10), runtime)
        else:
            points, dimensions = points or 100, dimensions or list(RANDOM_DIMENSIONS)
            runtime.reserve(24 * points * max(dimensions), f"{points:,} points in {max(dimensions):,} dimensions")
            result = random_cube(points, dimensions, recipe.seed)
    reports.curse(result, runtime.cautions, format, plot)


def _dimensions(text: str | None) -> list[int]:
    items = [] if text is None else [item.strip() for item in text.split(",")]
    if not all(item.isdecimal() and int(item) for item in items):
        raise UsageError(f"--dims takes whole numbers from 1 up, such as 2,8,32, not {quoted(text or '')}.")
    return sorted(set(map(int, items)))
