"""Passes that come before a fit, where it takes all the rows to tell which columns there are."""

from collections import Counter, deque
from dataclasses import replace
from typing import Any

import numpy as np

from pca_cli.core.coding import Category, Coding, level_key
from pca_cli.core.errors import PcaError, listed, quoted, to_paste
from pca_cli.core.moments import Margins
from pca_cli.pipeline.data.binding import Opened, bound
from pca_cli.pipeline.data.categories import MOST_COUNTED
from pca_cli.pipeline.data.dataset import Dataset
from pca_cli.pipeline.data.opening import open_job
from pca_cli.pipeline.job import Job
from pca_cli.pipeline.passes.first import Start, first_pass, look_ahead
from pca_cli.pipeline.passes.work import Work
from pca_cli.pipeline.plan import keeping, needs_census, rows_to_see
from pca_cli.pipeline.run.runtime import Runtime
from pca_cli.tables.block import Block
from pca_cli.tables.levels import FEW

MOST_LEVELS = 1000


def open_dataset(job: Job, runtime: Runtime, scoring: bool = False) -> Dataset:
    opened = open_job(job, runtime, scoring)
    return bound(_settled(opened, runtime) if needs_census(job.recipe) and not scoring else opened)


def _settled(opened: Opened, runtime: Runtime) -> Opened:
    """Without the columns that have too many gaps or levels, and with the levels of the usable rows added."""
    job, selection, coding = opened.job, opened.selection, opened.coding
    recipe = replace(job.recipe, normalize=None, log=False, sample=None, missing="mean" if job.recipe.fills else "drop")
    job = replace(job, recipe=recipe, reading=replace(job.reading, annotate=None))  # the sheet may be a pipe
    data = replace(bound(replace(opened, job=job, coding=Coding(()))), draft=True, carry=False)
    audit = first_pass(look_ahead(data, runtime), Work(_nothing, sparse=True), runtime).audit
    gaps, levels, bar = audit.gaps, audit.new_levels(data), recipe.max_missing
    counts = dict(zip(data.coding.inputs, () if gaps.counts is None else gaps.counts.tolist(), strict=False))
    holed = [name for name, count in counts.items() if bar is not None and count > (bar + 1e-12) * gaps.rows]
    tentative = (name for name in selection.categories if name in selection.tentative)
    unfit = [name for name in tentative if not 2 <= _count(levels[name]) <= FEW]
    selection = selection.carrying(unfit, "text").carrying([n for n in holed if n not in unfit], "too many gaps")
    if not selection.measured and not selection.categories:
        problem = f"{listed(unfit)} cannot be measured by 2 to {FEW} levels"
        problem = f"too many gaps in {listed(holed)}" if holed else problem
        raise PcaError(f"{data.name} has no measurement left: {problem}.", "Raise --max-missing." * bool(holed))
    if lone := [name for name in unfit if _count(levels[name]) == 1]:
        runtime.note(f"one level, so carried: {listed(lone)}; if later rows will add more, name them in --categories")
    if holed and data.parts[0].table.turned:
        runtime.note(f"left out for too many gaps: {listed(holed)}")
    if selection.categories and any(counts.get(name) for name in (*holed, *unfit)):  # more rows are usable without them
        return _settled(replace(opened, selection=selection), runtime)
    known = {category.name: category for category in coding.categories}
    categories = [known.get(name, Category(name)).including(+levels[name]) for name in selection.categories]
    for category in categories:
        _check(category, audit.usable, category.name in known, data.name)
    if len(set(names := Coding(selection.measured, None, categories).columns)) < len(names):
        raise PcaError(f"a level has the name of another column: {Counter(names).most_common(1)[0][0]}.", "Rename one.")
    return replace(opened, selection=selection, coding=replace(coding, categories=categories))


def begin(data: Dataset, runtime: Runtime) -> Start:
    """The start of a first pass. A fit has only the --top columns, and only the levels that any sample has."""
    recipe, coding, keep = data.recipe, data.coding, keeping(data.shape)
    if data.scoring:
        return look_ahead(data, runtime)
    if (recipe.top or np.inf) >= coding.kept and not (coding.categories and recipe.sample):
        return look_ahead(data, runtime, rows_to_see(data.shape, recipe, runtime.resources))
    done = first_pass(look_ahead(replace(data, draft=True), runtime), Work(_margins, sparse=True), runtime, keep)
    done.audit.check(data)
    kept = np.ones(len(data.names), bool)
    if (margins := done.result) is not None:
        digits, powers = np.frexp(margins.variance[: coding.kept])  # rounding must not decide between equals
        order = np.argsort(-np.ldexp(digits.round(10), powers), kind="stable")
        kept[order[recipe.top or len(order) :]] = False
        kept[coding.kept :] = margins.mean[coding.kept :] > 0
    data = replace(data, coding=coding.narrowed(kept))
    held: Any = done.rows
    if data.shape.on_cluster(runtime.resources) and held.in_pieces and keep != "nothing":
        return Start(data, data.shape, deque(), whole=done.audit, held=held.narrowed(data, kept))
    if done.rows is None or done.rows.stored is None:
        return look_ahead(data, runtime, rows_to_see(data.shape, recipe, runtime.resources))
    return Start.stored(data, [each.narrowed(kept) for each in done.rows.stored], done.audit)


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
