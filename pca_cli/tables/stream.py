"""Bytes that can be looked at before they are read."""

import time
from collections.abc import Callable
from typing import IO

PATIENCE = 0.2  # seconds that a reader in a hurry waits for more


class Stream:
    """`pull(n)` gives about n more bytes, none at the end, or None if a pipe has nothing yet."""

    def __init__(self, pull: Callable[[int], bytes | None]) -> None:
        self._pull, self._ahead, self._used, self.ended = pull, b"", 0, False

    def peek(self, size: int, hurry: bool = False) -> bytes:
        """Fewer than `size` only once the stream has `ended`, or in a `hurry`."""
        pieces = [self._ahead[self._used : self._used + size]]
        if (short := size - len(pieces[0])) <= 0 or self.ended:
            return pieces[0]
        deadline = time.monotonic() + PATIENCE
        while short > 0 and not self.ended and not (hurry and time.monotonic() > deadline):
            if (piece := self._pull(short)) is not None:
                pieces.append(piece)
                short, self.ended = short - len(piece), not piece
        self._ahead, self._used = b"".join(filter(None, pieces)), 0
        return self._ahead[:size]

    def to_line_end(self, size: int) -> int:
        """A size of about so much that ends a line, if that can be told for nothing."""
        return size

    def skip(self, size: int) -> None:
        """Pass over bytes that have been peeked at."""
        self._used += size

    def read(self, size: int) -> bytes | None:
        """What there is, as a `pull` for another stream."""
        data = self._ahead[self._used : self._used + size]
        self._used += len(data)
        return data or (b"" if self.ended else self._pull(size))

    def preview(self, start: int, hurry: bool) -> "Stream":
        """The bytes from `start` on, as a stream that uses up none of this one."""

        def pull(size: int) -> bytes | None:
            nonlocal start
            if len(self._ahead) - self._used < start + size:
                self.peek(2 * start + size, hurry)
            piece = self._ahead[self._used + start : self._used + start + size]
            start += len(piece)
            return piece or (b"" if self.ended else None)

        return Stream(pull)


class FileStream(Stream):
    """A stretch of a plain file, which can be read again more quickly than it is put together from pieces."""

    def __init__(self, file: IO[bytes], start: int, stop: int) -> None:
        self._file, self._used, self._stop, self.ended = file, start, stop, True

    def peek(self, size: int, hurry: bool = False) -> bytes:
        self._file.seek(self._used)
        return self._file.read(max(0, min(size, self._stop - self._used)))

    def to_line_end(self, size: int) -> int:
        self._file.seek(self._used + size)
        return size + self._file.read(size // 16).find(b"\n") + 1

    def read(self, size: int) -> bytes:
        self.skip(len(data := self.peek(size)))
        return data

    def preview(self, start: int, hurry: bool) -> Stream:
        return FileStream(self._file, self._used + start, self._stop)
