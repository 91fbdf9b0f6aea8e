"""Values that wait in unlinked temporary files."""

import pickle
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import IO, TypeVar
from weakref import finalize

import numpy as np
import pyarrow as pa

from pca_cli.core.errors import failing_as

T = TypeVar("T")

FILE_BYTES = 1 << 30  # then another is begun, so that one whose values have all been dropped is freed


def writing() -> AbstractContextManager[None]:
    return failing_as(f"cannot write a temporary file in {tempfile.gettempdir()}")


def held(value: T) -> Callable[[], T]:
    """What `Scratch.put` gives, for a value that may stay in memory."""
    return lambda: value


class _File:
    """It is closed when nothing in it can be wanted any more."""

    def __init__(self) -> None:
        self.raw: IO[bytes] = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.size = 0
        finalize(self, self.raw.close)


class Scratch:
    """One thread puts values in, and any thread gets them back."""

    def __init__(self) -> None:
        self._file: _File | None = None

    def put(self, value: T) -> Callable[[], T]:
        """Each call of the result maps the arrays anew, so their pages count as resident only while they are in use."""
        buffers: list[pickle.PickleBuffer] = []
        shell = pickle.dumps(value, 5, buffer_callback=buffers.append)
        pieces = [*(buffer.raw() for buffer in buffers), memoryview(shell)]
        sizes = [piece.nbytes for piece in pieces]
        starts = np.cumsum([0, *(size + -size % 64 for size in sizes)]).tolist()
        with writing():
            file = self._file = _File() if self._file is None or self._file.size > FILE_BYTES else self._file
            with open(file.raw.fileno(), "ab", closefd=False) as end:
                end.writelines(each for piece in pieces for each in (piece, bytes(-piece.nbytes % 64)))
        offset, file.size = file.size, file.size + starts[-1]

        def get() -> T:
            mapped = np.memmap(file.raw, np.uint8, "r", offset, starts[-1]).data
            *parts, shell = (mapped[start : start + size] for start, size in zip(starts, sizes, strict=False))
            return pickle.loads(shell, buffers=parts)

        return get

    def put_batch(self, batch: pa.RecordBatch) -> Callable[[], pa.RecordBatch]:
        """Pickle is slow for many columns. A batch comes back as a copy, since each mapping holds a file open."""
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
        get = self.put(np.frombuffer(sink.getvalue(), np.uint8))
        return lambda: pa.ipc.open_stream(get().tobytes()).read_next_batch()
