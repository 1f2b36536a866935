"""Clocks, for uavmec and its peers alike. It needs the standard library alone."""

import os
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_WINDOWS = 5


def per_second(work: Callable[[], object], window_s: float = 0.6) -> float:
    """Calls a second: the median of several windows, after one that warms up."""
    rates = []
    for _ in range(1 + _WINDOWS):
        count, started_s = 0, time.perf_counter()
        while (spent_s := time.perf_counter() - started_s) < window_s:
            work()
            count += 1
        rates.append(count / spent_s)
    return statistics.median(rates[1:])


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Processes that start meanwhile keep to them too."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
