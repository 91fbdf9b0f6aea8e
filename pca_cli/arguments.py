"""The data that a Python caller passes, as the pipeline takes it."""

import os
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from pca_cli.core.coding import unnamed
from pca_cli.core.errors import PcaError
from pca_cli.tables.reading import Reading
from pca_cli.tables.table import Matrix


def table_of(data: Any, reading: Reading, names: Sequence[str] | None = None) -> Any:
    """A matrix has the columns of these `names`, unless it is to be turned."""
    names = None if reading.transpose else names
    if isinstance(data, str | os.PathLike):
        return os.fspath(data)
    if is_from("pandas", data) and data.ndim == 2:
        if reading.transpose and not isinstance(data.index, sys.modules["pandas"].RangeIndex):
            data = data.set_axis(data.index.to_flat_index().map(str)).reset_index(names="")  # it names the measurements
        return data.iloc[: reading.rows]
    if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"):
        return pa.RecordBatchReader.from_stream(data).read_all()  # pa.table would load pandas
    if not (isinstance(data, np.ndarray) or hasattr(data, "tocsr")):
        raise TypeError(f"a {type(data).__name__} is no table, matrix or path")
    if data.ndim != 2 or (names is not None and data.shape[1] != len(names)):
        raise PcaError(f"the array has the shape {data.shape}, not (rows, {len(names) if names else 'columns'}).")
    if (data.dtype.kind not in "iuf" and isinstance(data, np.ndarray)) or np.ma.isMaskedArray(data):
        import pandas as pd

        return pd.DataFrame(data, columns=list(names or unnamed(data.shape[1])))
    return Matrix(data, names)


def by_name(labelled: Any, names: Sequence[str]) -> Any:
    """A frame or a series that has these names, in their order."""
    labels = getattr(labelled, "columns", getattr(labelled, "index", ()))
    own = {str(label): label for label in (() if isinstance(labelled, pa.Table) or callable(labels) else labels)}
    return labelled[[own[name] for name in names]] if own.keys() >= set(names) else labelled


def is_from(library: str, data: Any) -> bool:
    return library in sys.modules and isinstance(data, sys.modules[library].DataFrame)
