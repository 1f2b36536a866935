"""Runs a swarm's processes without `ros2 launch`, and leaves none behind."""

import signal
import subprocess
import sys
import time
from collections.abc import Sequence

from uavmec.errors import RunError
from uavmec.ros.description import Process, loopback_environment

_POLL_S = 0.02
_GRACE_S = 5.0
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def supervise(processes: Sequence[Process]) -> int | None:
    """Wait for the first process, which owns stdout. Returns the signal that cut the run short."""
    received: list[int] = []
    previous = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in _STOP_SIGNALS
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN  # as under nohup
    }
    children: list[subprocess.Popen[bytes]] = []
    try:
        for process in processes:
            children.append(
                subprocess.Popen(
                    process.command,
                    env=loopback_environment(),
                    stdin=subprocess.DEVNULL,
                    stdout=sys.stderr if children else None,
                    start_new_session=True,  # so that Ctrl-C reaches the launcher alone
                )
            )
        while not received:
            if children[0].poll() == 0:
                return None
            for process, child in zip(processes, children, strict=True):
                if (code := child.poll()) is not None and (code or child is not children[0]):
                    ending = f"was killed by signal {-code}" if code < 0 else f"exited with {code}"
                    raise RunError(f"the run failed: its {process.name} process {ending}")
            time.sleep(_POLL_S)
        return received[0]
    finally:
        _stop(children)
        for number, handler in previous.items():
            signal.signal(number, handler)


def _stop(children: Sequence[subprocess.Popen[bytes]]) -> None:
    for child in children:
        child.terminate()
    deadline_s = time.monotonic() + _GRACE_S
    for child in children:
        try:
            child.wait(max(deadline_s - time.monotonic(), 0.0))
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
