"""Which columns of a table are measurements and which are carried."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from pca_cli.core.errors import PcaError, UsageError, listed, quoted, to_paste
from pca_cli.core.methods import method_of
from pca_cli.core.recipe import Recipe
from pca_cli.tables.levels import distinct_levels
from pca_cli.tables.names import items, select
from pca_cli.tables.roles.defaults import carried_by_default, named_like_a_code, reason_by_name
from pca_cli.tables.roles.margins import PIVOT_MARGINS, margins
from pca_cli.tables.table import Profile, Table, check_width
from pca_cli.tables.text.values.kinds import MOSTLY

_LABELS = ("text", "booleans", "codes")


@dataclass(frozen=True, eq=False)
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
    included = select(recipe.include, columns, "--include")
    weights = None if recipe.weights is None else _one(recipe.weights, columns, "--weights")
    named = items(recipe.categories, columns)
    categories = select([item for item in named if item != "auto"], columns, "--categories")
    if weights in categories:
        raise UsageError(f"--weights and --categories both name {quoted(columns[weights or 0])}.")
    if recipe.columns:
        chosen = select(recipe.columns, columns, "-c") | included
        reasons, doubts = {i: "not chosen" for i in range(len(columns)) if i not in chosen}, list[str]()
    else:
        reasons, doubts = _by_default(table, profile, included, {*excluded, *against, *categories, weights})
    reasons = {i: why for i, why in {**reasons, **dict.fromkeys(excluded, "excluded")}.items() if i not in against}
    reasons |= {} if weights is None else {weights: "weights"}
    few = _with_few_levels(table, profile, reasons, na, most=len(columns) if "auto" in named else 10)
    tentative = (few.keys() - reasons.keys() or few.keys()) - categories if "auto" in named else set()
    categories = (categories | tentative) - excluded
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

    return Selection(
        spread(measured),
        spread(sorted(against)),
        carried,
        categories=[columns[i] for i in sorted(categories)],
        tentative=[columns[i] for i in tentative],
        weights=None if weights is None else columns[weights],
        notes=[f"--categories auto would also measure {listed(offers, 4)}"] * (bool(offers) and not profile.lengths),
        doubts=doubts,
    )


def describe(reasons: Sequence[tuple[str, str]]) -> str:
    """'species, island (text), year (excluded)'."""
    return ", ".join(f"{listed(names, 4)} ({reason})" for reason, names in _grouped(reasons).items())


def _by_default(
    table: Table, profile: Profile, included: set[int], settled: Collection[int | None]
) -> tuple[dict[int, str], list[str]]:
    """Why columns are carried, and cautions about others. The user has `settled` the roles of some."""
    columns = table.columns
    if not profile.kinds:
        return {}, []
    reasons = {i: why for i, why in carried_by_default(table, profile).items() if i not in included}
    vectors = [i for i in profile.lengths if i not in settled and i not in reasons]
    if len(vectors) > 1:
        names = [columns[i] for i in vectors]
        raise PcaError(
            f"{table.name} has several vector columns: {listed(names)}.",
            f"Choose one, as with {to_paste('-c', names[0])}",
        )
    if vectors:
        return {i: reasons.get(i, "beside a vector") for i in set(range(len(columns))) - {*vectors, *included}}, []
    if table.turned:
        return reasons, []
    numeric = [i for i in range(len(columns)) if i not in reasons]
    sums = [i for i in margins(table, numeric) if i not in included and i not in settled]
    reasons |= {i: "sums up other columns" for i in sums if columns[i] in PIVOT_MARGINS}
    codes = [i for i in numeric[:200] if profile.kinds[i] == "integers" and named_like_a_code(columns[i])]
    suspects = {
        "the sum or mean of other columns": [columns[i] for i in sums if i not in reasons],
        "named like codes or dates": [columns[i] for i in codes if not included and i not in settled],
    }
    return reasons, [
        f"{what}: {listed(names)}; to carry them, use {to_paste('-x', *names)}"
        for what, names in suspects.items()
        if names
    ]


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
        and not (j in reasons and reason_by_name(j, table.columns[j], "integers"))
    ][:most]
    counts = zip(labels, (distinct_levels(head, na) for head in table.head(labels)), strict=True)
    return {j: count for j, count in counts if count is not None}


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
