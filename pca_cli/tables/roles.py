"""Which columns of a table are measurements and which are carried."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pca_cli.core.errors import PcaError, UsageError, counted, listed, to_paste
from pca_cli.core.methods import method_of
from pca_cli.core.recipe import Recipe
from pca_cli.tables.names import locate, select
from pca_cli.tables.table import Profile, Roles, Table, check_width

_IDENTIFIER = re.compile(
    r"(.* )?(id|ids|uid|uuid|labels)|id .*"
    r"|(row |sample |record )?(index|idx|obs)|(class|target) (code|index)"
    r"|(user|customer|client|patient|subject|sample|row|record|item|product|order|gene|person|student|movie)id"
    r"|entrez( ?gene)?( ?id)?|gene|probe"
    r"|row ?(names?|num|number|no)?|observation"
)
_FIXED = {  # the columns that these formats always begin with
    "PLINK's fixed columns": ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"],
    "featureCounts' fixed columns": ["Geneid", "Chr", "Start", "End", "Strand", "Length"],
}
_CALENDAR = {"year": (1000, 2200), "yr": (1000, 2200), "yyyy": (1000, 2200), "month": (1, 12), "day": (1, 366)}
_NUMERIC = ("integers", "numbers", "vector")
_ITEM = re.compile(r"(.*)\[(0|[1-9][0-9]*)\]", re.S)


@dataclass(frozen=True)
class Selection:
    """The measurements of a data set, by name, and why the other columns of its first table are carried."""

    measured: Sequence[str]
    against: Sequence[str] = ()
    reasons: Sequence[tuple[str, str]] = ()

    @property
    def cautions(self) -> list[str]:
        marked = [name for name, reason in self.reasons if reason == "marked numbers"]
        return [
            f"carried, as every number has a mark or a unit: {listed(marked)}; to measure them, use --parse-numbers"
        ] * bool(marked)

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
        chosen = select(recipe.columns, columns, "-c") | select(recipe.include, columns, "--include")
        reasons = {i: "not chosen" for i in range(len(columns)) if i not in chosen}
    else:
        included = select(recipe.include, columns, "--include")
        reasons = {i: why for i, why in _defaults(table, profile).items() if i not in included} if profile.kinds else {}
        vectors = [i for i in profile.lengths if i not in excluded | against | reasons.keys()]
        if len(vectors) > 1:
            names = [columns[i] for i in vectors]
            raise PcaError(
                f"{table.name} has several vector columns: {listed(names)}.",
                f"Choose one, as with {to_paste('-c', names[0])}",
            )
        if vectors:
            reasons = {
                i: reasons.get(i, "beside a vector") for i in range(len(columns)) if i not in {*vectors, *included}
            }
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
            _advice(carried, recipe),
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
            if at is not None and table.holds_vectors(at)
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


def _defaults(table: Table, profile: Profile) -> dict[int, str]:
    """Why each column that is not measured by default is carried."""
    columns, kinds = table.columns, profile.kinds
    if table.turned:
        return {j: kind for j, kind in enumerate(kinds) if kind not in _NUMERIC}
    reasons = {j: why for j, kind in enumerate(kinds) if (why := _by_name(j, columns[j], kind))}
    for why, names in _FIXED.items():
        reasons |= dict.fromkeys(range(len(names)), why) if list(columns[: len(names)]) == names else {}
    dated = {
        j: _CALENDAR[name] for j, name in enumerate(map(str.lower, columns)) if name in _CALENDAR and j not in reasons
    }
    counter = kinds[0] == "integers" and 0 not in reasons and len(columns) - len(reasons) > 2
    chosen = sorted({*dated, *[0] * counter} - profile.lengths.keys())
    heads = dict(zip(chosen, map(table.numbers, table.head(chosen)), strict=True))
    dates = [j for j, values in heads.items() if j in dated and _within(values, *dated[j])]
    if any(dated[j][0] > 1 for j in dates):
        reasons |= dict.fromkeys(dates, "calendar")
    if counter and len(heads[0]) > 4 and heads[0][0] in (0, 1) and (np.diff(heads[0]) == 1).all():
        reasons.setdefault(0, "counts the rows")
    return reasons


def _by_name(position: int, name: str, kind: str) -> str | None:
    if kind not in _NUMERIC:
        return kind
    if position == 0 and name in ("", "Unnamed: 0"):
        return "row names"
    if name.startswith("__index_level_"):
        return "index"
    if kind != "integers" and not name.rstrip(" _.:)]").lower().endswith(("target", "label", "class")):
        return None
    words = re.sub(r"[\W_]+|(?<=[a-z0-9])(?=[A-Z])", " ", name).lower().strip()
    if words.rpartition(" ")[2] in ("target", "label", "class"):
        return "target"
    return "identifier" if kind == "integers" and (name in ("#", "No.") or _IDENTIFIER.fullmatch(words)) else None


def _within(values: np.ndarray, least: int, most: int) -> bool:
    values = values[~np.isnan(values)]
    return len(values) > 0 and bool(((least <= values) & (values <= most) & (np.floor(values) == values)).all())


def _advice(carried: Sequence[tuple[str, str]], recipe: Recipe) -> str:
    """For a table with nothing to measure."""
    if any(reason == "marked numbers" for _, reason in carried):
        return "To read the numbers without their marks, use --parse-numbers"
    if usable := [
        name for name, reason in carried if name and reason in ("identifier", "target", "calendar", "booleans")
    ]:
        return f"To measure those that hold numbers, use {to_paste('--include', *usable[:20])}"
    return "Leave fewer out." if recipe.exclude else "Is its separator one that needs --delimiter, or its top --skip?"


def _item_names(name: str, length: int | None) -> list[str]:
    return [name] if length is None else [f"{name}[{i}]" for i in range(length)]
