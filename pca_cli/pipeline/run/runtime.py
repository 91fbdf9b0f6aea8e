"""The threads, the memory and the notes of one run."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, Self, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from pca_cli.core.errors import PcaError
from pca_cli.pipeline.run.store import Store
from pca_cli.pipeline.settings import ALLOWANCE, MB, Resources, size_text
from pca_cli.tables.table import Context, Review

T = TypeVar("T")
R = TypeVar("R")

TASK_BYTES = 20 * MB  # what it takes to parse or encode one block


class Runtime:
    """`advance` is told of rows as they are read. Cautions are the notes that can change a conclusion."""

    def __init__(self, resources: Resources, advance: Callable[[int], None] = lambda _: None) -> None:
        self.resources, self.advance = resources, advance
        self.notes: list[str] = []
        self.cautions: list[str] = []
        self.context = Context(resources.block_cells, resources.memory // 2 + ALLOWANCE // 3)
        self._for_tasks = min(resources.memory // 4, 2 * resources.threads * TASK_BYTES)
        self.store = Store(resources.memory - self._for_tasks, self.note)
        self._pool = ThreadPoolExecutor(resources.threads, initializer=np.seterr, initargs=("ignore",))
        self.session: Any = None  # with a cluster, once a pass has needed it
        self._unchecked = np.errstate(all="ignore")

    def __enter__(self) -> Self:
        self._unchecked.__enter__()
        return self

    def __exit__(self, *error: Any) -> None:
        self._pool.shutdown(cancel_futures=True)
        if self.session is not None:
            self.session.close()
        self._unchecked.__exit__(*error)

    def note(self, *notes: str) -> None:
        self.notes += [note for note in notes if note not in self.notes]

    def heed(self, description: str, review: Review) -> None:
        self.note(description, *review.notes)
        self.caution(*review.cautions)

    def caution(self, *cautions: str) -> None:
        self.cautions += [caution for caution in cautions if caution not in self.cautions]

    def map(self, function: Callable[[T], R], items: Iterable[T], cost: int = TASK_BYTES) -> Iterator[R]:
        """Results in order. As many tasks of `cost` bytes are under way as threads and memory allow.

        An item that is an empty list says that the next will be long in coming, so all before it are finished first.
        """
        least = 2 if 2 * cost <= self.resources.memory + ALLOWANCE // 2 else 1
        window = max(min(2 * self.resources.threads, (self._for_tasks + ALLOWANCE // 2) // cost), least)
        pending: deque[Future[R]] = deque()
        with one_blas_thread():
            if self.resources.threads == 1:
                yield from map(function, items)
                return
            try:
                for item in items:
                    pending.append(self._pool.submit(function, item))
                    while len(pending) >= (1 if item == [] else window):
                        yield pending[0].result()
                        pending.popleft()
            except PcaError:
                for future in pending:  # any error in the rows above comes first
                    future.result()
                raise
            while pending:
                yield pending.popleft().result()

    def set_aside(self, size: float) -> None:
        """Leave the stored rows `size` bytes less."""
        self.store.shrink(int(self.resources.memory - self._for_tasks - size + ALLOWANCE // 3))

    def reserve(self, size: float, purpose: str) -> None:
        """Make room for `size` bytes beside the stored rows, or refuse."""
        need, resources = f"{purpose} needs about {size_text(size)} of memory", self.resources
        if size > resources.machine.memory:
            raise PcaError(
                f"{need}; this machine has {size_text(resources.machine.memory)}.",
                "Use fewer columns or a smaller -k, or fewer rows with --sample.",
            )
        if not resources.fits(size):
            raise PcaError(
                f"{need}, and --memory is {size_text(resources.memory)}.",
                f"Use --memory {size_text(1.01 * size)}, or ask for less.",
            )
        self.store.shrink(int(resources.memory - size))


_lock = threading.Lock()
_holders: list[Any] = []


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Within a pass each thread has its own block. The limit is the process's, so the last pass to end lifts it."""
    with _lock:
        _holders.append(_holders[0] if _holders else _controller().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            if len(_holders) == 1:
                _holders[0].restore_original_limits()
            _holders.pop()


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()
