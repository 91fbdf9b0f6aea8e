"""The threads and the memory of one run."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from pca_cli.core.errors import PcaError
from pca_cli.pipeline.settings import MB, Resources, size_text
from pca_cli.pipeline.store import Store

T = TypeVar("T")
R = TypeVar("R")

TASK_BYTES = 20 * MB  # what it takes to parse or encode one block
ALLOWANCE = 150 * MB  # of the 350 MB on top of --memory, what the interpreter and libraries leave over


@dataclass(frozen=True)
class Listener:
    """Where notes go, and counts of rows as they are read."""

    note: Callable[[str], None] = lambda _: None
    advance: Callable[[int], None] = lambda _: None


class Runtime:
    """Unless it is `started`, everything runs on the calling thread."""

    def __init__(self, resources: Resources, listener: Listener) -> None:
        self.resources, self.listener = resources, listener
        self._for_tasks = min(resources.memory // 4, 2 * resources.threads * TASK_BYTES)
        self.store = Store(resources.memory - self._for_tasks, self.note)
        self._pool: ThreadPoolExecutor | None = None
        self._blas: ThreadpoolController | None = None

    @contextmanager
    def started(self) -> Iterator["Runtime"]:
        """Within a pass each thread has its own block, so BLAS gets one thread."""
        self._blas = ThreadpoolController()
        self._pool = ThreadPoolExecutor(self.resources.threads, initializer=np.seterr, initargs=("ignore",))
        try:
            with self._blas.limit(limits=1, user_api="blas"), np.errstate(all="ignore"):
                yield self
        finally:
            self._pool.shutdown(cancel_futures=True)
            self.store.close()

    def note(self, *notes: str) -> None:
        for note in notes:
            self.listener.note(note)

    def noting(self, note: Callable[[str], None]) -> "Runtime":
        """The same threads and memory, with the notes going elsewhere."""
        other = copy(self)
        other.listener = replace(self.listener, note=note)
        return other

    def map(self, function: Callable[[T], R], items: Iterable[T], cost: int = TASK_BYTES) -> Iterator[R]:
        """Results in order. As many tasks of `cost` bytes are under way as threads and memory allow.

        At least two items are drawn before a result is given, so an error at the end of a short
        input comes before any output.
        """
        window = min(2 * self.resources.threads, (self._for_tasks + ALLOWANCE // 2) // cost)
        pending: deque[Future[R]] = deque()
        for item in items:
            if len(pending) >= max(window, 2):
                yield pending.popleft().result()
            pending.append(self._pool.submit(function, item) if self._pool else _done(function(item)))
        while pending:
            yield pending.popleft().result()

    def fits(self, size: float) -> bool:
        return size <= min(self.resources.memory + ALLOWANCE, _physical_memory())

    def claim(self, size: int) -> bool:
        """Set `size` bytes aside for a reader, unless it would take over half the budget and must do with less."""
        beyond = size - ALLOWANCE // 3
        granted = beyond <= self.resources.memory // 2
        self.store.shrink(self.resources.memory - self._for_tasks - (beyond if granted else ALLOWANCE // 2))
        return granted

    def reserve(self, size: float, purpose: str) -> None:
        """Make room for `size` bytes beside the stored rows, or refuse."""
        need = f"{purpose} needs about {size_text(size)} of memory"
        if size > _physical_memory():
            raise PcaError(
                f"{need}; this machine has {size_text(_physical_memory())}.",
                "Use fewer columns or a smaller -k, or fewer rows with --sample.",
            )
        if not self.fits(size):
            raise PcaError(
                f"{need}, and --memory is {size_text(self.resources.memory)}.",
                f"Use --memory {size_text(1.01 * size)}, or ask for less.",
            )
        self.store.shrink(int(self.resources.memory - size))

    @contextmanager
    def solving(self) -> Iterator[None]:
        """Give BLAS all the threads, for work on one large matrix."""
        if self._blas is None:
            yield
            return
        with self._blas.limit(limits=self.resources.threads, user_api="blas"):
            yield


def _done(result: R) -> Future[R]:
    future: Future[R] = Future()
    future.set_result(result)
    return future


def _physical_memory() -> float:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else np.inf
