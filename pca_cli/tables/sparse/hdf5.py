"""Matrices and columns within an HDF5 file, which is trusted no further than its own bytes."""

import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from isal import isal_zlib
from scipy.sparse import csr_array

from pca_cli.core.errors import PcaError
from pca_cli.tables.source import Source
from pca_cli.tables.sparse.spool import PIECE, Spooled
from pca_cli.tables.sparse.table import Rows, check_shape

try:
    import h5py
    from h5py._objects import phil
except ImportError:
    raise PcaError("an HDF5 file, such as .h5ad, needs another library.", "Run: pip install h5py") from None


class File:
    """It can be pickled, and is opened where it is first used."""

    def __init__(self, source: Source) -> None:
        self.source, self._open, self._lock = source, None, threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return File, (self.source,)

    def get(self, path: str) -> Any:
        """A group or a data set, or None. Nothing is followed into another file."""
        with self._lock:
            node: Any = self._open or h5py.File(self.source.seekable(), "r")
            self._open = node
        for step in filter(None, path.split("/")):
            if not isinstance(node, h5py.Group) or (link := node.get(step, getlink=True)) is None:
                return None
            if not isinstance(link, h5py.HardLink):
                raise PcaError(f"{self.source.name} has a link at {path}, which is not followed.")
            node = node[step]
        if isinstance(node, h5py.Dataset):
            if node.is_virtual or node.external:
                raise PcaError(f"{self.source.name} keeps {path} in other files, which are not read.")
            if node.nbytes > max(10**7, 5000 * node.id.get_storage_size()):
                raise PcaError(f"{self.source.name} claims more for {path} than it holds.", "Is it damaged?")
        return node

    def __getitem__(self, path: str) -> Any:
        if (node := self.get(path)) is None:
            raise PcaError(f"{self.source.name} lacks {path}.", "Is it damaged?")
        return node

    def is_group(self, path: str) -> bool:
        return isinstance(self.get(path), h5py.Group)


@dataclass
class ByRows:
    """A group that holds a CSR matrix, or a data set that holds a dense one."""

    file: File
    path: str
    shape: tuple[int, int]
    dtype: np.dtype
    starts: np.ndarray

    def rows(self, start: int, stop: int) -> Any:
        if not self.file.is_group(self.path):
            return self.file[self.path][start:stop]
        pointers = self.starts[start : stop + 1]
        data, indices = (_stretch(self.file[f"{self.path}/{part}"], *pointers[[0, -1]]) for part in ("data", "indices"))
        kind = indices.dtype if indices.dtype == np.int32 else np.int64
        data = data.astype(np.float32) if data.dtype == np.float16 else data
        pointers = (pointers - pointers[0]).astype(kind)
        return csr_array((data, indices.astype(kind, copy=False), pointers), (stop - start, self.shape[1]))


def dense(file: File, path: str) -> Rows:
    node = file[path]
    check_shape(file.source.name, node.shape, node.size, node.dtype)
    return ByRows(file, path, node.shape, node.dtype, np.arange(node.shape[0] + 1) * node.shape[1] * 2)


def compressed(file: File, path: str, shape: Any, by_rows: bool) -> Rows:
    """From the group's data, indices and indptr."""
    data, indices, pointers = (file[f"{path}/{part}"] for part in ("data", "indices", "indptr"))
    check_shape(file.source.name, shape, data.size, data.dtype)
    shape = (int(shape[0]), int(shape[1]))
    if pointers.shape != (shape[not by_rows] + 1,) or data.shape != indices.shape or indices.dtype.kind not in "iu":
        raise ValueError(f"the parts of {path} do not fit its shape")
    starts = pointers[:].astype(np.int64)
    if starts[0] or starts[-1] > len(data) or (np.diff(starts) < 0).any():
        raise ValueError(f"the pointers of {path} are out of order or range")
    if by_rows:
        return ByRows(file, path, shape, data.dtype, starts)

    def entries() -> Iterator[tuple[np.ndarray, ...]]:
        for start in range(0, starts[-1], PIECE):
            stop = min(start + PIECE, starts[-1])
            columns = np.repeat(np.arange(shape[1], dtype=np.int32), np.diff(np.clip(starts, start, stop)))
            yield _stretch(indices, start, stop), columns, _stretch(data, start, stop)

    return Spooled(shape, data.dtype, entries())


def _stretch(node: Any, start: int, stop: int) -> np.ndarray:
    """Of a 1-D data set. HDF5 inflates on one thread, and at a third of ISA-L's speed."""
    filters = node.id.get_create_plist()
    chain = [filters.get_filter(i)[0] for i in range(filters.get_nfilters())]
    if start == stop or chain not in ([h5py.h5z.FILTER_DEFLATE], [h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE]):
        return node[start:stop].astype(node.dtype.newbyteorder("="), copy=False)
    length, size = node.chunks[0], node.dtype.itemsize
    firsts = range(start // length * length, stop, length)
    whole = np.empty((len(firsts), length, size), np.uint8)
    for first, chunk in zip(firsts, whole, strict=True):
        with phil:  # h5py's lock, which some versions do not take here
            skipped, packed = node.id.read_direct_chunk((first,))
        if skipped:
            return node[start:stop]
        plain = np.frombuffer(isal_zlib.decompressobj().decompress(packed, math.prod(chunk.shape)), np.uint8)
        chunk[:] = plain.reshape(size, length).T if len(chain) > 1 else plain.reshape(length, size)
    values = whole.reshape(-1).view(node.dtype)[start - firsts[0] : stop - firsts[0]]
    return values.astype(node.dtype.newbyteorder("="), copy=False)
