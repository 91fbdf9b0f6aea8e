"""Each row rescaled to length 1. A row of zeros stays zero."""

import numpy as np

from pca_cli.core.steps import Step


def unit_rows(rows: np.ndarray) -> np.ndarray:
    squares = np.einsum("ij,ij->i", rows, rows)
    holed = np.flatnonzero(np.isnan(squares))
    squares[holed] = np.nansum(np.square(rows[holed]), axis=1)
    return rows / np.sqrt(np.where(squares > 0, squares, 1))[:, None]


STEP = Step("normalised", lambda rows, _: unit_rows(rows))
