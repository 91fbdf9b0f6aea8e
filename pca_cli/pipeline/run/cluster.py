"""Talking to a Dask cluster, with a time limit on every call."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from operator import call
from typing import Any

import numpy as np

import pca_cli
from pca_cli.core.errors import PcaError
from pca_cli.pipeline.run.allocator import keep_freed_memory
from pca_cli.pipeline.run.runtime import Runtime, one_blas_thread
from pca_cli.tables.formats import is_address, shown
from pca_cli.tables.source import absolute, size_of

PATIENCE = 5  # seconds to wait for a scheduler, or for a worker when there is none
SILENCE = 30  # and for an answer from one that was there


def session_of(runtime: Runtime) -> "Session":
    """One for the whole run, which closes it."""
    if runtime.session is None:
        runtime.session = Session.at(str(runtime.resources.cluster))
        runtime.session.require_workers()
    return runtime.session


@dataclass(frozen=True, eq=False)
class Session:
    client: Any
    address: str
    checked: set[str] = field(default_factory=set)  # the paths that the workers are known to see

    @classmethod
    def at(cls, address: str) -> "Session":
        try:
            import distributed
        except ImportError:
            raise PcaError(
                "--cluster needs Dask.", "Run pip install distributed, or pip install '.[cluster]'"
            ) from None
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            return cls(_within(address, distributed.Client, address, timeout=PATIENCE, set_as_default=False), address)
        except (OSError, ValueError) as error:
            raise PcaError(f"cannot reach a Dask scheduler at {address}.", "Is it running, on that port?") from error

    def close(self) -> None:
        with suppress(OSError, PcaError):
            _within(self.address, self.client.close, timeout=PATIENCE)

    def ask(self, call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        from distributed import CancelledError, KilledWorker, comm

        try:
            return _within(self.address, call, *arguments, **options)
        except (KilledWorker, CancelledError, comm.CommClosedError) as error:
            problem = f"the cluster at {self.address} failed: {type(error).__name__}."
            raise PcaError(problem, "See the workers' logs.") from error

    def submit(self, function: Callable[..., Any], items: Sequence[Any], *more: Any) -> list[Any]:
        """Futures of `function(item, *more)`. Not pure: Dask would reuse those of a file that has changed."""
        columns = ([each] * len(items) for each in more)
        return self.ask(self.client.map, partial(_on_worker, function), items, *columns, pure=False, key="pca")

    def shared(self, value: Any) -> Any:
        """A future that reaches each worker once, and unlike scattered data outlives the loss of one."""
        import cloudpickle

        return self.submit(cloudpickle.loads, [cloudpickle.dumps(value)])[0]

    def map(self, calls: Sequence[Callable[[], Any]]) -> Iterator[Any]:
        return self.results(self.submit(call, calls))

    def in_order(self, function: Callable[..., Any], items: Sequence[Any], *more: Any) -> Iterator[Any]:
        """For large results: only so many are under way as keep the workers busy."""
        pending, window = deque[Any](), 2 * sum(self.ask(self.client.nthreads).values())
        for item in items:
            pending += self.submit(function, [item], *more)
            if len(pending) > window:
                yield from self.results([pending.popleft()])
        while pending:
            yield from self.results([pending.popleft()])

    def results(self, futures: Sequence[Any]) -> Iterator[Any]:
        """A task may take as long as it needs, while the scheduler and the workers still answer."""
        for future in futures:
            fetching = _in_background(future.result)  # a time limit here would also cut a long transfer short
            while not wait([fetching], PATIENCE).done:
                if not self.ask(self.client.nthreads):  # one that has paused for memory still counts
                    self.require_workers()
                self.ask(self.client.run, int, on_error="ignore")
            result = self.ask(fetching.result)
            if isinstance(result, PcaError):
                raise result
            yield result

    def require_workers(self) -> None:
        try:
            self.ask(self.client.wait_for_workers, 1, timeout=PATIENCE)
        except TimeoutError:
            raise PcaError("the cluster has no workers.", "Start one with: dask worker ADDRESS") from None

    def check_workers(self, paths: Sequence[str]) -> None:
        """That they have this version of pca, and see the same `paths`."""

        def version() -> str:  # nested, so it travels whole
            try:
                return __import__("pca_cli").__version__
            except ImportError:
                return "not installed"

        if not (paths := [absolute(path) for path in paths if path not in self.checked]):
            return
        for worker, found in self.ask(self.client.run, version).items():
            if found != pca_cli.__version__:
                raise PcaError(
                    f"pca-cli is version {pca_cli.__version__} here, but {found} on the worker {worker}.",
                    "Install the same version everywhere.",
                )
        local, remote = ([path for path in paths if is_address(path) == far] for far in (False, True))
        sizes = _sizes(some := [*local, *remote[:1], *remote[1:][-1:]])  # each address costs a request on every worker
        for worker, seen in self.ask(self.client.run, _sizes, some).items():
            for path in (path for path, size, there in zip(some, sizes, seen, strict=True) if size != there):
                raise PcaError(
                    f"the worker {worker} cannot see {shown(path)}.",
                    "Workers need the same files at the same paths, and their own credentials.",
                )
        self.checked.update(paths)


def _within(address: str, call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Dask would wait for ever on a scheduler or a worker that has frozen."""
    if not wait([answer := _in_background(call, *arguments, **options)], SILENCE).done:
        raise PcaError(f"the cluster at {address} has not answered for {SILENCE} seconds.", "See its logs.")
    return answer.result()


def _in_background(call: Callable[..., Any], *arguments: Any, **options: Any) -> Future[Any]:
    answer: Future[Any] = Future()

    def run() -> None:
        try:
            answer.set_result(call(*arguments, **options))
        except BaseException as error:
            answer.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return answer


def _sizes(paths: Sequence[str]) -> list[int | None]:
    return list(map(size_of, paths))


def _on_worker(function: Callable[..., Any], *arguments: Any) -> Any:
    """An error travels as a result, so that the one reported is the first in the data, not the first to happen."""
    keep_freed_memory()
    try:
        with one_blas_thread(), np.errstate(all="ignore"):
            return next(_errors(arguments), None) or function(*arguments)
    except PcaError as error:
        return error


def _errors(values: Sequence[Any]) -> Iterator[PcaError]:
    for value in values:
        yield from [value] if isinstance(value, PcaError) else _errors(value) if isinstance(value, list) else ()
