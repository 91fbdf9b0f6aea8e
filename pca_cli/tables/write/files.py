"""Files that appear whole or not at all, and never in place of an input."""

import os
import re
import stat
import sys
import threading
from collections.abc import Hashable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO

from pca_cli.core.errors import UsageError, failing_as
from pca_cli.tables.formats import is_address, is_model, shown
from pca_cli.tables.remote import Remote, located
from pca_cli.tables.write.upload import overtaken, whole_object

Version = tuple[int, int, int] | Remote


def protect(inputs: Iterable[str], outputs: Iterable[str]) -> None:
    """Refuse an output that is one of the `inputs` or lies in one. "-" is the standard stream."""
    known = {_identity(path, 0): path for path in inputs}
    known.pop(None, None)
    for output in outputs:
        if (name := known.get(_identity(output, 1))) is not None and not os.path.isdir(name):
            what = "standard output" if output == "-" else shown(output)
            raise UsageError(f"{what} is also an input, and would be overwritten.", "Write to another file.")
        for folder in _folders(output) if output != "-" else ():
            if (name := known.get(folder)) is not None:
                raise UsageError(f"{shown(output)} lies in the input folder {shown(name)}.", "Write to another folder.")


def make_folder(path: str) -> None:
    """An object store has no folders, and s3fs would make a bucket of a misspelt name."""
    if not is_address(path := _local(path)):
        with failing_as(f"cannot create {path}"):
            os.makedirs(path, exist_ok=True)


@contextmanager
def whole_file(path: str, staging: str | None = None, was: Version | None = None) -> Iterator[IO[bytes]]:
    """Write beside `path`, or in the folder `staging`, then rename. If it `was` read first, it must still be so.

    Standard output ("-"), devices and FIFOs are written directly.
    """
    path = _local(path)
    with failing_as(f"cannot write {'standard output' if path == '-' else shown(path)}"):
        if is_address(path):
            with whole_object(path, was if isinstance(was, Remote) else None) as file:
                yield file
            return
        if path == "-":
            if sys.stdout is None:
                raise OSError("it is closed")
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
        if existing and not (existing.st_mode & 0o222 and os.access(path, os.W_OK)):
            raise OSError("it is read-only")
        temporary = Path(staging or target.parent, f".{target.name[:50]}.{os.urandom(6).hex()}.tmp")
        durable = existing is not None or is_model(path)  # a crash must not leave less than there was
        try:
            with open(temporary, "xb") as file:
                if existing:
                    _take_after(temporary, existing)
                with _synced(file) if durable else nullcontext():
                    yield file
            with _held(target.parent) if durable else nullcontext():
                if was is not None and _version(path) != was:
                    raise overtaken(path)
                os.replace(temporary, target)
        finally:
            with suppress(OSError):
                os.unlink(temporary)


def version_if_among(output: str, inputs: Iterable[str]) -> Version | None:
    """How `output` stands now, if it is one of the `inputs`."""
    if is_address(output := _local(output)):
        return Remote.of(output) if _identity(output) in map(_identity, inputs) else None
    same = os.path.exists(output) and os.path.realpath(output) in map(os.path.realpath, map(_local, inputs))
    return _version(output) if same else None


def _version(path: str) -> Version:
    status = os.stat(path)
    return status.st_ino, status.st_mtime_ns, status.st_size


def _take_after(path: Path, existing: os.stat_result) -> None:
    """Its group and owner, as far as this user may give them, and its mode."""
    for owner, group in ((-1, existing.st_gid), (existing.st_uid, -1)):
        with suppress(OSError, AttributeError):
            os.chown(path, owner, group)
    os.chmod(path, stat.S_IMODE(existing.st_mode))


@contextmanager
def _synced(file: IO[bytes]) -> Iterator[None]:
    """Syncing as it grows leaves little to wait for at the end."""
    done = threading.Event()

    def keep_up() -> None:
        while not done.wait(0.1):
            os.fsync(file.fileno())

    with ThreadPoolExecutor(1) as pool:
        syncing = pool.submit(keep_up)
        try:
            yield
        finally:
            done.set()
    syncing.result()
    file.flush()
    os.fsync(file.fileno())


@contextmanager
def _held(folder: Path) -> Iterator[None]:
    """Lock the folder against other runs' renames, and then sync it, where its file system allows."""
    with ExitStack() as stack:
        with suppress(OSError, ImportError):
            import fcntl

            stack.callback(os.close, handle := os.open(folder, os.O_RDONLY))
            stack.callback(_sync, handle)
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield


def _sync(handle: int) -> None:
    with suppress(OSError):
        os.fsync(handle)


def _check_kind(path: str, target: Path) -> None:
    """Nothing but a model replaces a model, whatever the links and names."""
    if target.exists() and target.stat().st_size:
        with open(target, "rb") as file:
            holds_model = file.read(48).startswith(b"format_version.npy", 30)
        if holds_model and not is_model(path):
            raise UsageError(f"{path} holds a model, which would be overwritten.", "Write to another file.")
    if is_model(str(target)) != is_model(path):
        raise UsageError(f"{path} is a link to {target.name}, another kind of file.", "Write to another file.")


def _local(path: str) -> str:
    """A file:// address gets the care that any other local file does."""
    return located(path)[1] if path.startswith(("file://", "local://")) else path


def _folders(path: str) -> Iterator[Hashable]:
    """The identities of those that it lies in."""
    if is_address(path := _local(path)):
        store, key = located(path)
        return ((store, key[: slash.start()]) for slash in re.finditer("/", key))
    return (_identity(str(folder)) for folder in Path(os.path.realpath(path)).parents)


def _identity(path: str, stream: int = 0) -> Hashable:
    """Device and inode of a file or folder, or the store and key of an address. None for anything else."""
    if is_address(path := _local(path)):
        return located(path)
    with suppress(OSError):
        status = os.stat(stream if path == "-" else path)
        if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
            return status.st_dev, status.st_ino
    return None
