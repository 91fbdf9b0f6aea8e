"""Finding a data set's measurements in one of its tables."""

import re
from collections.abc import Sequence

import numpy as np

from pca_cli.core.errors import PcaError, counted, listed
from pca_cli.tables.arrays import as_text
from pca_cli.tables.names import locate
from pca_cli.tables.table import Roles, Table

_ITEM = re.compile(r"(.*)\[(0|[1-9][0-9]*)\]", re.S)


def bind(table: Table, names: Sequence[str]) -> tuple[Roles, np.ndarray | None]:
    """Find the measurements in `table` by name; all its other columns are carried.

    Also gives what puts them in the order of `names`, with vectors spread out, unless they are in it.
    """
    columns = table.columns
    if not names:
        return Roles(np.empty(0, int), range(len(columns))), None
    found = locate(names, columns)
    items = [0] * len(names)
    lengths: dict[int, int] = {}
    if None in found:  # name[0], name[1] and so on may be one column of vectors
        absent = {j: match for j, at in enumerate(found) if at is None and (match := _ITEM.fullmatch(names[j]))}
        stems = list({match[1] for match in absent.values()})
        vectors = {
            stem: at
            for stem, at in zip(stems, locate(stems, columns), strict=True)
            if at is not None and table.holds_vectors(at)
        }
        for j, match in absent.items():
            if (at := vectors.get(match[1])) is not None:
                found[j], items[j] = at, int(match[2])
                lengths[at] = max(lengths.get(at, 0), items[j] + 1)
    positions = np.array(required(table, names, found))
    measured, inverse = np.unique(positions, return_inverse=True)
    widths = np.array([lengths.get(at, 1) for at in measured.tolist()])
    order = (np.cumsum(widths) - widths)[inverse] + items
    carried = sorted(set(range(len(columns))) - set(found))
    return Roles(measured, carried, lengths), None if np.array_equal(order, np.arange(widths.sum())) else order


def required(table: Table, names: Sequence[str], found: Sequence[int | None]) -> list[int]:
    """The positions where the `names` were `found`, if they all were."""
    if missing := [name for name, at in zip(names, found, strict=True) if at is None]:
        labels = as_text(table.head([0])[0]).to_pylist() if len(missing) > 5 and table.columns else []
        raise PcaError(
            f"{table.name} lacks {counted(len(missing), 'column')}: {listed(missing, 10)}.",
            "Those are its rows, so use --transpose"
            if {*labels} & {*missing}
            else f"It has {listed(table.columns, 10)}.",
        )
    return [at for at in found if at is not None]
