"""Finding columns: by what a user typed, and by the names in a model or another table."""

import difflib
import fnmatch
import re
import unicodedata
from collections import defaultdict
from collections.abc import Container, Sequence
from itertools import chain

from pca_cli.core.errors import PcaError, listed, quoted


def folded(name: str) -> str:
    """Without differences of case, padding and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def locate(wanted: Sequence[str], columns: Sequence[str]) -> list[int | None]:
    """The position of each wanted name: exactly, else folded if that leaves no doubt, else None."""
    exact = {name: i for i, name in enumerate(columns)}
    found = [exact.get(name) for name in wanted]
    if None in found:
        taken, free, seekers = set(found), defaultdict(list), defaultdict(list)
        for i, name in enumerate(columns):
            if i not in taken:
                free[folded(name)].append(i)
        for j, name in enumerate(wanted):
            if found[j] is None:
                seekers[folded(name)].append(j)
        for key, places in seekers.items():
            if len(places) == len(free[key]) == 1:
                found[places[0]] = free[key][0]
    return found


def select(specs: Sequence[str], columns: Sequence[str], flag: str, what: str = "column") -> set[int]:
    """The positions named by comma-separated names, 1-based positions, ranges and globs."""
    exact = {name: i for i, name in enumerate(columns)}

    def one(text: str) -> int | None:
        if text in exact:
            return exact[text]
        if text.isdecimal() and 1 <= int(text) <= len(columns):
            return int(text) - 1
        return locate([text], columns)[0]

    def many(item: str) -> Sequence[int]:
        if (position := one(item)) is not None:
            return [position]
        for colon in re.finditer(":", item):
            ends = [item[: colon.start()], item[colon.end() :]]
            first, last = one(ends[0]) if ends[0] else 0, one(ends[1]) if ends[1] else len(columns) - 1
            if all(map(str.isdecimal, ends)) and (ends[0] in exact) != (ends[1] in exact):
                if max(map(int, ends)) > len(columns):
                    continue
                first, last = int(ends[0]) - 1, int(ends[1]) - 1  # both are names, or both positions
            if first is not None and last is not None and min(first, last) >= 0:
                return range(min(first, last), max(first, last) + 1)
        matches = re.compile(fnmatch.translate(item)).match
        if found := [i for i, name in enumerate(columns) if matches(name)]:
            return found
        raise no_such_column(item, columns, flag, what)

    return {position for item in items(specs, exact) for position in many(item)}


def items(specs: Sequence[str], columns: Container[str]) -> list[str]:
    """Each list split at its commas, unless it is one name."""
    lists = ([spec] if spec in columns else filter(None, map(str.strip, spec.split(","))) for spec in specs)
    return list(chain.from_iterable(lists))


def matching(specs: Sequence[str], columns: Sequence[str]) -> tuple[tuple[str, ...], list[str]]:
    """The items that match some column, and the others."""
    found, others = [], []
    for item in items(specs, columns):
        try:
            select([item], columns, "")
            found.append(item)
        except PcaError:
            others.append(item)
    return tuple(found), others


def no_such_column(name: str, columns: Sequence[str], flag: str, what: str = "column") -> PcaError:
    nearest = difflib.get_close_matches(name, columns[:50_000], cutoff=0.5)
    hint = f"The nearest: {listed(nearest)}." if nearest else f"There are {listed(columns, 10) or 'none'}."
    return PcaError(f"{flag} {quoted(name)} matches no {what}.", hint)
