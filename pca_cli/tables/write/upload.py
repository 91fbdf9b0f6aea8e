"""Objects that appear whole or not at all."""

import posixpath
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import IO, Any

from pca_cli.core.errors import PcaError
from pca_cli.tables.formats import shown
from pca_cli.tables.remote import Remote, failing, located

PART_BYTES = 32 << 20  # S3 takes 10,000 parts


@contextmanager
def whole_object(address: str, was: Remote | None) -> Iterator[IO[bytes]]:
    """Write to an unlinked file, then send that. If the object `was` read first, it must still be so."""
    if shown(address).endswith("/"):
        raise OSError("it is a folder")
    store, path = located(address)
    with tempfile.TemporaryFile() as file:
        yield file
        size, _ = file.seek(0, 2), file.seek(0)
        with failing(address, "write"):
            if was is not None and "s3" in store.protocol:
                try:  # s3fs puts the condition on the commit only if there is one part
                    store.pipe_file(path, file.read(), chunksize=size, IfMatch=was.mark)
                except OSError:
                    _check(was)
                    raise
            else:
                with nullcontext() if was is None else _locked(was):
                    _send(file, store, path)


def _send(file: IO[bytes], store: Any, path: str) -> None:
    """By default, closing an upload would publish whatever had been written, even on the way out of an error."""
    upload = store.open(path, "wb", block_size=PART_BYTES, autocommit=False)
    try:
        shutil.copyfileobj(file, upload, 1 << 20)
        upload.close()
        upload.commit()
    except BaseException:
        with suppress(Exception):
            upload.discard()
        with suppress(AttributeError):  # adlfs has no discard, and would publish it when it is collected
            upload.closed = True
        raise


@contextmanager
def _locked(was: Remote) -> Iterator[None]:
    """Keep other updates out while the object is as it `was`, by making a hidden one that must not exist yet."""
    store, path = located(was.address)
    folder, name = posixpath.split(path)
    try:
        store.pipe_file(lock := posixpath.join(folder, f".{name}.lock"), b"", mode="create")
    except FileExistsError:
        raise PcaError(
            f"{shown(was.address)} is being updated by another run, so this update was not saved.",
            f"Run it again. If no other run is alive, first delete .{name}.lock beside it.",
        ) from None
    try:
        _check(was)
        yield
    finally:
        store.rm_file(lock)


def overtaken(path: str) -> PcaError:
    return PcaError(
        f"{shown(path)} was changed by another run meanwhile, so this update was not saved.", "Run it again."
    )


def _check(was: Remote) -> None:
    if not was.is_current():
        raise overtaken(was.address)
