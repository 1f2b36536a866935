"""Runs a swarm's processes without `ros2 launch`, and leaves none behind."""

import math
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
    children: list[_Child] = []
    with stop_signals() as received:
        try:
            for process in processes:
                children.append(_Child(process, owns_stdout=not children))
            while not received and children[0].popen.poll() != 0:
                for child in children:
                    child.mind()
                time.sleep(_POLL_S)
            return received[0] if received else None
        finally:
            _stop([child.popen for child in children])


class _Child:
    def __init__(self, process: Process, owns_stdout: bool) -> None:
        self._process, self._owns_stdout = process, owns_stdout
        self._due_s: float | None = None  # when it starts again, once it has died
        self._start()

    def mind(self) -> None:
        process, code = self._process, self.popen.poll()
        if code is None or (code == 0 and self._owns_stdout):
            return
        if self._due_s is None:
            ending = f"was killed by signal {-code}" if code < 0 else f"exited with {code}"
            if not (process.respawn_s and process.survives(code)):
                raise RunError(f"the run failed: its {process.name} process {ending}")
            again = f", and starts again in {process.respawn_s:g} s" * (
                process.respawn_s < math.inf
            )
            _tell(f"{process.name} {ending}{again}")
            self._due_s = time.monotonic() + process.respawn_s
        elif time.monotonic() >= self._due_s:
            self._start()

    def _start(self) -> None:
        self._due_s = None
        self.popen: subprocess.Popen[bytes] = subprocess.Popen(
            self._process.command,
            env=loopback_environment(),
            stdin=subprocess.DEVNULL,
            stdout=None if self._owns_stdout else sys.stderr,
            start_new_session=True,  # so that Ctrl-C reaches the launcher alone
        )
        if self._process.tells_pid:
            _tell(f"{self._process.name} is process {self.popen.pid}")


def _tell(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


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
