"""Adding up what a pass finds in each block."""

from collections.abc import Iterable
from functools import reduce
from typing import Any, TypeVar

T = TypeVar("T")


def merged(first: Any, second: Any) -> Any:
    """By their `merge`, or else by `+`. Tuples, named or not, merge item by item, and None stands for nothing."""
    if first is None or second is None:
        return second if first is None else first
    if hasattr(first, "merge"):
        return first.merge(second)
    if isinstance(first, tuple):
        return getattr(first, "_make", tuple)(map(merged, first, second))
    return first + second


def total(results: Iterable[T]) -> T | None:
    return reduce(merged, results, None)
