"""Handlers in processes of their own, so that one that hangs or crashes fails its own job only.

A pool of fixed size would let hung jobs hold up the rest. Here a job that finds every process busy
for a moment gets a new one.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import Pipe
from queue import Empty, SimpleQueue

from uavmec.errors import UserError
from uavmec.jobs.runner import Ran, failure

MAX_PROCESSES = 8  # for each handler
_WAIT_S = 1.0  # for a busy process, before another is started
_LOAD_S = 120.0


class ProcessRunner:
    def __init__(self, sources: Mapping[str, str], timeout_s: float) -> None:
        """It starts a process for each handler, to learn now if one cannot be loaded."""
        self.names = self._pools = {name: _Pool(one, timeout_s) for name, one in sources.items()}
        for name, pool in self._pools.items():
            if (loaded := pool.warm_up()).error:
                self.close()
                raise UserError(f"the handler {name} cannot be loaded: {loaded.detail}")

    def start(self, name: str, payload: bytes) -> Future[Ran]:
        pool = self._pools[name]
        return pool.attendants.submit(pool.run, payload)

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()


class _Child:
    def __init__(self, source: str) -> None:
        self._link, theirs = Pipe()
        with theirs:
            words = [source, str(theirs.fileno()), str(os.getpid())]
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "uavmec.jobs.child", *words],
                stdin=subprocess.DEVNULL,
                stdout=2,  # a node's own may carry the summary
                pass_fds=[theirs.fileno()],
                process_group=0,
            )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, payload: bytes | None, timeout_s: float) -> Ran:
        """Without a payload, whether it has loaded. One that does not answer is ended."""
        with suppress(EOFError, OSError):
            if payload is not None:
                self._link.send_bytes(payload)
            if self._link.poll(timeout_s):
                ran: Ran = self._link.recv()
                return ran
            self.end()
            return Ran(error="handler_timeout", detail=f"it had not ended after {timeout_s:g} s")
        self.end()
        return Ran(error="handler_failed", detail=f"its process died ({self._process.returncode})")

    def end(self) -> None:
        """With any processes that the handler started."""
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()


class _Pool:
    def __init__(self, source: str, timeout_s: float) -> None:
        self._source, self._timeout_s, self._closed = source, timeout_s, False
        self.attendants = ThreadPoolExecutor(MAX_PROCESSES)
        self._idle = SimpleQueue[_Child]()
        self._children: set[_Child] = set()

    def warm_up(self) -> Ran:
        child, loaded = self._new_child()
        self._idle.put(child)
        return loaded

    def run(self, payload: bytes) -> Ran:
        try:
            child, ran = self._free_child()
        except OSError as error:
            return failure(error)
        if ran.error:
            child.end()
        else:
            ran = child.ask(payload, self._timeout_s)
        if child.is_alive:
            self._idle.put(child)
        else:
            self._children.discard(child)
        return ran

    def close(self) -> None:
        self._closed = True
        self.attendants.shutdown(wait=False, cancel_futures=True)
        for child in list(self._children):
            child.end()

    def _free_child(self) -> tuple[_Child, Ran]:
        with suppress(Empty):
            while not (child := self._idle.get(timeout=_WAIT_S * bool(self._children))).is_alive:
                self._children.discard(child)
            return child, Ran()
        return self._new_child()

    def _new_child(self) -> tuple[_Child, Ran]:
        self._children.add(child := _Child(self._source))
        if self._closed:
            child.end()
        return child, child.ask(None, _LOAD_S)
