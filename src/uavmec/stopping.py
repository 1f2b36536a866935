"""Signals as a flag. An exception could come twice, or inside compiled code or a DDS call."""

import ctypes
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_WATCH_S = 0.1
_GRACE_S = 3.0
_PR_SET_PDEATHSIG = 1
_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


def catch_stop_signals() -> list[int]:
    """Returns a list that gains each stop signal from now on."""
    received: list[int] = []
    for number in _SIGNALS:
        under_nohup = number.name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN
        if not under_nohup:
            signal.signal(number, lambda number, _: received.append(number))
    return received


def stop_with_parent(parent: int | None) -> list[int]:
    """As `catch_stop_signals`, and the parent's death counts as one. A busy process is ended."""
    signals = catch_stop_signals()

    def watch() -> None:
        while not signals and parent in (None, os.getppid()):
            time.sleep(_WATCH_S)
        signals.append(signal.SIGTERM)
        time.sleep(_GRACE_S)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    return signals


def die_with_parent(parent: int) -> None:
    """By the kernel's hand, so even within a call that holds the interpreter. Linux only.

    What counts there is the end of the thread that started this process.
    """
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)


def ignore_stop_signals() -> None:
    """For a process that is ending: Python drops its handlers as it exits, but not this."""
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)


@contextmanager
def stop_signals() -> Iterator[list[int]]:
    previous = {number: signal.getsignal(number) for number in _SIGNALS}
    try:
        yield catch_stop_signals()
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
