"""Signals as a flag. An exception could come twice, or inside compiled code or a DDS call."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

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
