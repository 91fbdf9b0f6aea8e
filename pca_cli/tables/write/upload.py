"""Objects that appear whole or not at all."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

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
                return
            # By default, closing the file would publish whatever had been written, even on the way out of an error.
            upload = store.open(path, "wb", block_size=PART_BYTES, autocommit=False)
            try:
                shutil.copyfileobj(file, upload, 1 << 20)
                upload.close()
                _check(was)
                upload.commit()
            except BaseException:
                with suppress(Exception):
                    upload.discard()
                raise


def overtaken(path: str) -> PcaError:
    return PcaError(
        f"{shown(path)} was changed by another run meanwhile, so this update was not saved.", "Run it again."
    )


def _check(was: Remote | None) -> None:
    if was is not None and not was.is_current():
        raise overtaken(was.address)
