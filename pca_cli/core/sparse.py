"""Rows that are mostly zeros, with the little of an array's behaviour that a pass needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin


@dataclass(frozen=True, eq=False)
class Sparse(NDArrayOperatorsMixin):
    """A SciPy CSR `matrix` with no entry twice. A ufunc acts on the stored values, so it must keep zeros."""

    matrix: Any

    @classmethod
    def stacked(cls, parts: Sequence[Self]) -> Self:
        from scipy.sparse import vstack

        return cls(vstack([part.matrix for part in parts], format="csr"))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        return found if np.isscalar(found := self.matrix[key]) else Sparse(found)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return self.matrix.astype(dtype or self.dtype, copy=False).toarray()

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        """The other operand is a number, or has one for each row."""
        if ufunc is np.matmul:
            left, right = (each.matrix if each is self else each for each in operands)
            return left @ right
        counts = np.diff(self.matrix.indptr)
        stored = (self.data if x is self else np.repeat(x, counts) if np.ndim(x) else x for x in operands)
        return self.holding(ufunc(*stored))

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def data(self) -> np.ndarray:
        return self.matrix.data

    @property
    def dtype(self) -> np.dtype:
        return self.matrix.dtype

    @property
    def nbytes(self) -> int:
        return self.data.nbytes + self.matrix.indices.nbytes + self.matrix.indptr.nbytes

    def holding(self, data: np.ndarray) -> Self:
        """Other values in the same places."""
        return type(self)(type(self.matrix)((data, self.matrix.indices, self.matrix.indptr), self.shape))

    def astype(self, dtype: Any, copy: bool = False) -> Self:
        return self if self.dtype == dtype else self.holding(self.data.astype(dtype))

    def any(self) -> bool:
        return bool(self.data.any())

    def argmax(self) -> int:
        """Counting the cells row by row."""
        entry = int(self.data.argmax())
        row = int(np.searchsorted(self.matrix.indptr, entry, side="right")) - 1
        return row * self.shape[1] + int(self.matrix.indices[entry])
