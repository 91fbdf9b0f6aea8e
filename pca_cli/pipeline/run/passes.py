"""The first pass over a data set, which audits it."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from operator import call
from typing import TYPE_CHECKING, Any

from pca_cli.core.merging import merged
from pca_cli.pipeline.data.audit import Audit
from pca_cli.pipeline.data.dataset import Dataset
from pca_cli.pipeline.data.sampling import Reservoir
from pca_cli.pipeline.plan import Plan, Shape
from pca_cli.pipeline.run.rows import Rows
from pca_cli.pipeline.run.runtime import Runtime
from pca_cli.pipeline.run.store import Kept
from pca_cli.pipeline.run.work import Work, sweep, unchanged
from pca_cli.tables.block import Block
from pca_cli.tables.table import Task

if TYPE_CHECKING:
    from pca_cli.pipeline.run.spread import SpreadRows

STRAND_BYTES = 16 << 20  # of Parquet that one thread decodes and sums by itself


@dataclass(frozen=True)
class Start:
    """The beginning of a data set, for one pass to go on from: the blocks read `ahead`, and the `rest` of the tasks."""

    data: Dataset
    shape: Shape
    ahead: deque[Kept]
    rest: Iterator[Task | None] | None = None  # None if nothing has been read
    whole: Audit | None = None  # of all the rows, if those ahead are a sample or from an earlier pass
    held: "SpreadRows | None" = None  # the rows, if an earlier pass has left them on a cluster

    def tasks(self) -> Iterator[Task | None]:
        ahead = (self.ahead.popleft().task for _ in range(len(self.ahead)))
        return chain(ahead, self.data.tasks() if self.rest is None else self.rest)

    def audit(self, seen: Audit) -> Audit:
        return seen if self.whole is None else self.whole.sampled(seen)


@dataclass(frozen=True)
class Pass:
    """`rows` is None for a pipe that was not kept."""

    result: Any
    audit: Audit
    rows: Rows | None


def look_ahead(data: Dataset, runtime: Runtime, rows: int = -1) -> Start:
    """Draw any sample. Otherwise read just far enough to tell whether there are more than so many usable `rows`."""
    recipe, shape = data.recipe, data.shape
    if recipe.sample is not None:
        reservoir = Reservoir(recipe.sample, recipe.seed, runtime.store)
        strata = None if recipe.stratify is None else data.column(recipe.stratify, "--stratify")
        tasks = replace(data, carry=data.carry or bool(strata)).tasks()
        whole = _counted(
            tasks, Work(unchanged, sparse=True), lambda b: reservoir.add(b, strata and strata(b)), id, runtime
        )
        sample = deque(reservoir.result())
        return Start(
            data, replace(shape, rows=sum(kept.count for kept in sample), again="never"), sample, iter(()), whole
        )
    if shape.rows > rows or runtime.clusters(shape):
        return Start(data, shape, deque())
    ahead, rest, count = deque[Kept](), data.tasks(), 0

    def wanted() -> Iterator[Task]:
        while count <= rows and (task := next(rest, None)):
            yield task

    for block in runtime.map(lambda task: task.read(), wanted()):
        ahead.append(runtime.store.keep(block))
        count += block.count
    return Start(data, replace(shape, rows=count), ahead, rest)


def stream(start: Start, work: Work, take: Callable[[Any], None], runtime: Runtime, on_cluster: bool = False) -> Audit:
    """Hand on each result in order, and keep nothing."""
    if on_cluster and (held := _held(start.data, runtime, keep=False)).in_pieces:
        (audit := held.audited_each(work, take)).check(start.data)
        return audit
    return start.audit(_counted(start.tasks(), work, take, lambda seen: start.audit(seen).check(start.data), runtime))


def first_pass(start: Start, work: Work, plan: Plan, runtime: Runtime) -> Pass:
    """The merged results of `work`. The rows have been checked as a whole, and noted."""
    data = start.data
    stored: Sequence[Kept] | None = None
    if plan.on_cluster:
        held = start.held or _held(data, runtime, keep=plan.keep != "nothing")
        seen, result = held.audited(work)
        (audit := start.audit(seen)).check(data)
    elif start.rest is None and plan.keep == "nothing" and _has_strands(data, runtime):
        audit, result = _in_parts(data, work, runtime)
        audit.check(data)
    elif start.whole is not None:  # all its rows are in the store already
        stored = list(start.ahead)
        audit, result, _ = _keeping(start, work, "nothing", runtime)
    else:
        audit, result, stored = _keeping(start, work, plan.keep, runtime)
    if not data.draft:
        runtime.heed(audit.description(data), audit.review(data))
    if plan.on_cluster:
        return Pass(result, audit, replace(held, read=audit.read))
    available = stored is not None or start.shape.again != "never"
    return Pass(result, audit, Rows(replace(data, zeros=()), runtime, stored, audit.read) if available else None)


def _keeping(start: Start, work: Work, keep: str, runtime: Runtime) -> tuple[Audit, Any, Sequence[Kept] | None]:
    result, stored = None, None if keep == "nothing" else list[Kept]()

    def take(outcome: tuple[Any, Block | None]) -> None:
        nonlocal result, stored
        result, block = merged(result, outcome[0]), outcome[1]
        if stored is None or block is None:
            return
        if keep == "everything" or runtime.store.has_room(block.size):
            stored.append(runtime.store.keep(block))
        else:
            runtime.note("the rows do not fit in --memory, so they are read again")
            stored = None

    def function(block: Block) -> tuple[Any, Block | None]:
        return work(block), None if stored is None else block

    return stream(start, work.around(function), take, runtime), result, stored


def _counted(
    tasks: Iterator[Task | None],
    work: Work,
    take: Callable[[Any], None],
    check: Callable[[Audit], Any],
    runtime: Runtime,
) -> Audit:
    def function(block: Block) -> Any:
        runtime.advance(len(block.values))
        return work(block)

    return sweep(tasks, work.around(function), take, check, runtime)


def _has_strands(data: Dataset, runtime: Runtime) -> bool:
    """Whether each thread had better decode its own parts, and has the memory to."""
    tables, threads = [part.table for part in data.parts], runtime.resources.threads
    roomy = threads * max(table.footprint for table in tables) <= runtime.resources.memory
    return data.shape.again == "quickly" and roomy and sum(table.strands for table in tables) >= threads > 1


def _in_parts(data: Dataset, work: Work, runtime: Runtime) -> Any:
    whole, parts = (Audit(), None), data.split(STRAND_BYTES, lambda calls: map(call, calls))
    for audit, result in runtime.map(lambda part: work.on_all(part.tasks()), parts, work.cost):
        runtime.advance(audit.read if audit else 0)
        whole = merged(whole, (audit, result))
    return whole


def _held(data: Dataset, runtime: Runtime, keep: bool) -> "SpreadRows":
    from pca_cli.pipeline.run.spread import SpreadRows

    return SpreadRows.of(data, runtime, keep)
