"""What pandas notes in an Arrow schema."""

import json

import numpy as np
import pyarrow as pa


def register_types(schema: pa.Schema) -> bool:
    """Arrow takes periods and intervals for integers and structs until pandas has converted one. True if it has any."""
    description = schema.serialize().to_pybytes()
    if found := b"pandas.period" in description or b"pandas.interval" in description:
        import pandas as pd

        pa.array(pd.period_range("2000", periods=1, freq="D"))
    return found


def index_of(schema: pa.Schema, rows: int) -> tuple[list[str] | None, str, range | None]:
    """The columns that hold the index, or None if the metadata is damaged; the name and labels of any range.

    pandas stores evenly spaced labels, such as ids from 1, as a range. Its default 0, 1, 2 says nothing.
    """
    try:
        levels = list(json.loads((schema.metadata or {}).get(b"pandas", "{}")).get("index_columns", []))
        for level in (level for level in levels if isinstance(level, dict)):
            name, labels = level["name"], range(level["start"], level["stop"], level["step"])
            if len(labels) == rows and (name is not None or labels != range(rows)):
                np.array([labels.start, labels.stop], np.int64)
                return [], "index" if name is None else str(name), labels
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        return None, "", None
    return levels, "", None
