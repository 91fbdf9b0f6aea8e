"""The bare parse: start pca's reader on a file, and throw the blocks away."""

import os
import sys

from pca_cli.cli.main import tune_process

tune_process()

from pca_cli.core.recipe import Recipe  # noqa: E402
from pca_cli.pipeline.dataset import Dataset  # noqa: E402
from pca_cli.pipeline.opening import Request  # noqa: E402
from pca_cli.pipeline.runtime import Listener, Runtime  # noqa: E402
from pca_cli.pipeline.settings import Resources  # noqa: E402
from pca_cli.tables.reading import Reading  # noqa: E402

with Runtime(Resources(), Listener()).started() as runtime:
    for _ in Dataset.open(sys.argv[1:], Request(Reading(), Recipe()), runtime).read():
        pass
os._exit(0)
