"""Runs a swarm's processes without `ros2 launch`, and leaves none behind."""

import subprocess
import sys
import time
from collections.abc import Sequence

from uavmec.errors import RunError
from uavmec.ros.description import Process, loopback_environment
from uavmec.stopping import stop_signals

_POLL_S = 0.02
_GRACE_S = 5.0


def supervise(processes: Sequence[Process]) -> int | None:
    """Wait for the first process, which owns stdout. Returns the signal that cut the run short."""
    children: list[subprocess.Popen[bytes]] = []
    with stop_signals() as received:
        try:
            for process in processes:
                children.append(_start(process, owns_stdout=not children))
            while not received and children[0].poll() != 0:
                _check(processes, children)
                time.sleep(_POLL_S)
            return received[0] if received else None
        finally:
            _stop(children)


def _start(process: Process, owns_stdout: bool) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        process.command,
        env=loopback_environment(),
        stdin=subprocess.DEVNULL,
        stdout=None if owns_stdout else sys.stderr,
        start_new_session=True,  # so that Ctrl-C reaches the launcher alone
    )


def _check(processes: Sequence[Process], children: Sequence[subprocess.Popen[bytes]]) -> None:
    for process, child in zip(processes, children, strict=True):
        if (code := child.poll()) is not None and (code or child is not children[0]):
            ending = f"was killed by signal {-code}" if code < 0 else f"exited with {code}"
            raise RunError(f"the run failed: its {process.name} process {ending}")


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
