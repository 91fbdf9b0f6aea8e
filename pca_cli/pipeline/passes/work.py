"""What a pass does to each block, on a thread or on a worker."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from pca_cli.core.merging import merged, total
from pca_cli.pipeline.data.audit import Audit
from pca_cli.pipeline.run.runtime import TASK_BYTES, Runtime
from pca_cli.tables.block import Block
from pca_cli.tables.table import Task

T = TypeVar("T")
Check = Callable[[Audit], object]

DENSE_CELLS = 1 << 19


def unchanged(value: T) -> T:
    return value


@dataclass(frozen=True, eq=False)
class Work:
    """`function` is for runs of blocks of at least about so many `cells`, and takes `size` bytes besides them.

    Unless it takes `sparse` rows, it is given them in dense pieces, and its results are merged.
    """

    function: Callable[[Block], Any]
    cells: int = 0
    size: int = 0
    sparse: bool = False

    def __call__(self, block: Block) -> Any:
        return total(map(self.function, [block] if self.sparse else block.dense(max(self.cells, DENSE_CELLS))))

    @property
    def cost(self) -> int:
        return max(TASK_BYTES, 24 * self.cells) + self.size

    def around(self, function: Callable[[Block], Any]) -> "Work":
        """With a `function` that calls this one."""
        return Work(function, self.cells, self.size, sparse=True)

    def runs(self, tasks: Iterable[Task | None]) -> Iterator[list[Task]]:
        """Each is of one table. An empty one stands for a pause in a live pipe."""
        run: list[Task] = []
        for task in tasks:
            if run and (task is None or task.source != run[0].source):
                yield run
                run = []
            run += [task] if task else []
            if task is None or sum(each.cells for each in run) >= 0.7 * self.cells:
                yield run
                run = []
        yield from filter(None, [run])

    def on_run(self, run: Sequence[Task]) -> tuple[Audit | None, Any]:
        blocks = [task.read() for task in run]
        filled = [block for block in blocks if len(block.values)]
        return total(map(Audit.of, blocks)), self(Block.joined(filled)) if filled else None

    def on_all(self, tasks: Iterable[Task | None]) -> tuple[Audit | None, Any]:
        """All of it on this thread, merged: what a worker does."""
        return merged((None, None), total(map(self.on_run, self.runs(tasks))))


def sweep(
    tasks: Iterable[Task | None], work: Work, take: Callable[[Any], None], check: Check, runtime: Runtime
) -> Audit:
    """`take` gets each result in order. The last waits for the `check`, so a short input that fails writes nothing."""
    audit, held = Audit(), None
    for more, result in runtime.map(work.on_run, work.runs(tasks), work.cost):
        audit = merged(audit, more)
        if held is not None:
            take(held)
        held = result
    check(audit)
    if held is not None:
        take(held)
    return audit
