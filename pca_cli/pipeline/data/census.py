"""Passes that come before a fit, where it takes all the rows to tell which columns there are."""

from collections import Counter, deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from pca_cli.core.coding import Category, Coding, level_key
from pca_cli.core.errors import PcaError, listed, quoted, to_paste
from pca_cli.core.moments import Margins
from pca_cli.pipeline.data.categories import MOST_COUNTED
from pca_cli.pipeline.data.dataset import Dataset
from pca_cli.pipeline.plan import Plan, keeping, rows_to_see
from pca_cli.pipeline.run.passes import Start, first_pass, look_ahead
from pca_cli.pipeline.run.runtime import Runtime
from pca_cli.pipeline.run.work import Work
from pca_cli.tables.block import Block
from pca_cli.tables.levels import FEW
from pca_cli.tables.roles.selection import Selection

MOST_LEVELS = 1000


def settled(
    selection: Selection, coding: Coding, bind: Callable[[Selection, Coding], Dataset], runtime: Runtime
) -> tuple[Selection, Coding]:
    """Without the columns that have too many gaps or levels, and with the levels of the usable rows added."""
    data = bind(selection, Coding(()))
    recipe = replace(
        data.recipe, normalize=None, log=False, sample=None, missing="mean" if data.recipe.fills else "drop"
    )
    data = replace(data, recipe=recipe, draft=True, carry=False)
    plan = Plan(False, "nothing", on_cluster=runtime.clusters(data.shape))
    audit = first_pass(look_ahead(data, runtime), Work(_nothing, sparse=True), plan, runtime).audit
    gaps, levels, bar = audit.gaps, audit.new_levels(data), recipe.max_missing
    counts = dict(zip(data.coding.inputs, () if gaps.counts is None else gaps.counts.tolist(), strict=False))
    holed = [name for name, count in counts.items() if bar is not None and count > (bar + 1e-12) * gaps.rows]
    unfit = [
        name for name in selection.categories if name in selection.tentative and not 2 <= _count(levels[name]) <= FEW
    ]
    selection = selection.carrying(unfit, "text").carrying(
        dict.fromkeys(n for n in holed if n not in unfit), "too many gaps"
    )
    if not selection.measured and not selection.categories:
        problem = (
            f"too many gaps in {listed(holed)}" if holed else f"{listed(unfit)} cannot be measured by 2 to {FEW} levels"
        )
        raise PcaError(f"{data.name} has no measurement left: {problem}.", "Raise --max-missing." * bool(holed))
    if lone := [name for name in unfit if _count(levels[name]) == 1]:
        runtime.note(f"one level, so carried: {listed(lone)}; if later rows will add more, name them in --categories")
    if holed and data.parts[0].table.turned:
        runtime.note(f"left out for too many gaps: {listed(holed)}")
    if selection.categories and any(counts.get(name) for name in (*holed, *unfit)):  # more rows are usable without them
        return settled(selection, coding, bind, runtime)
    known = {category.name: category for category in coding.categories}
    categories = [known.get(name, Category(name)).including(+levels[name]) for name in selection.categories]
    for category in categories:
        _check(category, audit.usable, category.name in known, data.name)
    if len(set(names := Coding(selection.measured, None, categories).columns)) < len(names):
        raise PcaError(f"a level has the name of another column: {Counter(names).most_common(1)[0][0]}.", "Rename one.")
    return selection, replace(coding, categories=categories)


def begin(data: Dataset, runtime: Runtime) -> Start:
    """The start of a fit, with only the --top columns, and only the levels that any sample has."""
    recipe, coding = data.recipe, data.coding
    if (recipe.top or np.inf) >= coding.kept and not (coding.categories and recipe.sample):
        return look_ahead(data, runtime, rows_to_see(data.shape))
    plan = Plan(False, keeping(data.shape), runtime.clusters(data.shape))
    done = first_pass(look_ahead(replace(data, draft=True), runtime), Work(_margins, sparse=True), plan, runtime)
    done.audit.check(data)
    kept = np.ones(len(data.names), bool)
    if (margins := done.result) is not None:
        digits, powers = np.frexp(margins.variance[: coding.kept])  # rounding must not decide between equals
        order = np.argsort(-np.ldexp(digits.round(10), powers), kind="stable")
        kept[order[recipe.top or len(order) :]] = False
        kept[coding.kept :] = margins.mean[coding.kept :] > 0
    data = replace(data, coding=coding.narrowed(kept))
    held: Any = done.rows
    if plan.on_cluster and held.in_pieces and plan.keep != "nothing":
        return Start(data, data.shape, deque(), whole=done.audit, held=held.narrowed(data, kept))
    if done.rows is None or done.rows.stored is None:
        return look_ahead(data, runtime, rows_to_see(data.shape))
    shape = replace(data.shape, rows=done.audit.usable, again="never", portable=False)
    return Start(data, shape, deque(each.narrowed(kept) for each in done.rows.stored), iter(()), done.audit)


def _nothing(block: Block) -> None:
    return None


def _margins(block: Block) -> Margins | None:
    return Margins.of(block.fitted, block.fitted_weights) if block.count else None


def _count(labels: Counter[str]) -> int:
    return len(set(map(level_key, labels)))


def _check(category: Category, rows: int, known: bool, where: str) -> None:
    count, carry = len(category.levels), f"To carry it, use {to_paste('-x', category.name)}"
    if count > MOST_LEVELS or (count > max(FEW, 0.9 * rows) and not known):
        levels = f"over {MOST_COUNTED:,}" if count > MOST_COUNTED else f"{count:,}"
        limit = f"the limit is {MOST_LEVELS:,}" if count > MOST_LEVELS else f"only {rows:,} rows"
        raise PcaError(f"{where}, column {quoted(category.name)}: {levels} levels, and {limit}.", carry)
    if not count:
        raise PcaError(
            f"{where}, column {quoted(category.name)}: no level is in a row without gaps.",
            "Try --missing mean or --max-missing 0.5",
        )
