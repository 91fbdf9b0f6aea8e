"""Rows that are spread over a cluster. Workers read their own parts and keep the blocks; only results travel."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from pca_cli.core.merging import merged, total
from pca_cli.pipeline.data import blocks
from pca_cli.pipeline.data.audit import Audit
from pca_cli.pipeline.data.dataset import Dataset
from pca_cli.pipeline.passes.rows import Rows
from pca_cli.pipeline.passes.work import Work, unchanged
from pca_cli.pipeline.run.cluster import Session, session_of
from pca_cli.pipeline.run.runtime import Runtime
from pca_cli.tables.block import Block
from pca_cli.tables.scratch import held
from pca_cli.tables.table import Task

T = TypeVar("T")

FAN_IN, LARGEST_PART = 8, 64 << 20


@dataclass(frozen=True, eq=False)
class Parsed:
    """The blocks of a part. Dask goes by their size when it spills, and makes them again if their worker is lost."""

    blocks: list[Block]

    def __sizeof__(self) -> int:
        return sum(block.size for block in self.blocks)


@dataclass(frozen=True, eq=False)
class SpreadRows(Rows):
    """Each of the `parts` is the future of a data set or of its `Parsed` blocks.

    The cuts and the tree of merges depend on the data alone, not on the workers.
    """

    parts: Sequence[Any] = ()
    in_pieces: bool = True  # no part is too large for a worker to hold, as a long compressed file is

    @classmethod
    def of(cls, data: Dataset, runtime: Runtime, keep: bool) -> Self:
        tables, session = [part.table for part in data.parts], session_of(runtime)
        session.check_workers([str(table.location) for table in tables])
        size = int(np.clip(sum(table.size for table in tables) // 16, 4 * runtime.context.block_cells, LARGEST_PART))
        parts = data.split(size, session.map)
        counts = np.bincount([part.parts[0].number for part in parts])
        small = all(table.size <= 4 * LARGEST_PART * count for table, count in zip(tables, counts, strict=True))
        futures = session.submit(_parsed if keep and small else unchanged, parts)
        return cls(data, runtime, parts=futures, in_pieces=small)

    @property
    def session(self) -> Session:
        return session_of(self.runtime)

    @property
    def by_rows(self) -> bool:
        return True

    def audited(self, work: Work) -> tuple[Audit, Any]:
        futures = self.session.submit(_merged, self.parts, self.session.shared(work))
        while len(futures) > 1:
            futures = self.session.submit(total, [futures[i : i + FAN_IN] for i in range(0, len(futures), FAN_IN)])
        return merged((Audit(), None), next(self.session.results(futures)))

    def audited_each(self, work: Work, take: Callable[[Any], None], apart: bool = True) -> Audit:
        audit = Audit()
        for more, results in self.session.in_order(_listed, self.parts, self.session.shared(work), apart):
            audit = merged(audit, more)
            self.runtime.advance(more.read if more else 0)
            for result in (result for result in results or () if result is not None):
                take(result)
        return audit

    def each(self, work: Work, take: Callable[[Any], None], apart: bool = True) -> None:
        if apart and not self.in_pieces:
            return super().each(work, take)
        return self._check(self.audited_each(work, take, apart))

    def reduce(self, work: Work) -> Any:
        audit, result = self.audited(work)
        self._check(audit)
        return result

    def made(self, work: Work) -> Rows:
        if not self.in_pieces:
            return self._local().made(work)
        return replace(self, parts=self.session.submit(_made, self.parts, self.session.shared(work)), stored=())

    def narrowed(self, data: Dataset, columns: np.ndarray) -> Rows:
        """As the rows of `data`, which has only the marked columns."""
        return replace(self.made(Work(lambda block: block.columns(columns), sparse=True)), data=data)

    def _slabs(self, function: Callable[[np.ndarray, slice], T], columns: list[slice], size: int) -> Iterator[T]:
        if not self.in_pieces:
            return self._local().made(Work(unchanged, sparse=True))._slabs(function, columns, size)
        strips = [(chosen, self.session.submit(_strip, self.parts, chosen)) for chosen in columns]
        return self.session.in_order(_on_slab, [list(each) for each in strips], self.session.shared(function))

    def _local(self) -> Rows:
        return Rows(self.data, self.runtime, None, self.read, self.view)


def _tasks(part: Dataset | Parsed) -> Iterator[Task]:
    if isinstance(part, Dataset):
        return filter(None, blocks.tasks(part))
    return (Task(block.values.size, held(block), block.source) for block in part.blocks)


def _parsed(data: Dataset) -> Parsed:
    return Parsed([task.read() for task in _tasks(data)])


def _merged(part: Dataset | Parsed, work: Work) -> tuple[Audit | None, Any]:
    return work.on_all(_tasks(part))


def _listed(part: Dataset | Parsed, work: Work, apart: bool = True) -> tuple[Audit | None, Any]:
    audit, result = _merged(part, work.around(lambda block: [work(block)]) if apart else work)
    return audit, result if apart else [result]


def _made(part: Dataset | Parsed, work: Work) -> Parsed:
    return Parsed(_listed(part, work)[1] or [])


def _strip(part: Dataset | Parsed, columns: slice) -> list[np.ndarray]:
    return [np.array(task.read().slab(columns), np.float64) for task in _tasks(part)]


def _on_slab(strips: tuple[slice, Iterable[list[np.ndarray]]], function: Callable[[np.ndarray, slice], T]) -> T:
    return function(np.concatenate([piece for strip in strips[1] for piece in strip]), strips[0])
