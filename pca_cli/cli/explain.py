import re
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
from pca_cli.core.errors import UsageError, quoted
from pca_cli.core.methods import method_of
from pca_cli.core.recipe import Recipe


def explain(
    paths: Paths = None,
    *,
    show: Annotated[
        Literal["variance", "loadings", "columns", "scores", "outliers"] | None,
        option(metavar="WHAT", help="One table or panel alone: variance, loadings, columns, scores or outliers."),
    ] = None,
    format: Format = "table",
    plot: Plot = None,
    axes: Annotated[str | None, option(metavar="I,J", help="The components to plot. Default 1,2.")] = None,
    color: Annotated[str | None, option(metavar="COL", help="Colour the plotted scores by this column.")] = None,
    shape: Annotated[str | None, option(metavar="COL", help="Shape them by a second column.")] = None,
    label: Annotated[str | None, option(metavar="COL", help="Name them by this column.")] = None,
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
    pca explain wine.csv --scale --plot report.html
    pca explain wine.csv --scale --show scores --axes 1,3
    pca explain model.npz --show loadings
    pca explain model.npz today.csv     # does the model still hold?
    """
    from pca_cli.cli.inputs import Inputs
    from pca_cli.core.verdicts.explanation import Explanation
    from pca_cli.core.verdicts.outliers import ALPHA

    recipe, inputs = Recipe.of(**reducing, **measuring), Inputs.of(paths)
    of_rows, pair = show in reports.OF_ROWS, _pair(axes)
    for flag, value in {"--axes": axes, "--color": color, "--shape": shape, "--label": label}.items():
        if value is not None and plot is None and not of_rows:
            raise UsageError(f"{flag} needs --plot FILE or --show scores.")
    if of_rows and plot is None and format != "table":
        raise UsageError(f"--show {show} is a picture, not {format}.", "For each row's figures, use pca transform.")
    needs_rows = (color, shape, label, recipe.sample, judging.max_outliers)
    if not inputs.models or of_rows or any(value is not None for value in needs_rows):
        inputs = inputs.with_a_table()
    inputs.protect(reports.check_plot(plot), reading)
    job, cautions = inputs.job(reading, recipe), []
    judging.check_recipe(job.recipe)
    if show == "outliers" and not method_of(job.recipe).has_limits:
        raise UsageError(f"--show outliers needs outlier limits, and --method {job.recipe.method} has none.")
    plotting = None
    if plot is not None or of_rows:
        from pca_cli.pipeline.plotted import Plotting

        plotting = Plotting(show, pair, color, label, shape, page=reports.is_page(plot))
    if job.model is None or inputs.tables:
        from pca_cli.pipeline import explain

        with running.start(inputs.tables) as runtime:
            explanation, shares = explain.explain(job, judging, plotting, runtime)
        cautions = runtime.cautions
    else:
        view = plotting.view(job.model) if plotting else None
        explanation, shares = Explanation(job.model, judging.alpha or ALPHA, view=view), []
    running.tell(explanation.notes(), explanation.cautions())
    reports.explanation(explanation, [*cautions, *explanation.cautions()], format, show, plot)
    raise typer.Exit(outlier_status(shares, judging.max_outliers))


def _pair(text: str | None) -> tuple[int, int]:
    found = re.fullmatch(r" *([1-9][0-9]{0,8}) *, *([1-9][0-9]{0,8}) *", "1,2" if text is None else text)
    if found is None or found[1] == found[2]:
        raise UsageError(f"--axes takes two different numbers from 1 up, such as 1,3, not {quoted(text or '')}.")
    return int(found[1]), int(found[2])
