"""The Python client for jobs."""

import atexit
import re
import secrets
import threading
from concurrent.futures import Future
from typing import Self

from uavmec.jobs.outcome import MAX_OPEN_BYTES, MAX_OPEN_JOBS, JobError, JobResult, check_job
from uavmec.ros.description import dds_settings, require_ros
from uavmec.ros.homes import FIRST_NAMESPACE


class PendingJob(Future[JobResult]):
    """`result()` gives a `JobResult` or raises a `JobError`. `cancel()` withdraws the job."""

    def __init__(
        self, terminal: str, handler: str, payload: bytes, deadline_s: float | None, waits: bool
    ) -> None:
        super().__init__()
        self.terminal, self.handler, self.payload = terminal, handler, payload
        self.deadline_s, self.waits = deadline_s, waits
        self.holder = ""  # the node that has it, once the terminal has said


class JobClient:
    """It has a thread and a ROS context of its own, and may be used from any thread."""

    def __init__(
        self,
        terminal: str = "terminal_0",
        namespace: str = FIRST_NAMESPACE,
        network: bool = False,
        patience_s: float = 30.0,
    ) -> None:
        """Only with `network` does DDS use your own settings, which may leave this machine.

        A job fails if its terminal cannot be found for `patience_s`.
        """
        require_ros()
        self._terminal = terminal
        self._room = threading.Condition()
        self._open: dict[str, dict[PendingJob, int]] = {}  # the bytes of each, by terminal
        self._closed = False
        with dds_settings(network):
            from uavmec.ros.job_link import JobLink  # rclpy reads those as it loads

            name = f"job_client_{secrets.token_hex(4)}"
            self._link = JobLink(name, f"/{namespace.strip('/')}", patience_s)
        atexit.register(self.close)  # a thread that is left in rclpy can crash the exit

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit(
        self,
        handler: str,
        payload: bytes,
        deadline_s: float | None = None,
        terminal: str | None = None,
        wait: bool = True,
    ) -> PendingJob:
        """While the terminal is full it blocks; without `wait` the job fails as `full`."""
        terminal = terminal or self._terminal
        if not (isinstance(payload, bytes | bytearray | memoryview) and isinstance(handler, str)):
            raise TypeError(
                "a job is a handler's name and bytes; pack_arrays makes those of arrays"
            )
        job = PendingJob(terminal, handler, bytes(payload), deadline_s, wait)
        try:
            check_job(job.payload, deadline_s)
            if not (re.fullmatch(r"terminal_[0-9]+", terminal) and handler.isprintable()):
                raise JobError("invalid", f"{terminal!r} or {handler!r} is no name that nodes have")
            self._admit(job)
        except JobError as error:
            job.set_exception(error)
        return job

    def run(
        self,
        handler: str,
        payload: bytes,
        deadline_s: float | None = None,
        terminal: str | None = None,
    ) -> JobResult:
        return self.submit(handler, payload, deadline_s, terminal).result()

    def close(self) -> None:
        """Jobs that are still open fail as `cancelled`."""
        with self._room:
            self._closed = True
            self._room.notify_all()
        self._link.close()
        atexit.unregister(self.close)

    def _admit(self, job: PendingJob) -> None:
        with self._room:
            others, size = self._open.setdefault(job.terminal, {}), len(job.payload)
            while not self._closed and (
                len(others) >= MAX_OPEN_JOBS or size + sum(others.values()) > MAX_OPEN_BYTES
            ):
                if not job.waits:
                    raise JobError("full", f"{job.terminal} has {len(others)} jobs open")
                self._room.wait()
            if self._closed:
                raise JobError("cancelled", "the client is closed")
            others[job] = size
            job.add_done_callback(lambda _: self._release(job))
            self._link.add(job)

    def _release(self, job: PendingJob) -> None:
        with self._room:
            del self._open[job.terminal][job]
            self._room.notify_all()
