"""The ground controller's node. It prints the run's summary."""

import sys
import time
from typing import Any

from filelock import FileLock, Timeout
from rclpy.task import Future
from uavmec_msgs import msg, srv

from uavmec.agents.ground import GroundController, make_rollouts
from uavmec.agents.messages import Barrier
from uavmec.agents.schedule import PHASES
from uavmec.errors import UserError
from uavmec.resources import user_path
from uavmec.rollout.controller import Controller
from uavmec.rollout.keys import GROUND
from uavmec.rollout.lesson import CANDIDATE
from uavmec.rollout.package import write_package
from uavmec.rollout.settings import live_settings
from uavmec.rollout.telling import event_line
from uavmec.ros import codec
from uavmec.ros.base_node import AIR_QOS, SwarmNode
from uavmec.study.summary import heading, render
from uavmec.study.trainer import train_apart

_PROGRESS_S = 5.0
_LAST_REPORTS_S = 5.0  # how long after the end telemetry is waited for


class GroundNode(SwarmNode):
    def __init__(self, name: str, over: Future) -> None:
        super().__init__(name, over)
        self._policy = self.setting("policy", "shipped", "the first stable policy")
        self._json = self.setting("json", False, "print the summary as one JSON object")
        self.agent = GroundController(self.run, self.boot_id, self._take_up_rollouts(name))
        live = live_settings(filter(None, self.setting("live", [""], "KEY=VALUE, as for --live")))
        if self.setting("train", False, "fine-tune the terminals' actor from telemetry"):
            self.agent.train(live, train_apart, self._keep_candidate)
        if self.agent.rollouts:
            self.agent.rollouts.stages.promotes = live.promote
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

    def _take_up_rollouts(self, name: str) -> Controller | None:
        if (host := self.make_host(name)) is None:
            return None
        self._lock = FileLock(f"{host.shelf}/.lock", mode=0o600)
        try:
            self._lock.acquire(blocking=False)
            rollouts = make_rollouts(self.run, self._policy, host, self.boot_id)
        except Timeout:
            raise UserError(f"another swarm is using {host.shelf}; give another --home") from None
        except OSError as error:
            raise UserError(f"{host.shelf} cannot be written: {error.strerror}") from None
        events = rollouts.stages.registry.events
        self._events_shown, self._trouble_shown = len(events), ""
        if len(events) > 1:
            stables = [
                f"{role} {one[-1].version}" for role, one in events[-1].state.stables.items()
            ]
            self._policy = f"of {host.shelf}"
            _tell(f"going on with the versions in {host.shelf}: {', '.join(stables)}")

        def on_order(request: Any, response: Any) -> Any:
            response.content, response.successions = rollouts.answer(bytes(request.request))
            return response

        self.open_outboxes(name)
        self.create_service(srv.Order, "~/order", on_order)
        return rollouts

    def _keep_candidate(self, package: bytes) -> str:
        folder = user_path(self.get_parameter("home").value) / GROUND / CANDIDATE
        write_package(folder, package, self.run.scenario)
        return str(folder)

    def _tell_events(self, rollouts: Controller) -> None:
        events = rollouts.stages.registry.events
        for event in events[self._events_shown :]:
            if event.what != "live" or event.state.counter > 1:
                _tell(event_line(event.as_json()))
        while self.agent.coach and self.agent.coach.notes:
            _tell(self.agent.coach.notes.pop(0))
        if rollouts.trouble not in ("", self._trouble_shown):
            _tell(rollouts.trouble)
        self._events_shown, self._trouble_shown = len(events), rollouts.trouble

    def _start(self) -> None:
        if self._started_s is None:
            self._started_s = self._shown_s = time.monotonic()
            nodes = len(self.run.roster.workers)
            _tell(f"{nodes} nodes are running in {self.get_namespace()}")

    def _finish(self) -> None:
        if not self.over.done():
            self.over.set_result(None)

    def _on_frame(self, frame: Any) -> None:
        self._start()
        for message in codec.unpack(frame):
            if not isinstance(message, Barrier):
                self.agent.receive(message)
        if self.agent.rollouts:
            self.send(self.agent.mail())
            self._tell_events(self.agent.rollouts)
        self._heard_s = time.monotonic()
        if self.agent.finished:
            self._finish()
        elif self._heard_s > self._shown_s + _PROGRESS_S:
            self._shown_s, figures = self._heard_s, self.agent.summary(ended=False)
            of = f" of {self.run.slots}" if self.run.slots else ""
            line = f"slot {figures['slots']}{of}: cost {figures['cost']:.3f}"
            _tell(line)


def _tell(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
