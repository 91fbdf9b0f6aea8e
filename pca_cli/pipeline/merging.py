"""Adding up summaries of blocks, any of which may be absent."""

from collections.abc import Iterable
from typing import Protocol, Self, TypeVar


class Mergeable(Protocol):
    def merge(self, other: Self) -> Self: ...


M = TypeVar("M", bound=Mergeable)


def merged(first: M | None, second: M | None) -> M | None:
    if first is None:
        return second
    return first if second is None else first.merge(second)


def total(summaries: Iterable[M]) -> M | None:
    result = None
    for summary in summaries:
        result = merged(result, summary)
    return result
