"""What glibc's allocator is told. Elsewhere these do nothing."""

import ctypes
from contextlib import suppress
from functools import cache

MMAP_THRESHOLD, TRIM_THRESHOLD = -3, -1


@cache
def keep_freed_memory() -> None:
    """Or each block's buffers would be handed back to the kernel and faulted in again. It holds for the process."""
    with suppress(OSError, AttributeError, TypeError):
        ctypes.CDLL(None).mallopt(MMAP_THRESHOLD, 32 << 20)
        ctypes.CDLL(None).mallopt(TRIM_THRESHOLD, 64 << 20)


def release_freed_memory() -> None:
    with suppress(OSError, AttributeError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
