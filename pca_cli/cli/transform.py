import sys
from dataclasses import replace

from pca_cli.cli.messages import Running, outlier_status, show_error
from pca_cli.core.errors import UsageError
from pca_cli.core.methods import method_of
from pca_cli.core.recipe import CUT, Recipe
from pca_cli.pipeline.settings import Writing
from pca_cli.tables.reading import Reading


def transform(paths: list[str], recipe: Recipe, writing: Writing, reading: Reading, running: Running) -> int:
    """Write each row's scores, from a model or a fit on the spot.

    pca transform model.npz new.csv -o scores.csv
    cat data.csv | pca transform -k 2 --scale > scores.csv
    pca transform model.npz day*.csv --output-dir out/ --outliers
    pca transform model.npz scores.csv --inverse
    """
    from pca_cli.cli.inputs import Inputs
    from pca_cli.pipeline import batch
    from pca_cli.pipeline.transform import to_file

    inputs, whole = Inputs.of(paths).with_a_table(), True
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
    status = outlier_status(shares, writing.judging.max_outliers)
    return status if whole else 1
