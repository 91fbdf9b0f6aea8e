"""Passes on a Dask cluster. Workers read their own parts, and only results travel."""

import logging
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import pca_cli
from pca_cli.core.errors import PcaError
from pca_cli.core.merging import total
from pca_cli.pipeline.data.dataset import Dataset
from pca_cli.pipeline.run.rows import Work
from pca_cli.pipeline.run.runtime import Runtime, one_blas_thread

PATIENCE = 5  # seconds to wait for a scheduler, or for a worker when there is none
SILENCE = 30  # and for an answer from one that was there
FAN_IN, LARGEST_PART = 8, 64 << 20


def reduce(data: Dataset, work: Work, runtime: Runtime) -> Any:
    """The merged audit and results. The cuts and the tree of merges depend on the data alone, not on the workers."""
    tables = [part.table for part in data.parts]
    size = int(np.clip(sum(table.size for table in tables) // 16, 4 * runtime.context.block_cells, LARGEST_PART))
    with connect(runtime, [str(table.location) for table in tables]) as session:
        futures = session.submit([partial(work.on_part, part) for part in data.split(size, session.map)])
        while len(futures) > 1:
            groups = [futures[i : i + FAN_IN] for i in range(0, len(futures), FAN_IN)]
            futures = session.ask(session.client.map, _merge, groups, pure=False)
        return next(session.results(futures))


@dataclass(frozen=True)
class Session:
    client: Any
    address: str

    def ask(self, call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Dask would wait for ever on a scheduler or a worker that has frozen."""
        answer: Future[Any] = Future()

        def run() -> None:
            try:
                answer.set_result(call(*arguments, **options))
            except BaseException as error:
                answer.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        if not wait([answer], SILENCE).done:
            raise PcaError(f"the cluster at {self.address} has not answered for {SILENCE} seconds.", "See its logs.")
        return answer.result()

    def submit(self, calls: Sequence[Callable[[], Any]]) -> list[Any]:
        # Not pure: Dask would otherwise reuse the result for a file that has since changed.
        return self.ask(self.client.map, _on_worker, calls, pure=False)

    def map(self, calls: Sequence[Callable[[], Any]]) -> Iterator[Any]:
        return self.results(self.submit(calls))

    def results(self, futures: Sequence[Any]) -> Iterator[Any]:
        """A task may take as long as it needs, while the scheduler and the workers still answer."""
        for future in futures:
            while True:
                try:
                    result = self.ask(future.result, timeout=PATIENCE)
                    break
                except TimeoutError:
                    self.require_workers()
                    self.ask(self.client.run, int, on_error="ignore")
            if isinstance(result, PcaError):
                raise result
            yield result

    def require_workers(self) -> None:
        try:
            self.ask(self.client.wait_for_workers, 1, timeout=PATIENCE)
        except TimeoutError:
            raise PcaError("the cluster has no workers.", "Start one with: dask worker ADDRESS") from None


@contextmanager
def connect(runtime: Runtime, paths: Sequence[str]) -> Iterator[Session]:
    """A session whose workers have this version of pca and see the same `paths`."""
    try:
        import distributed
    except ImportError:
        raise PcaError("--cluster needs Dask.", "Run pip install distributed, or pip install '.[cluster]'") from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    address = str(runtime.resources.cluster)
    try:
        client = Session(None, address).ask(distributed.Client, address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PcaError(f"cannot reach a Dask scheduler at {address}.", "Is it running, on that port?") from error
    try:
        session = Session(client, address)
        session.require_workers()
        _check_workers(session, [os.path.abspath(path) for path in paths])
        yield session
    except (distributed.KilledWorker, distributed.CancelledError, distributed.comm.CommClosedError) as error:
        raise PcaError(f"the cluster at {address} failed: {type(error).__name__}.", "See the workers' logs.") from error
    finally:
        with suppress(OSError):
            client.close(timeout=PATIENCE)


def _check_workers(session: Session, paths: Sequence[str]) -> None:
    def look(paths: Sequence[str]) -> tuple[str, list[int | None]]:  # nested, so it travels whole
        import os

        sizes = [os.path.isfile(path) and os.path.getsize(path) if os.access(path, os.R_OK) else None for path in paths]
        try:
            return __import__("pca_cli").__version__, sizes
        except ImportError:
            return "not installed", sizes

    _, sizes = look(paths)
    for worker, (version, seen) in session.ask(session.client.run, look, paths).items():
        if version != pca_cli.__version__:
            raise PcaError(
                f"pca-cli is version {pca_cli.__version__} here, but {version} on the worker {worker}.",
                "Install the same version everywhere.",
            )
        for path, size, there in zip(paths, sizes, seen, strict=True):
            if size != there:
                raise PcaError(
                    f"the worker {worker} cannot see {path}.", "Workers need the same files at the same paths."
                )


def _on_worker(call: Callable[[], Any]) -> Any:
    """An error travels as a result, so that the one reported is the first in the data, not the first to happen."""
    try:
        with one_blas_thread(), np.errstate(all="ignore"):
            return call()
    except PcaError as error:
        return error


def _merge(results: list[Any]) -> Any:
    return next((result for result in results if isinstance(result, PcaError)), None) or total(results)
