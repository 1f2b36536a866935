"""The ground controller's node. It prints the run's summary."""

import sys
import time
from typing import Any

from rclpy.task import Future
from uavmec_msgs import msg

from uavmec.agents.ground import GroundController
from uavmec.agents.messages import Barrier
from uavmec.agents.schedule import PHASES
from uavmec.ros import codec
from uavmec.ros.base_node import AIR_QOS, SwarmNode
from uavmec.study.summary import heading, render

_PROGRESS_S = 5.0
_LAST_REPORTS_S = 5.0  # how long after the end telemetry is waited for


class GroundNode(SwarmNode):
    def __init__(self, name: str, over: Future) -> None:
        super().__init__(name, over)
        self._policy = self.setting("policy", "shipped", "the policy's name in the summary")
        self._json = self.setting("json", False, "print the summary as one JSON object")
        self.agent = GroundController(self.run, self.boot_id)
        self._started_s: float | None = None
        self._ended_s: float | None = None
        self._heard_s = self._shown_s = time.monotonic()
        self.create_subscription(msg.Frame, "~/inbox", self._on_frame, AIR_QOS)
        if not self.lock_step:
            self.follow_clock()

    def on_tick(self, tick: int) -> None:
        if tick >= 0:
            self._start()
        if self.run.slots and tick >= self.run.slots * PHASES:
            self._ended_s = self._ended_s or time.monotonic()
            if time.monotonic() > max(self._ended_s, self._heard_s) + _LAST_REPORTS_S:
                self._finish()

    def conclude(self) -> None:
        figures = self.agent.summary(ended=self.over.done())
        if self._started_s is None or not figures["slots"]:
            return
        about = heading(self.run.scenario, self._policy, self.run.seed, episodes=1)
        speed = {"slots_per_s": figures["slots"] / max(self._heard_s - self._started_s, 1e-9)}
        print(render(about | figures | speed, self._json), flush=True)

    def _start(self) -> None:
        if self._started_s is None:
            self._started_s = self._shown_s = time.monotonic()
            nodes = len(self.run.roster.workers)
            print(
                f"{nodes} nodes are running in {self.get_namespace()}", file=sys.stderr, flush=True
            )

    def _finish(self) -> None:
        if not self.over.done():
            self.over.set_result(None)

    def _on_frame(self, frame: Any) -> None:
        self._start()
        for message in codec.unpack(frame):
            if not isinstance(message, Barrier):
                self.agent.receive(message)
        self._heard_s = time.monotonic()
        if self.agent.finished:
            self._finish()
        elif self._heard_s > self._shown_s + _PROGRESS_S:
            self._shown_s, figures = self._heard_s, self.agent.summary(ended=False)
            of = f" of {self.run.slots}" if self.run.slots else ""
            line = f"slot {figures['slots']}{of}: cost {figures['cost']:.3f}"
            print(line, file=sys.stderr, flush=True)
