"""A terminal's action, by which applications hand it jobs."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.clock import Clock
from uavmec_msgs.action import RunJob
from uavmec_msgs.msg import Leg

from uavmec.agents.jobs.desk import Desk, Ticket
from uavmec.jobs.outcome import JobError, JobResult
from uavmec.ros.base_node import SwarmNode
from uavmec.ros.job_action import ACTION, FEEDBACK_S, JOB_QOS

_WATCH_S = 0.2
_KEPT_S = 10  # of the wall clock, for which a result can be fetched


@dataclass
class _Goal:
    handle: Any
    desk: Desk
    told: tuple[str, int] = ("", 0)
    told_s: float = 0.0


class _OnOwnClock:
    """The node, as its action server sees it.

    EventsExecutor dispatches all of a clock's due timers again whenever one of them is reset, and
    each dispatch puts a timer off by a period. The server's expiry timer would so delay the slots.
    """

    def __init__(self, node: SwarmNode) -> None:
        self._node, self._clock = node, Clock()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._node, name)

    def get_clock(self) -> Any:
        return self._clock


class JobServer:
    def __init__(self, node: SwarmNode, desk: Callable[[], Desk | None]) -> None:
        """`desk` gives None while the terminal is down."""
        self._desk, self._name = desk, node.get_name()
        self._goals: dict[Ticket, _Goal] = {}
        ActionServer(
            _OnOwnClock(node),
            RunJob,
            f"~/{ACTION}",
            _conclude,
            handle_accepted_callback=self._on_goal,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            goal_service_qos_profile=JOB_QOS,
            result_service_qos_profile=JOB_QOS,
            cancel_service_qos_profile=JOB_QOS,
            feedback_pub_qos_profile=JOB_QOS,
            result_timeout=_KEPT_S,
        )
        node.create_timer(_WATCH_S, self._watch, clock=node.steady)

    def _on_goal(self, handle: Any) -> None:
        """Every goal is accepted, since a rejection could not say why."""
        goal = handle.request
        payload, goal.payload = bytes(goal.payload), b""
        try:
            if (desk := self._desk()) is None:
                raise JobError("terminal_lost", f"{self._name} is down")
            ticket = desk.submit(goal.handler, payload, goal.deadline_s or None)
        except JobError as error:
            handle.execute(partial(_conclude, outcome=error))
            return
        self._goals[ticket] = _Goal(handle, desk)

        def on_outcome(done: Future[JobResult]) -> None:
            del self._goals[ticket]
            handle.execute(partial(_conclude, outcome=done.exception() or done.result()))

        ticket.outcome.add_done_callback(on_outcome)

    def _watch(self) -> None:
        now_s = time.monotonic()
        for ticket, goal in list(self._goals.items()):
            state = holder, attempts = goal.desk.holder(ticket), max(ticket.attempts, 1)
            if goal.handle.is_cancel_requested:
                goal.desk.fail(ticket, "cancelled", "by the application")
            elif state != goal.told or now_s > goal.told_s + FEEDBACK_S:
                goal.told, goal.told_s = state, now_s
                goal.handle.publish_feedback(RunJob.Feedback(holder=holder, attempts=attempts))


def _conclude(handle: Any, outcome: Any) -> Any:
    if isinstance(outcome, JobError):
        (handle.canceled if outcome.reason == "cancelled" else handle.abort)()
        return RunJob.Result(error=outcome.reason, detail=outcome.detail)
    handle.succeed()
    return RunJob.Result(
        **outcome._asdict() | {"legs": [Leg(**leg._asdict()) for leg in outcome.legs]}
    )
