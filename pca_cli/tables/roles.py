"""Which columns of a table are measurements and which are carried."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pca_cli.core.errors import PcaError, UsageError, counted, listed
from pca_cli.core.methods import method_of
from pca_cli.core.recipe import Recipe
from pca_cli.tables.names import locate, select
from pca_cli.tables.table import Roles, Table, check_width
from pca_cli.tables.typed.columns import is_vector

_IDENTIFIER = re.compile(
    r"(.* )?(id|ids|uid|uuid|label|labels)|id .*"
    r"|(row |sample |record )?(index|idx|obs|class|target)|(class|target) (code|index)"
    r"|(user|customer|client|patient|subject|sample|row|record|item|product|order|gene|person|student|movie)id"
    r"|entrez( ?gene)?( ?id)?|gene|probe"
    r"|row ?(names?|num|number|no)?|observation"
)
_ITEM = re.compile(r"(.*)\[(0|[1-9][0-9]*)\]", re.S)


@dataclass(frozen=True)
class Selection:
    """The measurements of a data set, by name, and why the other columns of its first table are carried."""

    measured: Sequence[str]
    against: Sequence[str] = ()
    reasons: Sequence[tuple[str, str]] = ()

    @property
    def watched(self) -> list[str]:
        """The columns that are carried only because they began empty."""
        return [name for name, reason in self.reasons if reason == "empty"]


def choose(tables: Sequence[Table], recipe: Recipe) -> Selection:
    """By the first table that has rows."""
    for table in tables:
        if (profile := table.profile()).kinds:
            break
    columns = table.columns
    excluded, against = select(recipe.exclude, columns, "-x"), select(recipe.against, columns, "--against")
    if recipe.columns:
        chosen = select(recipe.columns, columns, "-c")
        reasons = {i: "not chosen" for i in range(len(columns)) if i not in chosen}
    else:
        reasons = {i: reason for i, kind in enumerate(profile.kinds) if (reason := _reason(i, columns[i], kind))}
        vectors = [i for i in profile.lengths if i not in excluded | against]
        if len(vectors) > 1:
            names = [columns[i] for i in vectors]
            raise PcaError(f"{table.name} has several vector columns: {listed(names)}.", "Choose with -c.")
        if vectors:
            reasons = {i: reasons.get(i, "beside a vector") for i in range(len(columns)) if i != vectors[0]}
    reasons = {i: why for i, why in {**reasons, **dict.fromkeys(excluded, "excluded")}.items() if i not in against}
    measured = [i for i in range(len(columns)) if i not in reasons]
    if method_of(recipe).paired and not 0 < len(against) < len(measured):
        raise UsageError(
            f"--method {recipe.method} needs two blocks of columns.", "Name the second with --against COLS."
        )
    carried = [(columns[i], reasons[i]) for i in sorted(reasons)]
    if not measured:
        raise PcaError(
            f"{table.name} has no column of numbers to fit; it has {describe(carried) or 'no columns'}.",
            "Choose columns with -c; for a text file, check --delimiter and --skip.",
        )
    check_width(table.name, len(measured) + sum(profile.lengths.get(i, 1) - 1 for i in measured))

    def spread(positions: Sequence[int]) -> list[str]:
        return [name for i in positions for name in _item_names(columns[i], profile.lengths.get(i))]

    return Selection(spread(measured), spread(sorted(against)), carried)


def bind(table: Table, names: Sequence[str]) -> tuple[Roles, np.ndarray | None]:
    """Find the measurements in `table` by name; all its other columns are carried.

    Also gives what puts them in the order of `names`, with vectors spread out, unless they are in it.
    """
    columns = table.columns
    found = locate(names, columns)
    items = [0] * len(names)
    lengths: dict[int, int] = {}
    if None in found:  # name[0], name[1] and so on may be one column of vectors
        absent = {j: match for j, at in enumerate(found) if at is None and (match := _ITEM.fullmatch(names[j]))}
        stems = list({match[1] for match in absent.values()})
        vectors = {
            stem: at
            for stem, at in zip(stems, locate(stems, columns), strict=True)
            if at is not None and is_vector(table.type_of(at))
        }
        for j, match in absent.items():
            if (at := vectors.get(match[1])) is not None:
                found[j], items[j] = at, int(match[2])
                lengths[at] = max(lengths.get(at, 0), items[j] + 1)
    if missing := [name for name, at in zip(names, found, strict=True) if at is None]:
        raise PcaError(
            f"{table.name} lacks {counted(len(missing), 'column')}: {listed(missing, 10)}.",
            f"It has {listed(columns, 10)}.",
        )
    positions = np.array(found)
    measured, inverse = np.unique(positions, return_inverse=True)
    widths = np.array([lengths.get(at, 1) for at in measured.tolist()])
    order = (np.cumsum(widths) - widths)[inverse] + items
    carried = sorted(set(range(len(columns))) - set(found))
    return Roles(measured, carried, lengths), None if np.array_equal(order, np.arange(widths.sum())) else order


def describe(reasons: Sequence[tuple[str, str]]) -> str:
    """'species, island (text), year (excluded)'."""
    groups = defaultdict(list)
    for name, reason in reasons:
        groups[reason].append(name or "column 1")
    return ", ".join(f"{listed(names, 4)} ({reason})" for reason, names in groups.items())


def _reason(position: int, name: str, kind: str) -> str | None:
    if kind not in ("integers", "numbers", "vector"):
        return kind
    if position == 0 and name in ("", "Unnamed: 0"):
        return "row names"
    if name.startswith("__index_level_"):
        return "index"
    if kind == "integers":
        words = re.sub(r"[\W_]+|(?<=[a-z0-9])(?=[A-Z])", " ", name).lower().strip()
        if name in ("#", "No.") or _IDENTIFIER.fullmatch(words):
            return "identifier"
    return None


def _item_names(name: str, length: int | None) -> list[str]:
    return [name] if length is None else [f"{name}[{i}]" for i in range(length)]
