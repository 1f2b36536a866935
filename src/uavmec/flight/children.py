"""The simulators' processes. None outlives the one that started it."""

import ctypes
import os
import resource
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Self

from uavmec.errors import RunError
from uavmec.stopping import die_with_parent

_DROP_CAPABILITY, _SYS_NICE = 24, 23  # of prctl
_GRACE_S = 1.0
_SHOWN_LINES = 8


def _restrain() -> None:
    """Where it may, PX4 takes real-time priority, and then starves those who send it setpoints."""
    die_with_parent(os.getppid())
    ctypes.CDLL(None).prctl(_DROP_CAPABILITY, _SYS_NICE)
    resource.setrlimit(resource.RLIMIT_RTPRIO, (0, 0))


class Children:
    def __init__(self, folder: Path, environment: dict[str, str]) -> None:
        self._folder, self._environment = folder, environment
        self._started: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for number in (signal.SIGTERM, signal.SIGKILL):
            for child in self._started.values():
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, number)
            with suppress(subprocess.TimeoutExpired):
                for child in self._started.values():
                    child.wait(_GRACE_S)

    def start(
        self, name: str, command: list[str], variables: dict[str, str], piped: bool = False
    ) -> subprocess.Popen[bytes]:
        with (self._folder / f"{name}.log").open("wb") as log:
            self._started[name] = subprocess.Popen(
                command,
                bufsize=0,
                env=self._environment | variables,
                stdin=subprocess.PIPE if piped else subprocess.DEVNULL,
                stdout=subprocess.PIPE if piped else log,
                stderr=log,
                start_new_session=True,
                preexec_fn=_restrain,
            )
        return self._started[name]

    def check(self) -> None:
        for name, child in self._started.items():
            if (code := child.poll()) is not None:
                lines = (self._folder / f"{name}.log").read_text(errors="replace").splitlines()
                raise RunError("\n".join([f"{name} exited with {code}:", *lines[-_SHOWN_LINES:]]))
