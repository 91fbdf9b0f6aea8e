"""Files and pipes as streams of UTF-8 bytes."""

import codecs
import io
import lzma
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Self

import pyarrow as pa

from pca_cli.core.errors import PcaError, failing_as
from pca_cli.tables.paths import COMPRESSIONS, FORMATS, suffixes
from pca_cli.tables.reading import Reading

_SIGNATURES = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bz2>BZh\d1AY)|(?P<xz>\xfd7zXZ)|(?P<zstd>\x28\xb5\x2f\xfd)"
    rb"|(?P<parquet>PAR1\x15)|(?P<workbook>PK\x03\x04|\xd0\xcf\x11\xe0)"
)


class Stream(io.RawIOBase):
    """Bytes that can be looked at before they are read. `pull(n)` gives about n more, or none at the end."""

    def __init__(self, pull: Callable[[int], bytes]) -> None:
        self._pull, self._ahead, self._used = pull, b"", 0

    def peek(self, size: int) -> bytes:
        pieces = [self._ahead[self._used : self._used + size]]
        if (short := size - len(pieces[0])) > 0:
            while short > 0 and (piece := self._pull(short)):
                pieces.append(piece)
                short -= len(piece)
            self._ahead, self._used = b"".join(filter(None, pieces)), 0
            return self._ahead[:size]
        return pieces[0]

    def preview(self, start: int) -> "Stream":
        """The bytes from `start` on, as a stream that uses up none of this one."""

        def pull(size: int) -> bytes:
            nonlocal start
            if len(self._ahead) - self._used < start + size:
                self.peek(2 * start + size)
            piece = self._ahead[self._used + start : self._used + start + size]
            start += len(piece)
            return piece

        return Stream(pull)

    def skip(self, size: int) -> None:
        """Pass over bytes that have been peeked at."""
        self._used += size

    def read(self, size: int = 1 << 16, /) -> bytes:
        data = self.peek(size)
        self.skip(len(data))
        return data

    def readable(self) -> bool:
        return True


@dataclass(frozen=True)
class Source:
    """One input. A regular file is opened anew for each pass; a `pipe` can be read only once."""

    path: str
    location: str  # absolute, for a cluster's workers
    reading: Reading
    signature: str | None
    size: int | None = None
    pipe: Stream | None = None

    @classmethod
    def of(cls, path: str, reading: Reading) -> Self:
        name = _name(path)
        with failing_as(f"cannot read {name}"):
            file = sys.stdin.fileno() if path == "-" else os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
            # Unbuffered, because a buffered read can sleep through a signal while it waits for the rest.
            status, raw = os.fstat(file), Stream(partial(os.read, file))
            match = _SIGNATURES.match(raw.peek(8))
        signature = match and match.lastgroup
        if signature == "workbook":
            raise PcaError(f"{name} is a zip archive or a workbook, not a table.", "Save it as CSV or Parquet.")
        if path != "-" and stat.S_ISREG(status.st_mode):
            os.close(file)
            return cls(path, os.path.abspath(path), reading, signature, size=status.st_size)
        with suppress(ImportError, AttributeError, OSError):  # a wider pipe lets the writer run ahead
            import fcntl

            fcntl.fcntl(file, fcntl.F_SETPIPE_SZ, 1 << 20)
        return cls(path, os.path.abspath(path), reading, signature, pipe=_text(raw, signature, reading))

    @property
    def name(self) -> str:
        return _name(self.path)

    @property
    def is_parquet(self) -> bool:
        return self.signature == "parquet" or FORMATS.get(suffixes(self.path)[0]) == "parquet"

    @property
    def is_plain_file(self) -> bool:
        """Whether positions in the stream are positions in a file."""
        return self.pipe is None and self.signature is None and self.reading.is_utf8

    @contextmanager
    def open(self, start: int = 0, stop: int | None = None) -> Iterator[Stream]:
        """The stream from byte `start`. Only a plain file can be given a `stop`."""
        with failing_as(f"cannot read {self.name}", EOFError, lzma.LZMAError, pa.ArrowException):
            try:
                if self.pipe is not None:
                    self.pipe.read(start)
                    yield self.pipe
                    return
                with open(self.location, "rb") as file:
                    if self.is_plain_file:
                        file.seek(start)
                        yield Stream(lambda n: file.read(n if stop is None else max(0, min(n, stop - file.tell()))))
                    else:
                        stream = _text(Stream(file.read), self.signature, self.reading)
                        stream.read(start)
                        yield stream
            except UnicodeError as error:
                raise PcaError(f"{self.name} is not {self.reading.encoding} text.", ENCODING_HINT) from error


ENCODING_HINT = "Name its encoding, such as --encoding cp1252 or --encoding utf-16."


def _name(path: str) -> str:
    return "standard input" if path == "-" else path


def _text(stream: Stream, signature: str | None, reading: Reading) -> Stream:
    if signature == "xz":
        stream = Stream(lzma.LZMAFile(stream).read)  # type: ignore[arg-type]  # noqa: SIM115
    elif signature in COMPRESSIONS.values():
        stream = Stream(pa.CompressedInputStream(pa.PythonFile(stream, mode="r"), signature).read)
    if reading.is_utf8 or signature == "parquet":
        return stream
    pieces = codecs.iterdecode(iter(stream.read, b""), reading.encoding)
    return Stream(lambda _: next(pieces, "").encode())
