"""Each row rescaled to length 1. A row of zeros stays zero."""

import numpy as np

from pca_cli.core.steps import Step
from pca_cli.core.steps.total import row_sums


def unit_rows(rows: np.ndarray) -> np.ndarray:
    squares = row_sums(np.square(rows))
    return rows / np.sqrt(np.where(squares > 0, squares, 1))


STEP = Step("normalised", lambda rows, _: unit_rows(rows), keeps_zeros=lambda _: True)
