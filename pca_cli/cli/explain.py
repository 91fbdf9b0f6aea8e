from pca_cli.cli import reports
from pca_cli.cli.messages import Running, outlier_status
from pca_cli.core.errors import UsageError
from pca_cli.core.recipe import Recipe
from pca_cli.pipeline.settings import Judging, Plotting
from pca_cli.tables.reading import Reading


def explain(
    paths: list[str],
    recipe: Recipe,
    plotting: Plotting,
    judging: Judging,
    reading: Reading,
    running: Running,
    format: reports.Format = "table",
) -> int:
    """Show what a reduction keeps, loses and means.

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

    if plotting.draws and plotting.plot is None and format != "table":
        raise UsageError(
            f"--show {plotting.show} is a picture, not {format}.", "For each row's figures, use pca transform."
        )
    inputs = Inputs.of(paths)
    if not inputs.models or plotting.needs_rows or recipe.sample or judging.max_outliers is not None:
        inputs = inputs.with_a_table()
    inputs.protect(["-", plotting.plot], reading)
    job, cautions, view = inputs.job(reading, recipe), [], None
    judging.check_recipe(job.recipe)
    plotting.check_recipe(job.recipe)
    if job.model is None or inputs.tables:
        from pca_cli.pipeline import explain

        with running.start(inputs.tables) as runtime:
            explanation, shares = explain.explain(job, judging, plotting if plotting.draws else None, runtime)
        cautions = runtime.cautions
    else:
        if plotting.draws:
            from pca_cli.pipeline.plotted import view_of

            view = view_of(job.model, plotting)
        explanation, shares = Explanation(job.model, judging.alpha or ALPHA, view=view), []
    running.tell(explanation.notes(), explanation.cautions())
    reports.explanation(explanation, [*cautions, *explanation.cautions()], format, plotting.show, plotting.plot)
    return outlier_status(shares, judging.max_outliers)
