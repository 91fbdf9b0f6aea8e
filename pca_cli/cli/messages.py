"""Standard error: progress while a command runs, then its notes, or else its error."""

import os
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from pca_cli.core.errors import PcaError, UsageError, percent, printable
from pca_cli.core.flags import Flag
from pca_cli.pipeline.settings import Resources

if TYPE_CHECKING:
    from rich.progress import Progress

    from pca_cli.core.verdicts.drift import Share
    from pca_cli.pipeline.run.runtime import Runtime


def show_error(error: PcaError) -> None:
    _say(f"error: {printable(error.message)}" + (f"\n       {printable(error.hint)}" if error.hint else ""))


def outlier_status(shares: Sequence["Share"], most: float | None) -> int:
    """3 if a table has over that share of its rows outside the limits. Said even when quiet, like an error."""
    over = [share for share in shares if most is not None and share.flagged > most]
    for share in over:
        _say(f"over --max-outliers: {printable(share.name)} has {percent(share.flagged)} outside the limits")
    return 3 if over else 0


@dataclass(frozen=True, eq=False)
class Running:
    resources: Resources
    quiet: Annotated[bool, Flag("", "No notes, cautions or progress.", "-q --quiet", "Running")] = False

    @contextmanager
    def start(self, tables: Sequence[str], progress: bool = True) -> Iterator["Runtime"]:
        """Notes wait until the work is done, so that an error or a closed pipe is not buried in them."""
        import pyarrow
        from threadpoolctl import threadpool_limits

        from pca_cli.pipeline.run.runtime import Runtime
        from pca_cli.tables.source import is_pipe

        if self.resources.cluster is not None and any(map(is_pipe, tables)):
            raise UsageError("--cluster needs files that its workers can open, not pipes.")
        pyarrow.set_cpu_count(threads := self.resources.threads)
        meter = _Meter(progress and not self.quiet and sys.stderr is not None and sys.stderr.isatty())
        limited = threadpool_limits(threads) if threads < (os.cpu_count() or 1) else nullcontext()
        with limited, closing(meter), Runtime(self.resources, meter.advance) as runtime:
            yield runtime
        self.tell(runtime.notes, runtime.cautions)

    def tell(self, notes: Sequence[str], cautions: Sequence[str]) -> None:
        for kind, texts in () if self.quiet else (("note", notes), ("caution", cautions)):
            for text in texts:
                _say(f"{kind}: {printable(text)}")


class _Meter:
    """A count of the rows read, shown once a run has lasted half a second."""

    def __init__(self, enabled: bool) -> None:
        self.enabled, self.began, self.rows = enabled, time.monotonic(), 0
        self.display: Progress | None = None
        self.unshown = threading.Lock()

    def advance(self, rows: int) -> None:
        """From any thread."""
        self.rows += rows
        if self.enabled and time.monotonic() > self.began + 0.5 and self.unshown.acquire(blocking=False):
            from rich import console, progress

            columns = (progress.SpinnerColumn(), "{task.completed:,} rows read", progress.TimeElapsedColumn())
            shown = progress.Progress(
                *columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False
            )
            shown.add_task("", total=None)
            shown.start()
            self.display = shown
        if self.display is not None:
            self.display.update(self.display.task_ids[0], completed=self.rows)

    def close(self) -> None:
        if self.display is not None:
            self.display.stop()


def _say(text: str) -> None:
    if sys.stderr is not None:  # print would fall back on standard output
        with suppress(OSError):
            print(text, file=sys.stderr, flush=True)
