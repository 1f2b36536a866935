"""Clocks, for uavmec and its peers alike. It needs the standard library alone."""

import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_WINDOWS = 5
ANSWER = "calls a second: "  # libraries print too


def per_second(work: Callable[[], object], window_s: float = 0.6) -> float:
    """Calls a second: the median of several windows, after one that warms up."""
    return statistics.median([in_window(work, window_s) for _ in range(1 + _WINDOWS)][1:])


def in_window(work: Callable[[], object], window_s: float = 0.4) -> float:
    """Calls a second."""
    count, started_s = 0, time.perf_counter()
    while (spent_s := time.perf_counter() - started_s) < window_s:
        work()
        count += 1
    return count / spent_s


def time_when_asked(work: Callable[[], object]) -> None:
    """One window for each line of stdin."""
    for _ in sys.stdin:
        print(f"{ANSWER}{in_window(work)}", flush=True)


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Processes that start meanwhile keep to them too."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
