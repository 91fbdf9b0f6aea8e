from typing import Annotated

from pca_cli.cli import reports
from pca_cli.cli.messages import Running
from pca_cli.core.flags import Flag
from pca_cli.core.recipe import CUT, Recipe
from pca_cli.tables.formats import shown
from pca_cli.tables.reading import Reading

Output = Annotated[str, Flag("MODEL.npz", "Where to save the model.", "-o --output")]


def fit(
    paths: list[str],
    output: Output,
    recipe: Recipe,
    reading: Reading,
    running: Running,
    format: reports.Format = "table",
) -> int:
    """Learn the axes and save them as a model.

    pca fit train.csv -o model.npz --scale --variance 0.95
    pca fit model.npz today.csv -o model.npz     # add a table
    pca fit north.npz south.npz -o all.npz       # merge
    pca fit model.npz -k 3 -o small.npz          # cut a new k
    """
    from pca_cli.cli.inputs import Inputs
    from pca_cli.core.verdicts.explanation import Explanation
    from pca_cli.pipeline.fit import fit_tables
    from pca_cli.pipeline.job import Job
    from pca_cli.tables.models import check_model_path, load_model, save_model
    from pca_cli.tables.write import files

    inputs = Inputs.of(paths)
    check_model_path(output)
    if len(inputs.models) + bool(inputs.models and recipe.given & CUT) < 2:  # neither a merge nor a new cut
        inputs = inputs.with_a_table()
    inputs.protect([output], reading)
    was = files.version_if_among(output, inputs.models)
    with running.start(inputs.tables) as runtime:
        if inputs.models:
            from pca_cli.pipeline.refit import refit

            models = [(shown(path), load_model(path)) for path in inputs.models]
            model = refit(models, Job(inputs.tables, reading, recipe), runtime)
        else:
            model, _ = fit_tables(inputs.job(reading, recipe), runtime)
        save_model(model, output, was)
        explanation = Explanation(model)
        runtime.caution(*explanation.cautions())
        runtime.note(*explanation.notes())
        if model.kernel is not None:
            runtime.note(
                f"{shown(output)} holds {len(model.kernel.landmarks):,} of the training rows, as the kernel's landmarks"
            )
    reports.explanation(explanation, runtime.cautions, format, "variance", most=15)
    return 0
