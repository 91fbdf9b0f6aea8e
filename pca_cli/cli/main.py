"""The `pca` command, and the one place where errors become exit codes."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, NoReturn

import typer

import pca_cli
from pca_cli.cli.commands import Command, Group
from pca_cli.cli.curse import REDUCING, curse
from pca_cli.cli.explain import explain
from pca_cli.cli.fit import fit
from pca_cli.cli.messages import show_error
from pca_cli.cli.options import for_typer
from pca_cli.cli.transform import transform
from pca_cli.core.errors import PcaError, UsageError
from pca_cli.pipeline.run.allocator import keep_freed_memory

app = typer.Typer(cls=Group, context_settings={"help_option_names": ["-h", "--help"]}, pretty_exceptions_enable=False)
for command in (for_typer(fit), for_typer(transform), for_typer(explain), for_typer(curse, without=REDUCING)):
    app.command(cls=Command, short_help=(command.__doc__ or "").partition("\n")[0])(command)


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """Exact, streaming principal component analysis of tables.

    pca explain wine.csv --scale
    pca fit train.csv -o model.npz --variance 0.95
    pca transform model.npz new.csv -o scores.csv
    pca curse embeddings.parquet
    """
    if version:
        print(f"pca {pca_cli.__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        raise UsageError("name a command: fit, transform, explain or curse.", "See pca --help.")


def run(arguments: Sequence[str]) -> int:
    """Run the command and give its exit status."""
    try:
        return app(arguments, prog_name="pca", standalone_mode=False) or 0
    except PcaError as error:
        show_error(error)
        return 2 if isinstance(error, UsageError) else 1
    except typer.TyperException as error:
        show_error(UsageError(error.format_message(), "See --help."))
        return 2
    except MemoryError:
        show_error(PcaError("out of memory.", "Lower --memory or --jobs, or ask for less."))
        return 1
    except KeyboardInterrupt:
        return 130


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    for name in ("SIGTERM", "SIGHUP"):  # unwind, so that temporary files are removed
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    tune_process()
    try:
        status = run(sys.argv[1:])
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else 1
    with suppress(OSError, AttributeError):
        sys.stdout.flush()
    os._exit(status)  # taking NumPy and Arrow apart would cost a tenth of a small run


def tune_process() -> None:
    """Settings that suit a short process, and that a library has no business making."""
    gc.set_threshold(100_000)  # importing makes many objects and no garbage
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # idle BLAS threads would spin on the cores that parse
    os.environ.setdefault("MIMALLOC_ALLOW_THP", "0")  # huge pages add 40 MB to what Arrow holds
    os.environ["MPLBACKEND"] = "agg"  # one inherited from a notebook may not be installed here
    while (spare := os.open(os.devnull, os.O_RDONLY)) < 3:  # or a file would take the number of a closed stream
        pass
    os.close(spare)
    keep_freed_memory()
