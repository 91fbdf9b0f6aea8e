"""Which columns of a table are measurements and which are carried."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pca_cli.core.errors import PcaError, UsageError, counted, listed, quoted, to_paste
from pca_cli.core.methods import method_of
from pca_cli.core.recipe import Recipe
from pca_cli.tables.arrays import as_text
from pca_cli.tables.levels import distinct_levels
from pca_cli.tables.names import locate, select
from pca_cli.tables.table import Profile, Roles, Table, check_width
from pca_cli.tables.text.values.kinds import MOSTLY

_IDENTIFIER = re.compile(
    r"(.* )?(id|ids|uid|uuid|labels)|id .*"
    r"|(row |sample |record )?(index|idx|obs)|(class|target) (code|index)"
    r"|(user|customer|client|patient|subject|sample|row|record|item|product|order|gene|person|student|movie)id"
    r"|entrez( ?gene)?( ?id)?|gene|probe"
    r"|row ?(names?|num|number|no)?|observation"
)
_CODE = re.compile(r"(.* )?(code|fips|zip|zipcode|postcode|geoid|date|timestamp|epoch)( m49)?")
_FIXED = {  # the columns that these formats always begin with
    "fid iid pat mat sex phenotype": "PLINK's",
    "fid iid": "PLINK's",
    "chr snp (c)m pos counted alt": "PLINK's",
    "geneid chr start end strand length": "featureCounts'",
    "chr start end": "BED's",
    "chrom start end": "BED's",
    "target_id length eff_length": "kallisto's",
    "name length effectivelength": "Salmon's",
}
_CALENDAR = dict.fromkeys(("year", "yr", "yyyy", "#yy"), (1000, 2200)) | {
    "month": (1, 12),
    "mm": (1, 12),
    "day": (1, 366),
    "dd": (1, 31),
}
_NUMERIC = ("integers", "numbers", "vector")
_LABELS = ("text", "booleans", "codes")
_ITEM = re.compile(r"(.*)\[(0|[1-9][0-9]*)\]", re.S)


@dataclass(frozen=True)
class Selection:
    """The measurements of a data set, by name, and why the other columns of its first table are carried."""

    measured: Sequence[str]
    against: Sequence[str] = ()
    reasons: Sequence[tuple[str, str]] = ()
    categories: Sequence[str] = ()  # measured too, by their levels
    tentative: Collection[str] = ()  # those of them that `auto` gives up unless they turn out to have a few
    weights: str | None = None
    dropped: Collection[str] = ()  # neither measured nor carried
    notes: Sequence[str] = ()
    doubts: Sequence[str] = ()

    def carrying(self, names: Collection[str], reason: str) -> "Selection":
        """With these measurements carried instead."""
        measured, categories = (
            [name for name in each if name not in names] for each in (self.measured, self.categories)
        )
        reasons = [*self.reasons, *((name, reason) for name in names)]
        return replace(self, measured=measured, categories=categories, reasons=reasons)

    @property
    def cautions(self) -> list[str]:
        found = list(self.doubts)
        for reason, names in _grouped(self.reasons).items():
            if reason == "marked numbers":
                found.append(
                    f"carried, as every number has a mark or a unit: {listed(names)}; "
                    "to measure them, use --parse-numbers"
                )
            elif reason.startswith(MOSTLY):
                word = reason.removeprefix(MOSTLY)
                found.append(
                    f"carried, as most cells are {quoted(word)}: {listed(names)}; "
                    f"if that marks a gap, use {to_paste('--na', word)}"
                )
        return found

    @property
    def watched(self) -> list[str]:
        """The columns that are carried only because they began empty."""
        return [name for name, reason in self.reasons if reason == "empty"]


def choose(tables: Sequence[Table], recipe: Recipe, na: Sequence[str] = ()) -> Selection:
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
    weights = None if recipe.weights is None else _one(recipe.weights, columns, "--weights")
    reasons |= {} if weights is None else {weights: "weights"}
    named = [item for spec in recipe.categories for item in ([spec] if spec in columns else spec.split(","))]
    categories = select([item for item in named if item != "auto"], columns, "--categories")
    few = _with_few_levels(table, profile, reasons, na, most=len(columns) if "auto" in named else 10)
    tentative = (few.keys() - reasons.keys() or few.keys()) - categories if "auto" in named else set()
    if weights in categories:
        raise UsageError(f"--weights and --categories both name {quoted(columns[weights or 0])}.")
    categories = (categories | tentative) - excluded - {weights}
    reasons = {i: why for i, why in reasons.items() if i not in categories}
    measured = [i for i in range(len(columns)) if i not in reasons and i not in categories]
    if method_of(recipe).paired and not 0 < len(against) < len(measured) + len(categories):
        raise UsageError(
            f"--method {recipe.method} needs two blocks of columns.", "Name the second with --against COLS."
        )
    carried = [(columns[i], reasons[i]) for i in sorted(reasons)]
    offers = [columns[i] for i, count in few.items() if count > 1 and reasons.get(i) in _LABELS and not named]
    if not measured and not categories:
        raise PcaError(
            f"{table.name} has no column of numbers to fit; it has {describe(carried) or 'no columns'}.",
            _advice(carried, recipe, bool(offers)),
        )
    check_width(table.name, len(measured) + sum(profile.lengths.get(i, 1) - 1 for i in measured))

    def spread(positions: Sequence[int]) -> list[str]:
        return [name for i in positions for name in _item_names(columns[i], profile.lengths.get(i))]

    whole = (
        []
        if recipe.columns or recipe.include or table.turned
        else [i for i in measured[:200] if profile.kinds[i : i + 1] == ["integers"]]
    )
    codes = [columns[i] for i in whole if _CODE.fullmatch(_words(columns[i]))]
    return Selection(
        spread(measured),
        spread(sorted(against)),
        carried,
        categories=[columns[i] for i in sorted(categories)],
        tentative=[columns[i] for i in tentative],
        weights=None if weights is None else columns[weights],
        notes=[f"--categories auto would also measure {listed(offers, 4)}"] * (bool(offers) and not profile.lengths),
        doubts=[f"named like codes or dates: {listed(codes)}; to carry them, use {to_paste('-x', *codes)}"]
        * bool(codes),
    )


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


def describe(reasons: Sequence[tuple[str, str]]) -> str:
    """'species, island (text), year (excluded)'."""
    return ", ".join(f"{listed(names, 4)} ({reason})" for reason, names in _grouped(reasons).items())


def _grouped(reasons: Sequence[tuple[str, str]]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name, reason in reasons:
        groups[reason].append(name or "column 1")
    return groups


def _one(spec: str, columns: Sequence[str], flag: str) -> int:
    if len(found := select([spec], columns, flag)) != 1:
        raise UsageError(f"{flag} takes one column, and {quoted(spec)} names {len(found)}.")
    return found.pop()


def _with_few_levels(
    table: Table, profile: Profile, reasons: dict[int, str], na: Sequence[str], most: int
) -> dict[int, int]:
    """How many levels the first rows have, for those of the first columns of labels that may have few."""
    labels = [
        j
        for j, kind in enumerate(profile.kinds)
        if kind in _LABELS
        and reasons.get(j) not in ("excluded", "weights")
        and not (j in reasons and _by_name(j, table.columns[j], "integers"))
    ][:most]
    counts = zip(labels, (distinct_levels(head, na) for head in table.head(labels)), strict=True)
    return {j: count for j, count in counts if count is not None}


def _defaults(table: Table, profile: Profile) -> dict[int, str]:
    """Why each column that is not measured by default is carried."""
    columns, kinds = table.columns, profile.kinds
    if table.turned:
        return {j: kind for j, kind in enumerate(kinds) if kind not in _NUMERIC}
    reasons = {j: why for j, kind in enumerate(kinds) if (why := _by_name(j, columns[j], kind))}
    start = [name.lstrip("#").lower() for name in columns[:6]]
    for count in range(2, 7):
        if whose := _FIXED.get(" ".join(start[:count])):
            reasons |= dict.fromkeys(range(count), f"{whose} fixed columns")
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
    if (position == 0 and not name) or re.fullmatch(r"Unnamed: 0(\.\d)*", name):
        return "row names"
    if name.startswith("__index_level_"):
        return "index"
    if kind != "integers" and not name.rstrip(" _.:)]").lower().endswith(("target", "label", "class")):
        return None
    words = _words(name)
    if words.rpartition(" ")[2] in ("target", "label", "class"):
        return "target"
    return "identifier" if kind == "integers" and (name in ("#", "No.") or _IDENTIFIER.fullmatch(words)) else None


def _words(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z0-9])(?=[A-Z])", " ", name).lower().strip()


def _within(values: np.ndarray, least: int, most: int) -> bool:
    values = values[np.isfinite(values)]
    return len(values) > 0 and bool(((least <= values) & (values <= most) & (np.floor(values) == values)).all())


def _advice(carried: Sequence[tuple[str, str]], recipe: Recipe, has_levels: bool) -> str:
    """For a table with nothing to measure."""
    if any(reason == "marked numbers" for _, reason in carried):
        return "To read the numbers without their marks, use --parse-numbers"
    if has_levels:
        return "To measure text by its levels, use --categories auto"
    if usable := [
        name for name, reason in carried if name and reason in ("identifier", "target", "calendar", "booleans")
    ]:
        return f"To measure those that hold numbers, use {to_paste('--include', *usable[:20])}"
    return "Leave fewer out." if recipe.exclude else "Is its separator one that needs --delimiter, or its top --skip?"


def _item_names(name: str, length: int | None) -> list[str]:
    return [name] if length is None else [f"{name}[{i}]" for i in range(length)]
