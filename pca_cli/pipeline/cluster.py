"""The passes that can run on a Dask cluster. Workers read their own parts, and only summaries travel."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from operator import call
from typing import Any, Self, TypeVar

import numpy as np

import pca_cli
from pca_cli.core.errors import PcaError
from pca_cli.core.solve import DIRECT_LIMIT
from pca_cli.pipeline.dataset import Dataset
from pca_cli.pipeline.merging import merged, total
from pca_cli.pipeline.part import Part
from pca_cli.pipeline.runtime import Listener, Runtime
from pca_cli.pipeline.settings import Resources
from pca_cli.pipeline.summary import Summary, summaries
from pca_cli.pipeline.tally import Tally
from pca_cli.tables import ranges
from pca_cli.tables.delimited import DelimitedTable
from pca_cli.tables.table import Block

T = TypeVar("T")
R = TypeVar("R")

PATIENCE = 5  # seconds to wait for a scheduler, or for a worker when there is none
FAN_IN = 8


def can_fit(data: Dataset) -> bool:
    """Whether there is a cluster, and the fit is the kind that it runs: one pass over the tables as they lie."""
    reading, recipe = data.request.reading, data.recipe
    local = recipe.sample or recipe.method == "kernel" or reading.transpose or reading.annotate
    return data.runtime.resources.cluster is not None and len(data.names) <= DIRECT_LIMIT and not local


def note_if_local(data: Dataset) -> None:
    if not can_fit(data):
        note_local(data.runtime, "this kind of fit")


def note_local(runtime: Runtime, what: str) -> None:
    if runtime.resources.cluster is not None:
        runtime.note(f"{what} runs locally, not on the cluster")


@dataclass(frozen=True)
class Partial:
    """What some consecutive parts come to. The first error stands for all of them."""

    summary: Summary | None
    tally: Tally
    error: PcaError | None = None

    def merge(self, other: Self) -> Self:
        if self.error or other.error:
            return self if self.error else other
        return type(self)(merged(self.summary, other.summary), self.tally.merge(other.tally))


def summarise(data: Dataset) -> Summary | None:
    tables: list[Any] = [part.table for part in data.parts]
    with connect(data.runtime, [table.source.path for table in tables]) as session:
        # The cuts depend on the data alone, so the result does not depend on the workers.
        least = 4 * data.request.reading.block_cells
        size = int(np.clip(sum(table.source.size for table in tables) // 16, least, ranges.LARGEST))
        pieces = [
            replace(part.without_carried(), table=piece)
            for part, split in zip(data.parts, _split(tables, size, session), strict=True)
            for piece in split
        ]
        futures = session.submit(_summarise_part, pieces)
        while len(futures) > 1:
            futures = session.submit(_merge, [futures[i : i + FAN_IN] for i in range(0, len(futures), FAN_IN)])
        (whole,) = session.results(futures)
    if whole.error is not None:
        raise whole.error
    data.settle(whole.tally)
    return whole.summary


class Session:
    def __init__(self, client: Any) -> None:
        self.client = client

    def submit(self, function: Callable[[T], R], items: Sequence[T]) -> list[Any]:
        # Not pure: Dask would otherwise reuse the result for a file that has since changed.
        return self.client.map(function, items, pure=False)

    def results(self, futures: Sequence[Any]) -> Iterator[Any]:
        for future in futures:
            while True:
                try:
                    yield future.result(timeout=2)
                    break
                except TimeoutError:
                    self.require_workers()

    def require_workers(self) -> None:
        """A scheduler without workers would wait forever."""
        try:
            self.client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            raise PcaError("the cluster has no workers.", "Start one with: dask worker ADDRESS") from None


@contextmanager
def connect(runtime: Runtime, paths: Sequence[str]) -> Iterator[Session]:
    """A session whose workers have this version of pca and see the same `paths`."""
    try:
        import distributed
    except ImportError:
        raise PcaError("--cluster needs Dask.", "Install pca-cli with its extra: pip install '.[cluster]'") from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    address = runtime.resources.cluster
    try:
        client = distributed.Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PcaError(f"cannot reach a Dask scheduler at {address}.", "Is it running, on that port?") from error
    try:
        session = Session(client)
        session.require_workers()
        _check_workers(client, paths)
        yield session
    except (distributed.KilledWorker, distributed.CancelledError, distributed.comm.CommClosedError) as error:
        raise PcaError(f"the cluster at {address} failed: {type(error).__name__}.", "See the workers' logs.") from error
    finally:
        client.close(timeout=PATIENCE)


def _check_workers(client: Any, paths: Sequence[str]) -> None:
    def look(paths: Sequence[str]) -> tuple[str, list[int | None]]:  # nested, so it travels whole
        import os

        sizes = [os.path.isfile(path) and os.path.getsize(path) if os.access(path, os.R_OK) else None for path in paths]
        try:
            return __import__("pca_cli").__version__, sizes
        except ImportError:
            return "not installed", sizes

    paths = [os.path.abspath(path) for path in paths]
    _, sizes = look(paths)
    for worker, (version, seen) in client.run(look, paths).items():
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


@contextmanager
def on_worker() -> Iterator[Runtime]:
    """Dask supplies the threads, so a task runs on one."""
    from threadpoolctl import threadpool_limits

    threadpool_limits(1, "blas")
    with np.errstate(all="ignore"):
        yield Runtime(Resources(jobs=1), Listener())


def _split(tables: Sequence[Any], size: int, session: Session) -> Iterator[list[Any]]:
    """Each table in parts: Parquet by row group, plain text where a cut is proved safe, the rest whole."""
    surveys = [
        session.submit(call, ranges.surveys(table, size)) if isinstance(table, DelimitedTable) else None
        for table in tables
    ]
    for table, futures in zip(tables, surveys, strict=True):
        parts = table.parts(size) if futures is None else ranges.parts(table, list(session.results(futures)))
        yield list(parts) or [table]


def _summarise_part(part: Part) -> Partial:
    tally = Tally()

    def blocks() -> Iterator[Block]:
        for block, account in map(call, part.tasks()):
            tally.add_account(block, account)
            tally.add_gaps(block)
            yield block

    try:
        with on_worker() as runtime:
            return Partial(total(summaries(blocks(), len(part.names), part.recipe, runtime)), tally)
    except PcaError as error:
        return Partial(None, tally, error)


def _merge(partials: list[Partial]) -> Partial:
    return reduce(Partial.merge, partials)
