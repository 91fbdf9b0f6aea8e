"""Which columns are carried unless the user says otherwise, and why."""

import re

import numpy as np

from pca_cli.tables.table import Profile, Table

_IDENTIFIER = re.compile(
    r"(.* )?(id|ids|uid|uuid|labels)|id .*"
    r"|(row |sample |record )?(index|idx|obs)|level 0|(s|sl|sr|serial) no|(class|target) (code|index)"
    r"|(user|customer|client|patient|subject|sample|row|record|item|product|order|gene|person|student|movie)id"
    r"|entrez( ?gene)?( ?id)?|gene|probe"
    r"|row ?(names?|num|number|no)?|observation"
)
_CODE = re.compile(r"(.* )?(code|fips|zip|zipcode|postcode|geoid|date|timestamp|epoch)( m49)?|(time )?period")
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
_YEAR, _MONTH = (1000, 2200), (1, 12)
_CALENDAR = dict.fromkeys(("year", "yr", "yyyy", "#yy"), _YEAR) | dict.fromkeys(("month", "mm", "mo"), _MONTH)
_CALENDAR |= dict.fromkeys(("day", "dd", "dy", "doy"), (1, 366))
_CALENDAR["title"] = _YEAR  # what the UK's statistics office has above the years
_TARGETS = ("target", "label", "class")
_NUMERIC = ("integers", "numbers", "vector")
_SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d)*|\.\.\.1")  # as pandas and readr name it when they read it back


def carried_by_default(table: Table, profile: Profile) -> dict[int, str]:
    """Why each column that is not measured by default is carried."""
    columns, kinds = table.columns, profile.kinds
    if table.turned:
        return {j: kind for j, kind in enumerate(kinds) if kind not in _NUMERIC}
    reasons = {j: why for j, kind in enumerate(kinds) if (why := reason_by_name(j, columns[j], kind))}
    start = [name.lstrip("#").lower() for name in columns[:6]]
    for count in range(2, 7):
        if whose := _FIXED.get(" ".join(start[:count])):
            reasons |= dict.fromkeys(range(count), f"{whose} fixed columns")
    dated = {
        j: _CALENDAR[name] for j, name in enumerate(map(str.lower, columns)) if name in _CALENDAR and j not in reasons
    }
    counter = kinds[0] == "integers" and 0 not in reasons and len(columns) - len(reasons) > 1
    chosen = sorted({*dated, *[0] * counter} - profile.lengths.keys())
    heads = dict(zip(chosen, map(table.numbers, table.head(chosen)), strict=True))
    dates = [j for j, values in heads.items() if j in dated and _within(values, *dated[j])]
    if any(dated[j] == _YEAR for j in dates):
        reasons |= dict.fromkeys(dates, "calendar")
    run = heads[0] if counter and len(columns) - len(reasons) > 2 else np.empty(0)
    if len(run) > 4 and run[0] in (0, 1) and (np.diff(run) == 1).all():
        reasons[0] = "counts the rows"
    return reasons


def reason_by_name(position: int, name: str, kind: str) -> str | None:
    if kind not in _NUMERIC:
        return kind
    if (position == 0 and not name) or _SAVED_INDEX.fullmatch(name):
        return "row names"
    if name.startswith("__index_level_"):
        return "index"
    if kind != "integers" and not name.rstrip(" _.:)]").lower().endswith(_TARGETS):
        return None
    words = _words(name)
    if words.rpartition(" ")[2] in _TARGETS:
        return "target"
    return "identifier" if kind == "integers" and (name in ("#", "No.") or _IDENTIFIER.fullmatch(words)) else None


def _words(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z0-9])(?=[A-Z])", " ", name).lower().strip()


def _within(values: np.ndarray, least: int, most: int) -> bool:
    values = values[np.isfinite(values)]
    return len(values) > 0 and bool(((least <= values) & (values <= most) & (np.floor(values) == values)).all())


def named_like_a_code(name: str) -> bool:
    return bool(_CODE.fullmatch(_words(name)))
