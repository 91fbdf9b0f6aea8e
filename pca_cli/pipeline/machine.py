"""What this process may use, within any container."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True, eq=False)
class Machine:
    cores: int
    memory: float

    @classmethod
    @cache
    def here(cls, root: str = "/") -> "Machine":
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else math.inf
        for group in _control_groups(Path(root)):
            memory = min([memory, *_numbers(group, "memory.max", "memory.limit_in_bytes")])
            if len(quota := _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")) == 2:
                cores = min(cores, math.ceil(quota[0] / quota[1]))
        return cls(cores, memory)


def _control_groups(root: Path) -> Iterator[Path]:
    """This process's, and all above them, in either version of Linux's hierarchy."""
    with suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or {"cpu", "memory"} & set(controllers.split(",")):
                below = Path(path.lstrip("/"))
                yield from (root / "sys/fs/cgroup" / controllers / each for each in (below, *below.parents))


def _numbers(group: Path, *files: str) -> list[int]:
    """No limit is written as max or -1."""
    words = (word for name in files if os.access(group / name, os.R_OK) for word in (group / name).read_text().split())
    return [int(word) for word in words if word.isdecimal()]
