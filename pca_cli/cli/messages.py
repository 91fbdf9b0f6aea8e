"""Standard error: progress while a command runs, then its notes, or else its error."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pca_cli.core.errors import PcaError, printable
from pca_cli.pipeline.settings import Resources

if TYPE_CHECKING:
    from rich.progress import Progress

    from pca_cli.pipeline.runtime import Runtime


def show_error(error: PcaError) -> None:
    _say(f"error: {printable(error.message)}" + (f"\n       {printable(error.hint)}" if error.hint else ""))


@dataclass(frozen=True)
class Running:
    resources: Resources
    quiet: bool

    @contextmanager
    def start(self, tables: Sequence[str], progress: bool = True) -> Iterator["Runtime"]:
        """Notes wait until the work is done, so that an error or a closed pipe is not buried in them."""
        from pca_cli.pipeline.runtime import Listener, Runtime

        self.resources.check_inputs(tables)
        notes: list[str] = []
        meter = _Meter(progress and not self.quiet and sys.stderr is not None and sys.stderr.isatty())
        try:
            with Runtime(self.resources, Listener(notes.append, meter.advance)).started() as runtime:
                yield runtime
        finally:
            meter.stop()
        for note in dict.fromkeys([] if self.quiet else notes):
            _say(f"note: {printable(note)}")


class _Meter:
    """A count of the rows read, shown once a run has lasted half a second."""

    def __init__(self, enabled: bool) -> None:
        self.enabled, self.began, self.rows = enabled, time.monotonic(), 0
        self.display: Progress | None = None

    def advance(self, rows: int) -> None:
        self.rows += rows
        if self.enabled and self.display is None and time.monotonic() > self.began + 0.5:
            from rich import console, progress

            columns = (progress.SpinnerColumn(), "{task.completed:,} rows read", progress.TimeElapsedColumn())
            self.display = progress.Progress(
                *columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False
            )
            self.display.add_task("", total=None)
            self.display.start()
        if self.display is not None:
            self.display.update(self.display.task_ids[0], completed=self.rows)

    def stop(self) -> None:
        if self.display is not None:
            self.display.stop()


def _say(text: str) -> None:
    if sys.stderr is not None:  # print would fall back on standard output
        with suppress(OSError):
            print(text, file=sys.stderr, flush=True)
