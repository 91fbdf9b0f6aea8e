"""The cells of a block of text, as stretches of its bytes that Arrow can convert without a copy."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pca_cli.tables import arrays


@dataclass(frozen=True)
class Cells:
    """An array of cells of any shape, in file order. At least one byte follows each in `data`.

    Each int64 in `spans` is end << 32 | start, so choosing cells moves one number for each.
    If `escaped`, a quote within a cell is still doubled.
    """

    data: bytes
    spans: np.ndarray
    escaped: bool = False

    def __getitem__(self, index: Any) -> Self:
        return replace(self, spans=self.spans[index])

    def __len__(self) -> int:
        return len(self.spans)

    @property
    def codes(self) -> np.ndarray:
        return np.frombuffer(self.data, np.uint8)

    @property
    def starts(self) -> np.ndarray:
        return self.spans[..., None].view(np.int32)[..., 0]

    @property
    def ends(self) -> np.ndarray:
        return self.spans[..., None].view(np.int32)[..., 1]

    def first_bytes(self) -> np.ndarray:
        return self.codes.take(self.spans & 0xFFFFFFFF)

    def last_bytes(self) -> np.ndarray:
        """For an empty cell, the separator or quote before it."""
        places = self.spans >> 32
        places -= 1
        return self.codes.take(places)

    def columns(self, indices: np.ndarray) -> Self:
        """These rising columns of (n, width) cells, side by side in memory."""
        if len(indices) and indices[-1] - indices[0] == len(indices) - 1:
            return replace(self, spans=np.ascontiguousarray(self.spans[:, indices[0] : indices[-1] + 1]))
        return replace(self, spans=self.spans.take(indices, axis=1))

    def trimmed(self) -> Self:
        """Without the spaces at either end, up to a width that no real padding reaches."""
        flat = replace(self, spans=self.spans.flatten())
        starts, ends, codes = flat.starts, flat.ends, self.codes
        for edge, step, look in ((starts, 1, 0), (ends, -1, -1)):
            padded = np.flatnonzero(codes.take(edge + look) == ord(" "))
            for _ in range(80):
                padded = padded[(starts[padded] < ends[padded]) & (codes[edge[padded] + look] == ord(" "))]
                if not len(padded):
                    break
                edge[padded] += step
        return replace(self, spans=flat.spans.reshape(self.spans.shape))

    def interleaved(self, wanted: np.ndarray) -> pa.Array:
        """A string array over `data` whose even items are the cells; all but the `wanted` ones are null."""
        offsets = np.ascontiguousarray(self.spans).reshape(-1).view(np.int32)
        valid = arrays.bitmap(wanted.astype("<u2", order="C").reshape(-1).view(np.uint8))
        buffers = [valid, pa.py_buffer(offsets), pa.py_buffer(self.data)]
        return pa.Array.from_buffers(pa.string(), max(len(offsets) - 1, 0), buffers)

    def text(self) -> pa.Array:
        """The cells row after row, as a string array of their own."""
        if not self.spans.size:
            return arrays.strings([])
        texts = arrays.take(self.interleaved(np.ones(self.spans.size, bool)), np.arange(0, 2 * self.spans.size, 2))
        return pc.replace_substring(texts, '""', '"') if self.escaped else texts

    def glimpse(self) -> list[str]:
        """A few cells as stripped Python strings."""
        bounds = np.ascontiguousarray(self.spans).reshape(-1, 1).view(np.int32).tolist()
        return [self.data[start : min(end, start + 500)].decode(errors="replace").strip() for start, end in bounds]
