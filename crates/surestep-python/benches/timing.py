"""Clocks, and how their readings are printed."""

import statistics
import time
import timeit
from collections.abc import Callable
from typing import Any

BUDGET_SECONDS = 0.1


def seconds_once(function: Callable[..., object], *arguments: Any) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def median_seconds(function: Callable[..., object], prepare: Callable[[], tuple[Any, ...]] = tuple) -> float:
    """Each call gets its arguments from `prepare`, which is not timed."""
    samples: list[float] = []
    while len(samples) < 3 or (sum(samples) < BUDGET_SECONDS and len(samples) < 30):
        samples.append(seconds_once(function, *prepare()))
    return statistics.median(samples)


def statement_seconds(statement: str, names: dict[str, Any]) -> float:
    """For calls too short to be timed one by one."""
    timer = timeit.Timer(statement, globals=names)
    timer.timeit(1)
    repeats = max(1, int(BUDGET_SECONDS / 20 / timer.timeit(1)))
    return median_seconds(timer.timeit, lambda: (repeats,)) / repeats


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("us", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def print_row(name: str, *cells: str) -> None:
    print(f"{name:36}", *(f"{cell:>10}" for cell in cells), flush=True)


def summarize(title: str, ratios: dict[str, float]) -> None:
    if ratios:
        mean, lowest = statistics.geometric_mean(ratios.values()), min(ratios, key=ratios.__getitem__)
        print(f"{title}: {mean:.2f}x as a geometric mean of {len(ratios)}, and {ratios[lowest]:.2f}x for {lowest}")
