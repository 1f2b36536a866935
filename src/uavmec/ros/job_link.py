"""The job client's thread. All its calls to rclpy are made here."""

import threading
import uuid
from collections import deque
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from uavmec_msgs.action import RunJob

from uavmec.jobs.outcome import JobError, JobResult, Leg
from uavmec.ros.job_action import ACTION, FEEDBACK_S
from uavmec.ros.job_caller import JobCaller

if TYPE_CHECKING:
    from uavmec.ros.job_client import PendingJob

_WATCH_S = 0.1
_SILENT_S = 5 * FEEDBACK_S
_SETTLE_S = 0.3  # a server that is seen may not yet see the client, and would drop its reply
_RETRY_S = 0.5
_SENDINGS = 3  # of a goal that gets no reply


@dataclass
class _Flight:
    """Times are counted in turns of the watch, so a stall on this side is not the terminal's."""

    silent_s: float = 0.0
    rest_s: float = 0.0
    sendings: int = 0
    sent: bool = False
    goal_id: bytes = b""  # once it is accepted


class JobLink:
    def __init__(self, name: str, namespace: str, patience_s: float) -> None:
        self._namespace, self._patience_s = namespace, patience_s
        self._context = rclpy.Context()
        words = ["--ros-args", "--disable-external-lib-logs"]
        rclpy.init(
            args=words, context=self._context, signal_handler_options=SignalHandlerOptions.NO
        )
        self._node = rclpy.create_node(
            name, context=self._context, enable_rosout=False, start_parameter_services=False
        )
        self._new: deque[PendingJob] = deque()
        self._flights: dict[PendingJob, _Flight] = {}
        self._accepted: dict[bytes, PendingJob] = {}
        self._actions: dict[str, JobCaller] = {}
        self._seen_s: dict[str, float] = {}
        self._wake = self._node.create_guard_condition(self._take_new)
        self._node.create_timer(_WATCH_S, self._watch)
        self._closing = False
        self._thread = threading.Thread(target=self._spin, name=name, daemon=True)
        self._thread.start()

    def add(self, job: "PendingJob") -> None:
        self._new.append(job)
        self._wake.trigger()

    def close(self) -> None:
        self._closing = True
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _spin(self) -> None:
        executor = SingleThreadedExecutor(context=self._context)
        executor.add_node(self._node)
        try:
            while not self._closing:
                executor.spin_once()
        finally:
            self._flights |= {job: _Flight() for job in self._new}
            for job in list(self._flights):
                self._withdraw(job, JobError("cancelled", "the client was closed"))
            executor.shutdown()
            self._node.destroy_node()
            self._context.shutdown()

    def _take_new(self) -> None:
        while self._new:
            job = self._new.popleft()
            self._flights[job] = _Flight()
            if job.terminal not in self._actions:
                name = f"{self._namespace}/{job.terminal}/{ACTION}"
                self._actions[job.terminal] = JobCaller(self._node, name, self._on_feedback)
            if self._seen_s.get(job.terminal, 0.0) >= _SETTLE_S:
                self._send(job)

    def _watch(self) -> None:
        for terminal, action in self._actions.items():
            seen_s = self._seen_s.get(terminal, 0.0) + _WATCH_S
            self._seen_s[terminal] = seen_s if action.is_ready() else 0.0
        for job, flight in list(self._flights.items()):
            flight.silent_s += _WATCH_S
            flight.rest_s -= _WATCH_S
            seen = self._seen_s[job.terminal] >= _SETTLE_S
            if job.cancelled():
                if flight.goal_id or not flight.sent or flight.silent_s > _SILENT_S:
                    self._withdraw(job, JobError("cancelled", "by the application"))
            elif not flight.sent:
                if seen and flight.rest_s <= 0.0:
                    self._send(job)
                elif flight.silent_s > self._patience_s:
                    where = f"{self._namespace}/{job.terminal}"
                    why = f"{where} takes no jobs; is it running, and with a handler?"
                    self._end(job, JobError("terminal_lost", why))
            elif flight.silent_s > _SILENT_S:
                if not flight.goal_id and seen and flight.sendings < _SENDINGS:
                    self._send(job)
                else:
                    why = f"{job.terminal} has said nothing of the job for {_SILENT_S:g} s"
                    self._withdraw(job, JobError("terminal_lost", why))

    def _send(self, job: "PendingJob") -> None:
        flight = self._flights[job]
        flight.sent, flight.silent_s, flight.sendings = True, 0.0, flight.sendings + 1
        deadline_s = float(job.deadline_s or 0.0)
        goal = RunJob.Goal(handler=job.handler, payload=job.payload, deadline_s=deadline_s)
        reply = self._actions[job.terminal].send(goal_id := uuid.uuid4().bytes, goal)
        reply.add_done_callback(partial(self._on_reply, job, goal_id))

    def _on_reply(self, job: "PendingJob", goal_id: bytes, reply: Any) -> None:
        if (flight := self._flights.get(job)) and not flight.goal_id and reply.result().accepted:
            flight.goal_id, flight.silent_s, self._accepted[goal_id] = goal_id, 0.0, job
            result = self._actions[job.terminal].result(goal_id)
            result.add_done_callback(partial(self._on_result, job))

    def _on_feedback(self, goal_id: bytes, feedback: Any) -> None:
        if job := self._accepted.get(goal_id):
            job.holder, self._flights[job].silent_s = feedback.holder, 0.0

    def _on_result(self, job: "PendingJob", reply: Any) -> None:
        result = reply.result().result
        if result.error == "full" and job.waits and job in self._flights:
            self._accepted.pop(self._flights[job].goal_id, None)
            self._flights[job] = _Flight(rest_s=_RETRY_S)  # other applications have filled it
        elif result.error:
            self._end(job, JobError(result.error, result.detail))
        elif not result.ran_on:
            self._end(job, JobError("terminal_lost", f"{job.terminal} no longer knows the job"))
        else:
            legs = tuple(Leg(leg.name, leg.node, leg.seconds) for leg in result.legs)
            output = bytes(result.output)
            self._end(
                job, JobResult(output, result.ran_on, legs, result.handler_s, result.attempts)
            )

    def _withdraw(self, job: "PendingJob", error: JobError) -> None:
        if goal_id := self._flights[job].goal_id:
            self._actions[job.terminal].cancel(goal_id)
        self._end(job, error)

    def _end(self, job: "PendingJob", outcome: JobResult | JobError) -> None:
        if (flight := self._flights.pop(job, None)) is None:
            return
        self._accepted.pop(flight.goal_id, None)
        job.payload = b""
        # This also wakes those who wait for a job that the application has cancelled.
        if job.set_running_or_notify_cancel():
            if isinstance(outcome, JobError):
                job.set_exception(outcome)
            else:
                job.set_result(outcome)
