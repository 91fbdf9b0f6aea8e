"""NumPy's .npy, read a block of rows at a time."""

import math

import numpy as np

from pca_cli.core.errors import PcaError, failing_as
from pca_cli.tables.source import Source
from pca_cli.tables.table import Context
from pca_cli.tables.typed.memory import MatrixTable


class NpyTable(MatrixTable):
    def __init__(self, source: Source, context: Context) -> None:
        self.size, self.file = source.size, source.seekable()
        self.location, self.remote = source.location if source.is_plain_file else None, source.remote
        with failing_as(f"cannot read {source.name} as NumPy", Exception):  # its header parser can raise anything
            file = open(self.file, "rb") if isinstance(self.file, str) else self.file  # noqa: SIM115
            major, _ = np.lib.format.read_magic(file)
            read = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
            (shape, self.by_column, self.dtype), self.start, size = read(file), file.tell(), file.seek(0, 2)
        if self.location:
            file.close()
        super().__init__(source.name, shape, self.dtype, None, source.reading, context)
        if size != self.start + math.prod(shape) * self.dtype.itemsize:
            raise PcaError(f"{source.name} is not as long as its header says.", "Is it cut short, or several arrays?")
        if self.by_column and self.remote and self.location:  # each block would take a request for each column
            self.file, self.location = source.copied(), None

    def rows(self, start: int, count: int) -> np.ndarray:
        """The file is mapped anew each time, so that its pages do not stay resident."""
        if not math.prod(self.shape):
            return np.empty((0, self.shape[1]))
        if self.remote and self.location:
            row, stop = self.shape[1] * self.dtype.itemsize, min(start + count, self.at_least)
            data = self.remote.read(self.start + start * row, self.start + stop * row)
            return np.frombuffer(data, self.dtype).reshape(-1, self.shape[1]).astype(self.kept)
        whole = np.memmap(self.file, self.dtype, "r", self.start, self.shape, "F" if self.by_column else "C")
        return np.array(whole[start : min(start + count, self.at_least)], self.kept)


open_table = NpyTable
