"""Paths as streams of bytes. No other code opens or lists an input."""

import codecs
import os
import re
import select
import stat
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePath
from typing import IO, Self
from urllib.parse import unquote

from pca_cli.core.errors import PcaError, failing_as
from pca_cli.tables import compression, formats
from pca_cli.tables.formats import TEXT, Format, named_format, suffixes
from pca_cli.tables.reading import Reading
from pca_cli.tables.stream import PATIENCE, FileStream, Stream


@dataclass(frozen=True)
class Source:
    """One input. A regular file is opened anew for each pass; a `pipe` can be read only once."""

    name: str
    location: str  # absolute, for a cluster's workers
    reading: Reading
    format: Format = TEXT
    codec: str | None = None
    size: int = 0
    pipe: Stream | None = None
    copy: IO[bytes] | None = None  # an unlinked file of UTF-8 that stands for it

    @classmethod
    def of(cls, path: str, reading: Reading) -> Self:
        name = "standard input" if path == "-" else path
        with failing_as(f"cannot read {name}"):
            file = sys.stdin.fileno() if path == "-" else os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
            status = os.fstat(file)
            regular = path != "-" and stat.S_ISREG(status.st_mode)
            raw = Stream(partial(os.read, file) if regular else _piped(file))
            try:
                source = cls(name, os.path.abspath(path), reading, codec=compression.recognised(raw.peek(10)))
                stream = source._decompressed(raw)
                while (
                    b"\n" not in (head := stream.peek(1 << 16, hurry=not regular))
                    and len(head) < 512
                    and not stream.ended
                ):
                    pass
                source = replace(source, format=formats.recognised(head, name, reading.is_utf8))
            finally:
                if regular:
                    os.close(file)
        return replace(source, size=status.st_size) if regular else replace(source, pipe=source._decoded(stream))

    @property
    def is_plain_file(self) -> bool:
        """Whether positions in the stream are positions in a file."""
        return self.pipe is None and self.codec is None and not self._recodes

    @contextmanager
    def open(self, start: int = 0, stop: int | None = None) -> Iterator[Stream]:
        """The stream from byte `start`, in UTF-8 if it is text. Only a plain file can be given a `stop`."""
        with failing_as(f"cannot read {self.name}"):
            if self.copy is not None:
                yield FileStream(self.copy, start, sys.maxsize)
                return
            if self.pipe is not None:
                self.pipe.skip(len(self.pipe.peek(start)))
                yield self.pipe
                return
            with open(self.location, "rb") as file:
                if self.is_plain_file:
                    yield FileStream(file, start, sys.maxsize if stop is None else stop)
                else:
                    stream = self._decoded(self._decompressed(Stream(file.read)))
                    stream.skip(len(stream.peek(start)))
                    yield stream

    def pieces(self) -> Iterator[bytes]:
        """All of it, in whole lines."""
        with self.open() as stream:
            size = 4 << 20
            while data := stream.peek(size):
                if end := len(data) if len(data) < size else data.rfind(b"\n") + 1:
                    stream.skip(end)
                    yield data[:end]
                elif (size := 2 * size) > 64 << 20:
                    raise PcaError(f"{self.name} has a line of over 64 MB, which is the limit.")

    def rewritten(self, pieces: Iterable[bytes], reading: Reading) -> Self:
        """As this text instead, which is held in an unlinked file."""
        with failing_as(f"cannot write a temporary file in {tempfile.gettempdir()}"):
            copy = tempfile.TemporaryFile()  # noqa: SIM115
            copy.writelines(pieces)
        return replace(self, reading=replace(reading, encoding="utf-8"), pipe=None, copy=copy, size=copy.tell())

    def binary(self) -> IO[bytes]:
        file = self.seekable()
        return open(file, "rb") if isinstance(file, str) else file

    def seekable(self) -> str | IO[bytes]:
        """For a format that is not read from the top down: the file's path, or a copy in an unlinked file."""
        if self.is_plain_file:
            return self.location
        with self.open() as stream:
            copy = tempfile.TemporaryFile()  # noqa: SIM115
            while (piece := stream.read(1 << 20)) != b"":
                copy.write(piece or b"")
            copy.seek(0)
        return copy

    @property
    def _recodes(self) -> bool:
        return not self.format.binary and not self.reading.is_utf8

    def _decompressed(self, raw: Stream) -> Stream:
        if self.codec is None:
            return raw
        pieces = compression.decompressed(raw.read, self.codec)
        return Stream(lambda _: next(pieces, b""))

    def _decoded(self, stream: Stream) -> Stream:
        decoder = codecs.getincrementaldecoder(self.reading.encoding)()

        def pull(size: int) -> bytes | None:
            data = stream.read(size)
            try:
                return decoder.decode(data or b"", final=data == b"").encode() or (b"" if data == b"" else None)
            except UnicodeError as error:
                raise PcaError(
                    f"{self.name} is not {self.reading.encoding} text.", self.reading.encoding_hint
                ) from error

        return Stream(pull) if self._recodes else stream


def is_pipe(path: str) -> bool:
    return path == "-" or (os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path))


def listing(path: str) -> tuple[list[str], list[str]]:
    """The tables that a path stands for, and for a folder the other files below it. Hidden files are neither."""
    if not os.path.isdir(path):
        return [path], []
    tables: list[str] = []
    others: list[str] = []
    for file in _below(path, {os.path.realpath(path)}):
        known = named_format(file) or suffixes(file)[0] in (".txt", ".dat", ".data", ".raw", ".counts", "")
        (tables if known and not os.path.basename(file).lower().startswith("readme") else others).append(file)
    if not tables:
        raise PcaError(f"the folder {path} holds no tables.")
    return tables, others


def _below(folder: str, seen: set[str]) -> Iterator[str]:
    """In name order, through links, and into each folder once."""
    with failing_as(f"cannot read the folder {folder}"):
        names = sorted(os.listdir(folder))
    for path in (os.path.normpath(os.path.join(folder, name)) for name in names if not name.startswith((".", "_"))):
        with failing_as(f"cannot read {path}"):
            is_folder = stat.S_ISDIR(os.stat(path).st_mode)
        if not is_folder:
            yield path
        elif (real := os.path.realpath(path)) not in seen:
            seen.add(real)
            yield from _below(path, seen)


def partitions(folder: str) -> list[str]:
    """The parts of a path that are Hive's, such as dt=2027-01-02."""
    return [part for part in PurePath(folder).parts if re.match(r"[^=]+=", part)]


def folder_keys(path: str) -> dict[str, str | None]:
    pairs = (map(unquote, part.split("=", 1)) for part in partitions(os.path.dirname(path)))
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def _piped(file: int) -> Callable[[int], bytes | None]:
    """Unbuffered, because a buffered read can sleep through a signal while it waits for the rest."""
    with suppress(ImportError, AttributeError, OSError):  # a wider pipe lets the writer run ahead
        import fcntl

        fcntl.fcntl(file, fcntl.F_SETPIPE_SZ, 1 << 20)
    if os.name != "posix":
        return partial(os.read, file)
    return lambda size: os.read(file, min(size, 1 << 20)) if select.select([file], [], [], PATIENCE / 2)[0] else None
