from typing import Annotated, Literal

from pca_cli.cli import reports
from pca_cli.cli.options import Format, Measuring, Paths, Plot, ReadingOptions, Reducing, RunningOptions, option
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
    from pca_cli.core.diagnostics import Explanation
    from pca_cli.pipeline.inputs import Inputs

    recipe, inputs = Recipe.of(**reducing, **measuring), Inputs.of(paths)
    if color is not None and plot is None:
        raise UsageError("--color needs --plot FILE.")
    if not inputs.models or color is not None or recipe.sample is not None:
        inputs = inputs.with_a_table()
    inputs.protect(reports.check_plot(plot), reading)
    model = inputs.model(recipe, reading)
    with running.start(inputs.tables) as runtime:
        if model is not None and not inputs.tables:
            explanation = Explanation(model)
        else:
            from pca_cli.pipeline.explain import explain_tables
            from pca_cli.pipeline.survey import Plotting

            explanation = explain_tables(
                inputs.tables, model, recipe, reading, Plotting(color) if plot else None, runtime
            )
        runtime.note(*explanation.cautions())
    reports.explanation(explanation, format, show, plot)
