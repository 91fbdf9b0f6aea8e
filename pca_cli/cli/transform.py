import sys
from functools import partial
from typing import Annotated

import typer

from pca_cli.cli.messages import show_error
from pca_cli.cli.options import Measuring, Paths, ReadingOptions, Reducing, RunningOptions, option, whole_number
from pca_cli.core.errors import UsageError
from pca_cli.core.recipe import CUT, Recipe
from pca_cli.pipeline.settings import OutputFormat, Writing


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
        OutputFormat | None, option(metavar="NAME", help="csv, tsv or parquet, where no suffix says it.")
    ] = None,
    precision: Annotated[
        int | None,
        option(metavar="N", parser=partial(whole_number, 1), help="Significant digits in text. Default: all."),
    ] = None,
    scores_only: Annotated[bool, option("--scores-only", help="Leave out the carried columns.")] = False,
    prefix: Annotated[str | None, option(metavar="P", help="Name the scores P1, P2, …")] = None,
    vector: Annotated[str | None, option(metavar="NAME", help="The scores as one Parquet list column.")] = None,
    inverse: Annotated[bool, option("--inverse", help="Read scores and rebuild the measurements.")] = False,
    outliers: Annotated[bool, option("--outliers", help="Add t2, q, outlier and outlier_column.")] = False,
    alpha: Annotated[float | None, option(metavar="A", help="The share of clean rows flagged. Default 0.01.")] = None,
) -> Writing:
    return Writing(**locals())


def transform(
    paths: Paths = None,
    *,
    writing: Annotated[Writing, _writing],
    reducing: Reducing,
    measuring: Measuring,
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
    from pca_cli.pipeline.batch import to_folder
    from pca_cli.pipeline.inputs import Inputs
    from pca_cli.pipeline.transform import Job, to_file

    recipe, inputs = Recipe.of(**reducing, **measuring), Inputs.of(paths).with_a_table()
    if not inputs.models and writing.inverse:
        raise UsageError("--inverse needs the model that made the scores.")
    if not inputs.models and not recipe.given & CUT and recipe.method != "cca":
        raise UsageError("transform needs a model, or -k or --variance to fit on the spot.")
    model = inputs.model(recipe, reading)
    writing.check_method((recipe if model is None else model.recipe).method)
    job, failed = Job(inputs, model, recipe, reading, writing), False
    to_terminal = writing.output is None and writing.output_dir is None and sys.stdout.isatty()
    with running.start(inputs.tables, progress=not to_terminal) as runtime:
        if writing.output_dir is None:
            to_file(job, runtime)
        else:
            for error in to_folder(job, writing.output_dir, runtime):
                show_error(error)
                failed = True
    raise typer.Exit(int(failed))
