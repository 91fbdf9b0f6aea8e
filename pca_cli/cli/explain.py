from typing import Annotated, Literal

import typer

from pca_cli.cli import reports
from pca_cli.cli.messages import outlier_status
from pca_cli.cli.options import (
    Format,
    JudgingOptions,
    Measuring,
    Paths,
    Plot,
    ReadingOptions,
    Reducing,
    RunningOptions,
    option,
)
from pca_cli.core.errors import UsageError
from pca_cli.core.recipe import Recipe


def explain(
    paths: Paths = None,
    *,
    show: Annotated[
        Literal["variance", "loadings", "columns"] | None,
        option(metavar="TABLE", help="One table in full: variance, loadings or columns."),
    ] = None,
    format: Format = "table",
    plot: Plot = None,
    color: Annotated[str | None, option(metavar="COL", help="Colour the plotted scores by this column.")] = None,
    reducing: Reducing,
    measuring: Measuring,
    judging: JudgingOptions,
    reading: ReadingOptions,
    running: RunningOptions,
) -> None:
    """Show what a reduction keeps, loses and means.

    \b
    pca explain wine.csv --scale
    pca explain wine.csv --scale --plot wine.png --color cultivar
    pca explain model.npz --show loadings
    pca explain model.npz today.csv     # does the model still hold?
    """
    from pca_cli.cli.inputs import Inputs
    from pca_cli.core.verdicts.explanation import Explanation
    from pca_cli.core.verdicts.outliers import ALPHA

    recipe, inputs = Recipe.of(**reducing, **measuring), Inputs.of(paths)
    if color is not None and plot is None:
        raise UsageError("--color needs --plot FILE.")
    if not inputs.models or color is not None or recipe.sample is not None or judging.max_outliers is not None:
        inputs = inputs.with_a_table()
    inputs.protect(reports.check_plot(plot), reading)
    job, cautions = inputs.job(reading, recipe), []
    judging.check_recipe(job.recipe)
    if job.model is None or inputs.tables:
        from pca_cli.pipeline import explain
        from pca_cli.pipeline.data.survey import Plotting

        with running.start(inputs.tables) as runtime:
            explanation, shares = explain.explain(job, judging, Plotting(color) if plot else None, runtime)
        cautions = runtime.cautions
    else:
        explanation, shares = Explanation(job.model, judging.alpha or ALPHA), []
    running.tell(explanation.notes(), explanation.cautions())
    reports.explanation(explanation, [*cautions, *explanation.cautions()], format, show, plot)
    raise typer.Exit(outlier_status(shares, judging.max_outliers))
