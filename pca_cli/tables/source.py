"""Paths and addresses as streams of bytes. No other code opens or lists an input."""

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
from typing import IO, Self, cast
from urllib.parse import unquote

from pca_cli.core.errors import PcaError, failing_as
from pca_cli.tables import compression, formats
from pca_cli.tables.formats import TEXT, Format, is_address, named_format, shown, suffixes
from pca_cli.tables.reading import Reading
from pca_cli.tables.remote import Remote, RemoteFile, joined, names_below, top_of
from pca_cli.tables.stream import PATIENCE, FileStream, Stream

_PLAIN = (".txt", ".dat", ".data", ".raw", ".counts", ".sf", ".traw", "")  # suffixes of tables that name no format
_TENX = (r"matrix\.mtx(\.gz)?$", r"barcodes\.tsv(\.gz)?$", r"(features|genes)\.tsv(\.gz)?$")


@dataclass(frozen=True, eq=False)
class Source:
    """One input. A regular file or an object is opened anew for each pass; a `pipe` can be read only once."""

    name: str
    location: str  # absolute, for a cluster's workers; an address may hold secrets, so messages use `name`
    reading: Reading
    format: Format = TEXT
    codec: str | None = None
    size: int = 0
    pipe: Stream | None = None
    copy: IO[bytes] | None = None  # an unlinked file of UTF-8 that stands for it
    remote: Remote | None = None  # the version of an object that every pass must find

    @classmethod
    def of(cls, path: str, reading: Reading) -> Self:
        source = cls("standard input" if path == "-" else shown(path), absolute(path), reading)
        with failing_as(f"cannot read {source.name}"):
            if is_address(path):
                if not (remote := Remote.of(path)).has_ranges():
                    return source._recognised(remote.once(), repeatable=False)
                file = RemoteFile(remote, remote.size, top_of(remote))
                return replace(source._recognised(file.read, repeatable=True), size=remote.size, remote=remote)
            handle = sys.stdin.fileno() if path == "-" else os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
            status = os.fstat(handle)
            if path == "-" or not stat.S_ISREG(status.st_mode):
                return source._recognised(_piped(handle), repeatable=False)
            try:
                return replace(source._recognised(partial(os.read, handle), repeatable=True), size=status.st_size)
            finally:
                os.close(handle)

    @property
    def is_plain_file(self) -> bool:
        """Whether positions in the stream are positions in a file."""
        return self.pipe is None and self.codec is None and not self._recodes

    @contextmanager
    def open(self, start: int = 0, stop: int | None = None, glance: bool = False) -> Iterator[Stream]:
        """The stream from byte `start`, in UTF-8 if it is text. Only a plain file can be given a `stop`.

        A `glance` is no pass, so it may see the top of an object as it was fetched before.
        """
        with failing_as(f"cannot read {self.name}"):
            if self.copy is not None:
                yield FileStream(self.copy, start, sys.maxsize)
                return
            if self.pipe is not None:
                self.pipe.skip(len(self.pipe.peek(start)))
                yield self.pipe
                return
            end = sys.maxsize if stop is None else stop
            with self._file(end, glance) as file:
                if self.is_plain_file and self.remote is None:
                    yield FileStream(file, start, end)
                elif self.is_plain_file:  # a FileStream goes back and forth, and each turn would be a request
                    file.seek(start)
                    yield Stream(lambda size: file.read(min(size, end - file.tell())))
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
        return replace(
            self, reading=replace(reading, encoding="utf-8"), pipe=None, remote=None, copy=copy, size=copy.tell()
        )

    def binary(self) -> IO[bytes]:
        file = self.seekable()
        return open(file, "rb") if isinstance(file, str) else file

    def seekable(self) -> str | IO[bytes]:
        """For a format that is not read from the top down: a local file's path, an open object, or else `copied`."""
        if not self.is_plain_file:
            return self.copied()
        return self.location if self.remote is None else self._file(self.size)

    def copied(self) -> IO[bytes]:
        """All of it, in an unlinked file."""
        with self.open() as stream:
            copy = tempfile.TemporaryFile()  # noqa: SIM115
            while (piece := stream.read(1 << 20)) != b"":
                copy.write(piece or b"")
            copy.seek(0)
        return copy

    def _file(self, horizon: int, glance: bool = False) -> IO[bytes]:
        if self.remote is None:
            return open(self.location, "rb")
        return cast(IO[bytes], RemoteFile(self.remote, horizon, top_of(self.remote) if glance else b""))

    def _recognised(self, pull: Callable[[int], bytes | None], repeatable: bool) -> Self:
        """With the compression and the format that its first bytes show."""
        source = replace(self, codec=compression.recognised((raw := Stream(pull)).peek(10)))
        stream = source._decompressed(raw)
        while b"\n" not in (head := stream.peek(1 << 16, not repeatable)) and len(head) < 512 and not stream.ended:
            pass
        source = replace(source, format=formats.recognised(head, self.name, self.reading.is_utf8))
        return source if repeatable else replace(source, pipe=source._decoded(stream))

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


def absolute(path: str) -> str:
    """As another process would need it."""
    return path if is_address(path) else os.path.abspath(path)


def size_of(location: str) -> int | None:
    """In bytes, or None if it cannot be read. A folder has none, so 0."""
    if not is_address(location):
        return os.path.isfile(location) * os.path.getsize(location) if os.access(location, os.R_OK) else None
    with suppress(PcaError):
        return Remote.of(location).size
    return None


def is_pipe(path: str) -> bool:
    return path == "-" or (os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path))


def listing(path: str) -> tuple[list[str], list[str]]:
    """The tables that a path stands for, and for a folder the other files below it. Hidden files are neither.

    A 10x folder is one table, whose name ends in a slash.
    """
    if (files := _files(path)) is None:
        return [path], []
    tables: list[str] = []
    others: list[str] = []
    folders = {_folder(file) for file in files if re.search(_TENX[0], shown(file))}
    folders = {folder for folder in folders if _triplet(file for file in files if _folder(file) == folder)}
    for file in files:
        name = os.path.basename(shown(file))
        if (folder := _folder(file)) in folders:
            tables += [folder] * bool(re.search(_TENX[0], name))
        elif (named_format(file) or suffixes(file)[0] in _PLAIN) and not name.lower().startswith("readme"):
            tables.append(file)
        else:
            others.append(file)
    if not tables:
        raise PcaError(f"the folder {shown(path)} holds no tables.")
    return tables, others


def tenx_files(folder: str) -> list[str]:
    """The matrix, the barcodes and the features."""
    return _triplet(file for file in _files(folder) or () if _folder(file) == folder)


def _triplet(files: Iterable[str]) -> list[str]:
    names = list(files)
    found = [[file for file in names if re.search(pattern, shown(file))] for pattern in _TENX]
    return [each[0] for each in found] if all(len(each) == 1 for each in found) else []


def _folder(file: str) -> str:
    """With a slash at its end, before any query."""
    name = os.path.basename(shown(file))
    return "".join(file.rsplit(name, 1)) or "./"


def _files(path: str) -> list[str] | None:
    if is_address(path) and (names := names_below(path)) is not None:
        visible = (name for name in names if not re.search(r"(^|/)([._]|$)", name))  # "a/" only marks a folder
        return [joined(path, name) for name in sorted(visible, key=lambda name: name.split("/"))]
    return list(_below(path, {os.path.realpath(path)})) if os.path.isdir(path) else None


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
    return [part for part in PurePath(shown(folder)).parts if re.match(r"[^=]+=", part)]


def folder_keys(path: str) -> dict[str, str | None]:
    pairs = (map(unquote, part.split("=", 1)) for part in partitions(os.path.dirname(shown(path))))
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def _piped(file: int) -> Callable[[int], bytes | None]:
    """Unbuffered, because a buffered read can sleep through a signal while it waits for the rest."""
    with suppress(ImportError, AttributeError, OSError):  # a wider pipe lets the writer run ahead
        import fcntl

        fcntl.fcntl(file, fcntl.F_SETPIPE_SZ, 1 << 20)
    if os.name != "posix":
        return partial(os.read, file)
    return lambda size: os.read(file, min(size, 1 << 20)) if select.select([file], [], [], PATIENCE / 2)[0] else None
