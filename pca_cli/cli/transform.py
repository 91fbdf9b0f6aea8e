import sys
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import typer

from pca_cli.cli.messages import outlier_status, show_error
from pca_cli.cli.options import (
    JudgingOptions,
    Measuring,
    Paths,
    ReadingOptions,
    Reducing,
    RunningOptions,
    option,
    whole_number,
)
from pca_cli.core.errors import UsageError
from pca_cli.core.methods import method_of
from pca_cli.core.recipe import CUT, Recipe
from pca_cli.pipeline.settings import Writing
from pca_cli.tables.formats import WRITTEN


def _writing(
    output: Annotated[
        str | None,
        option(
            "-o", "--output", metavar="FILE", help="Format and compression go by the suffix. Default: standard output."
        ),
    ] = None,
    output_dir: Annotated[
        str | None, option(metavar="DIR", help="Write one file for each input, under its name.")
    ] = None,
    format: Annotated[
        str | None, option(metavar="NAME", help=f"Where no suffix says it: {', '.join(WRITTEN)}.")
    ] = None,
    precision: Annotated[
        int | None,
        option(metavar="N", parser=partial(whole_number, 1), help="Significant digits in text. Default: all."),
    ] = None,
    scores_only: Annotated[bool, option("--scores-only", help="Leave out the carried columns.")] = False,
    keep: Annotated[bool, option("--keep", help="Write the measurements too.")] = False,
    prefix: Annotated[str | None, option(metavar="P", help="Name the scores P1, P2, …")] = None,
    vector: Annotated[str | None, option(metavar="NAME", help="The scores as one column of lists.")] = None,
    inverse: Annotated[bool, option("--inverse", help="Read scores and rebuild the measurements.")] = False,
    outliers: Annotated[bool, option("--outliers", help="Add t2, q, outlier and outlier_column.")] = False,
) -> dict[str, Any]:
    return locals()


def transform(
    paths: Paths = None,
    *,
    outputs: Annotated[dict[str, Any], _writing],
    reducing: Reducing,
    measuring: Measuring,
    judging: JudgingOptions,
    reading: ReadingOptions,
    running: RunningOptions,
) -> None:
    """Write each row's scores, from a model or a fit on the spot.

    \b
    pca transform model.npz new.csv -o scores.csv
    cat data.csv | pca transform -k 2 --scale > scores.csv
    pca transform model.npz day*.csv --output-dir out/ --outliers
    pca transform model.npz scores.csv --inverse
    """
    from pca_cli.cli.inputs import Inputs
    from pca_cli.pipeline import batch
    from pca_cli.pipeline.transform import to_file

    recipe, inputs = Recipe.of(**reducing, **measuring), Inputs.of(paths).with_a_table()
    writing, whole = Writing(**outputs, judging=judging), True
    if not inputs.models and writing.inverse:
        raise UsageError("--inverse needs the model that made the scores.")
    if not inputs.models and not recipe.given & CUT and not method_of(recipe).paired:
        raise UsageError("transform needs a model, or -k or --variance to fit on the spot.")
    job = replace(inputs.job(reading, recipe), keep=writing.keep)
    writing.check_recipe(job.recipe)
    to_terminal = writing.output is None and writing.output_dir is None and sys.stdout and sys.stdout.isatty()
    with running.start(inputs.tables, progress=not to_terminal) as runtime:
        if writing.output_dir is None:
            inputs.protect([writing.output or "-"], reading)
            shares = to_file(job, writing, runtime)
        else:
            inputs.protect(sources := batch.targets(job, writing, runtime), reading)
            shares, whole = batch.to_folder(job, writing, sources, show_error, runtime)
    status = outlier_status(shares, judging.max_outliers)
    raise typer.Exit(status if whole else 1)
