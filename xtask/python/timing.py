"""The time of a peer's call."""

import ctypes
import statistics
import time
from collections.abc import Callable

BUDGET_SECONDS = 0.15


def keep_freed_memory() -> None:
    """Spare the peers a page fault for each page of each result."""
    m_trim_threshold, m_mmap_max, m_arena_max = -1, -4, -8
    libc = ctypes.CDLL(None)
    libc.mallopt(m_trim_threshold, 2**31 - 1)
    libc.mallopt(m_mmap_max, 0)
    libc.mallopt(m_arena_max, 1)


def median_seconds(call: Callable[[], object], budget: float = BUDGET_SECONDS) -> float:
    samples: list[float] = []
    while len(samples) < 3 or sum(samples) < budget:
        start = time.perf_counter()
        call()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)
