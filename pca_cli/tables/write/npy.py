"""Scores as one NumPy matrix."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import IO

import numpy as np

from pca_cli.core.errors import PcaError
from pca_cli.tables.write.encoder import BaseEncoder, Result


class Encoder(BaseEncoder):
    matrix_only = True

    def encode(self, result: Result) -> np.ndarray:
        matrix = np.array(result.matrix, self.schema.types[0].to_pandas_dtype(), order="C")
        if result.valid is not None and not result.valid.all():
            if matrix.dtype.kind != "f":
                raise PcaError("a row has gaps, and codes in a .npy file cannot.", "Use --missing mean, or Parquet.")
            matrix[~result.valid] = np.nan
        return matrix

    @contextmanager
    def writer(self, file: IO[bytes]) -> Iterator[Callable[[np.ndarray], None]]:
        """The header counts the rows. NumPy leaves it room to grow, so it is written again at the end."""
        dtype, rows = np.dtype(self.schema.types[0].to_pandas_dtype()), 0

        def header() -> None:
            facts = {"descr": dtype.str, "fortran_order": False, "shape": (rows, len(self.schema))}
            np.lib.format.write_array_header_1_0(out, facts)

        def write(matrix: np.ndarray) -> None:
            nonlocal rows
            rows += len(matrix)
            out.write(matrix.data)

        with nullcontext(file) if file.mode == "xb" else tempfile.TemporaryFile() as out:
            header()
            yield write
            out.seek(0)
            header()
            if out is not file:
                out.seek(0)
                shutil.copyfileobj(out, file)
