"""The first pass over a data set, which audits it."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from operator import call
from typing import TYPE_CHECKING, Any, Self

from pca_cli.core.merging import merged
from pca_cli.pipeline.data import blocks
from pca_cli.pipeline.data.audit import Audit
from pca_cli.pipeline.data.dataset import Dataset
from pca_cli.pipeline.data.sampling import Reservoir
from pca_cli.pipeline.passes.rows import Rows
from pca_cli.pipeline.passes.work import Check, Work, sweep, unchanged
from pca_cli.pipeline.plan import Keep, Shape
from pca_cli.pipeline.run.runtime import Runtime
from pca_cli.pipeline.run.store import Kept
from pca_cli.tables.block import Block
from pca_cli.tables.table import Task

if TYPE_CHECKING:
    from pca_cli.pipeline.passes.spread import SpreadRows

STRAND_BYTES = 16 << 20  # of Parquet that one thread decodes and sums by itself


@dataclass(frozen=True, eq=False)
class Start:
    """The beginning of a data set, for one pass to go on from: the blocks read `ahead`, and the `rest` of the tasks."""

    data: Dataset
    shape: Shape
    ahead: deque[Kept]
    rest: Iterator[Task | None] | None = None  # None if nothing has been read
    whole: Audit | None = None  # of all the rows, if those ahead are a sample or from an earlier pass
    held: "SpreadRows | None" = None  # the rows, if an earlier pass has left them on a cluster

    @classmethod
    def stored(cls, data: Dataset, kept: Sequence[Kept], whole: Audit) -> Self:
        shape = replace(data.shape, rows=sum(each.count for each in kept), again="never", portable=False)
        return cls(data, shape, deque(kept), iter(()), whole)

    def tasks(self) -> Iterator[Task | None]:
        ahead = (self.ahead.popleft().task for _ in range(len(self.ahead)))
        return chain(ahead, blocks.tasks(self.data) if self.rest is None else self.rest)

    def audit(self, seen: Audit) -> Audit:
        return seen if self.whole is None else self.whole.sampled(seen)


@dataclass(frozen=True, eq=False)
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
        tasks = blocks.tasks(replace(data, carry=data.carry or bool(strata)))
        whole = _counted(tasks, Work(unchanged, sparse=True), lambda b: reservoir.add(b, strata and strata(b)), runtime)
        return Start.stored(data, reservoir.result(), whole)
    if shape.rows > rows or shape.on_cluster(runtime.resources):
        return Start(data, shape, deque())
    ahead, rest, count = deque[Kept](), blocks.tasks(data), 0

    def wanted() -> Iterator[Task]:
        while count <= rows and (task := next(rest, None)):
            yield task

    for block in runtime.map(lambda task: task.read(), wanted()):
        ahead.append(runtime.store.keep(block))
        count += block.count
    return Start(data, replace(shape, rows=count), ahead, rest)


def stream(start: Start, work: Work, take: Callable[[Any], None], runtime: Runtime) -> Audit:
    """Hand on each result in order, and keep nothing."""
    if start.shape.on_cluster(runtime.resources) and (held := _held(start.data, runtime, keep=False)).in_pieces:
        (audit := held.audited_each(work, take)).check(start.data)
        return audit
    return start.audit(_counted(start.tasks(), work, take, runtime, lambda seen: start.audit(seen).check(start.data)))


def first_pass(start: Start, work: Work, runtime: Runtime, keep: Keep = "nothing") -> Pass:
    """The merged results of `work`. The rows have been checked as a whole, and noted."""
    if start.shape.on_cluster(runtime.resources):
        done = _on_cluster(start, work, runtime, keep)
    elif start.rest is None and keep == "nothing" and _has_strands(start.data, runtime):
        done = _in_strands(start.data, work, runtime)
    else:
        done = _in_order(start, work, runtime, keep)
    done.audit.check(start.data)
    if not start.data.draft:
        runtime.heed(done.audit.description(start.data), done.audit.review(start.data))
    return done


def _on_cluster(start: Start, work: Work, runtime: Runtime, keep: Keep) -> Pass:
    held = start.held or _held(start.data, runtime, keep != "nothing")
    seen, result = held.audited(work)
    return Pass(result, audit := start.audit(seen), replace(held, read=audit.read))


def _in_strands(data: Dataset, work: Work, runtime: Runtime) -> Pass:
    audit, result, parts = Audit(), None, data.split(STRAND_BYTES, lambda calls: map(call, calls))
    for more in runtime.map(lambda part: work.on_all(blocks.tasks(part)), parts, work.cost):
        runtime.advance(more[0].read if more[0] else 0)
        audit, result = merged((audit, result), more)
    return Pass(result, audit, Rows(replace(data, zeros=()), runtime, None, audit.read))


def _in_order(start: Start, work: Work, runtime: Runtime, keep: Keep) -> Pass:
    drawn = None if start.whole is None else list(start.ahead)  # all of them are in the store already
    result, stored = None, None if keep == "nothing" or drawn is not None else list[Kept]()

    def function(block: Block) -> tuple[Any, Block | None]:
        return work(block), None if stored is None else block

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

    audit = start.audit(_counted(start.tasks(), work.around(function), take, runtime))
    stored = stored if drawn is None else drawn
    available = stored is not None or start.shape.again != "never"
    return Pass(result, audit, Rows(replace(start.data, zeros=()), runtime, stored, audit.read) if available else None)


def _counted(
    tasks: Iterator[Task | None], work: Work, take: Callable[[Any], None], runtime: Runtime, check: Check = id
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


def _held(data: Dataset, runtime: Runtime, keep: bool) -> "SpreadRows":
    from pca_cli.pipeline.passes.spread import SpreadRows

    return SpreadRows.of(data, runtime, keep)
