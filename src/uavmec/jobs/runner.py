"""How a node has a handler run."""

import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from typing import NamedTuple, Protocol

from uavmec.jobs.outcome import MAX_BYTES

Handler = Callable[[bytes], bytes]
_MAX_DETAIL_LETTERS = 500


class Ran(NamedTuple):
    output: bytes = b""
    error: str = ""  # a `Reason`
    detail: str = ""
    seconds: float = 0.0


class Runner(Protocol):
    @property
    def names(self) -> Collection[str]: ...

    def start(self, name: str, payload: bytes) -> Future[Ran]: ...


def run_handler(handler: Handler, payload: bytes) -> Ran:
    started_s = time.perf_counter()
    try:
        output: object = handler(payload)
        if not isinstance(output, bytes | bytearray | memoryview):
            raise TypeError(f"it returned {type(output).__name__}, and must return bytes")
        if len(output := bytes(output)) > MAX_BYTES:
            raise ValueError(f"it returned {len(output):,} bytes, over the limit of {MAX_BYTES:,}")
    except (Exception, SystemExit) as error:  # whatever it is, it is this job's alone
        return failure(error)
    return Ran(output, seconds=time.perf_counter() - started_s)


def failure(error: BaseException) -> Ran:
    text = " ".join(f"{type(error).__name__}: {error}".split())[:_MAX_DETAIL_LETTERS]
    return Ran(error="handler_failed", detail=text.encode(errors="replace").decode())


class InlineRunner:
    """It runs each job at once, for a swarm in one process, which has no deadlines to miss."""

    def __init__(self, handlers: Mapping[str, Handler]) -> None:
        self.names = self._handlers = handlers

    def start(self, name: str, payload: bytes) -> Future[Ran]:
        future = Future[Ran]()
        future.set_result(run_handler(self._handlers[name], payload))
        return future
