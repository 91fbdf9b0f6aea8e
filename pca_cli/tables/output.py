"""Files that appear whole or not at all, and never in place of an input."""

import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from pca_cli.core import archive
from pca_cli.core.errors import UsageError, failing_as
from pca_cli.core.model import Model
from pca_cli.tables.paths import is_model


def protect(inputs: Iterable[str], outputs: Iterable[str]) -> None:
    """Refuse an output that is one of the `inputs` or lies in one. "-" is the standard stream."""
    known = {_identity(path, 0): path for path in inputs}
    known.pop(None, None)
    for output in outputs:
        if (name := known.get(_identity(output, 1))) is not None and not os.path.isdir(name):
            shown = "standard output" if output == "-" else output
            raise UsageError(f"{shown} is also an input, and would be overwritten.", "Write to another file.")
        for folder in Path(os.path.realpath(output)).parents if output != "-" else ():
            if (name := known.get(_identity(str(folder), 1))) is not None:
                raise UsageError(f"{output} lies in the input folder {name}.", "Write to another folder.")


@contextmanager
def whole_file(path: str) -> Iterator[IO[bytes]]:
    """Write beside `path`, then rename. Standard output ("-"), devices and FIFOs are written directly."""
    with failing_as(f"cannot write {'standard output' if path == '-' else path}"):
        if path == "-":
            with open(sys.stdout.fileno(), "wb", closefd=False) as file:
                yield file
            return
        existing = os.stat(path) if os.path.exists(path) else None
        if re.match(r"/dev/(std|fd/)|/proc/\w+/fd/", path) or (existing and not stat.S_ISREG(existing.st_mode)):
            with open(path, "ab") as file:
                yield file
            return
        target = Path(os.path.realpath(path))
        _check_kind(path, target)
        temporary = target.with_name(f".{target.name[:50]}.{os.urandom(6).hex()}.tmp")
        try:
            with open(temporary, "xb") as file:
                if existing:
                    os.chmod(temporary, stat.S_IMODE(existing.st_mode))
                yield file
                if is_model(path):  # an updated model may be the only trace of earlier tables
                    file.flush()
                    os.fsync(file.fileno())
            os.replace(temporary, target)
        finally:
            with suppress(OSError):
                os.unlink(temporary)


def check_model_path(path: str) -> None:
    if not is_model(path):
        raise UsageError(f"a model's name must end in .npz, and {path} does not.", "For scores, use pca transform.")


def save_model(model: Model, path: str) -> None:
    check_model_path(path)
    with whole_file(path) as file:
        archive.write(model, file)


def _check_kind(path: str, target: Path) -> None:
    """Nothing but a model replaces a model, whatever the links and names."""
    if target.exists() and target.stat().st_size:
        with open(target, "rb") as file:
            holds_model = file.read(48).startswith(b"format_version.npy", 30)
        if holds_model and not is_model(path):
            raise UsageError(f"{path} holds a model, which would be overwritten.", "Write to another file.")
    if is_model(str(target)) != is_model(path):
        raise UsageError(f"{path} is a link to {target.name}, another kind of file.", "Write to another file.")


def _identity(path: str, stream: int) -> tuple[int, int] | None:
    """Device and inode of a file or folder."""
    with suppress(OSError):
        status = os.stat(stream if path == "-" else path)
        if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
            return status.st_dev, status.st_ino
    return None
