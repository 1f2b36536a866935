"""The ground controller's node. It prints the run's summary."""

import secrets
import time
from typing import Any

from filelock import FileLock, Timeout
from rclpy.task import Future
from uavmec_msgs import srv

from uavmec.agents.ground import GroundController, make_rollouts
from uavmec.agents.messages import Barrier, Message
from uavmec.agents.overview import Lookout
from uavmec.agents.schedule import PHASES
from uavmec.errors import UserError
from uavmec.resources import user_path
from uavmec.rollout.controller import Controller
from uavmec.rollout.host import Host
from uavmec.rollout.lesson import CANDIDATE
from uavmec.rollout.package import write_package
from uavmec.rollout.settings import live_settings
from uavmec.rollout.telling import event_line
from uavmec.ros.base_node import SwarmNode
from uavmec.ros.bulletin import Bulletin
from uavmec.ros.lifecycle import Managed
from uavmec.ros.plain_node import AIR_QOS, tell
from uavmec.scenario.roster import GROUND
from uavmec.study.summary import heading, render
from uavmec.study.trainer import train_apart

_PROGRESS_S = 5.0
_LAST_REPORTS_S, _LAST_REPORTS_SLOTS = 5.0, 2  # how long after the end telemetry is waited for


class GroundNode(Managed, SwarmNode):
    def __init__(self, name: str, over: Future) -> None:
        SwarmNode.__init__(self, name, over)
        self._policy = self._first_policy = self.setting(
            "policy", "shipped", "the first stable policy"
        )
        self._json = self.setting("json", False, "print the summary as one JSON object")
        self._live = live_settings(
            filter(None, self.setting("live", [""], "KEY=VALUE, as for --live"))
        )
        self._trains = self.setting("train", False, "fine-tune the terminals' actor from telemetry")
        self._host = self.make_host(name)
        self._lookout = Lookout(self.run)
        self._boot(self._take_up_rollouts())
        own = {"policy": self._policy, "namespace": self.get_namespace(), "speed": self.speed}
        self._bulletin = Bulletin(self, self._lookout.about() | own)
        self._slot, self._is_down = 0, False  # by the scenario's script
        self._started_s: float | None = None
        self._heard_s = self._shown_s = time.monotonic()  # of the last report that was new
        self.open_links(name, AIR_QOS)
        self._past_end, self._waiting_s = False, 0.0
        self.create_timer(1.0, self._stop_waiting, clock=self.steady)
        if not self.lock_step:
            self.follow_clock()
        self.manage()

    def on_tick(self, tick: int) -> None:
        if tick >= 0:
            self._start()
        if not self._past_end and 0 < self.run.slots <= tick // PHASES - _LAST_REPORTS_SLOTS:
            self._past_end, self._waiting_s = True, time.monotonic()

    def conclude(self) -> None:
        figures = self._summary(ended=self.over.done())
        if self._started_s is not None and figures["slots"]:
            print(render(figures, self._json), flush=True)
            self._bulletin.tell_summary(figures, final=True)

    def _summary(self, ended: bool) -> dict[str, Any]:
        figures = self.agent.summary(ended)
        about = heading(self.run.scenario, self._policy, self.run.seed, episodes=1)
        taken_s = max(self._heard_s - (self._started_s or 0.0), 1e-9)
        return about | figures | {"slots_per_s": figures["slots"] / taken_s}

    def _boot(self, rollouts: Controller | None) -> None:
        self.agent = GroundController(self.run, secrets.randbits(63), rollouts)
        self.agent.lookout = self._lookout
        if self._trains:
            self.agent.train(self._live, train_apart, self._keep_candidate)
        if rollouts:
            rollouts.stages.promotes = self._live.promote

    def _rollouts(self, host: Host) -> Controller:
        return make_rollouts(self.run, self._first_policy, host, secrets.randbits(63))

    def _take_up_rollouts(self) -> Controller | None:
        if (host := self._host) is None:
            return None
        self._lock = FileLock(f"{host.shelf}/.lock", mode=0o600)
        try:
            self._lock.acquire(blocking=False)
            rollouts = self._rollouts(host)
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
            tell(f"going on with the versions in {host.shelf}: {', '.join(stables)}")

        def on_order(request: Any, response: Any) -> Any:
            assert self.agent.rollouts
            response.content, response.successions = self.agent.rollouts.answer(
                bytes(request.request)
            )
            return response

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
                tell(event_line(event.as_json()))
        while self.agent.coach and self.agent.coach.notes:
            tell(self.agent.coach.notes.pop(0))
        if rollouts.trouble not in ("", self._trouble_shown):
            tell(rollouts.trouble)
        self._events_shown, self._trouble_shown = len(events), rollouts.trouble

    def _start(self) -> None:
        if self._started_s is None:
            self._started_s = self._shown_s = time.monotonic()
            nodes = len(self.run.roster.workers)
            tell(f"{nodes} nodes are running in {self.get_namespace()}")

    def _finish(self) -> None:
        if not self.over.done():
            self.agent.stop_waiting()
            self._bulletin.tell_news(self._lookout, self.agent.rollouts)
            self.over.set_result(None)

    def _stop_waiting(self) -> None:
        """For the last reports of nodes that are down."""
        ended = self.agent.is_ending if self.lock_step else self._past_end
        if ended and time.monotonic() > max(self._heard_s, self._waiting_s) + _LAST_REPORTS_S:
            self._finish()

    def hear(self, incoming: list[Message]) -> None:
        self._start()
        own_tick, reports = self.own_tick(), self.agent.reports
        for message in incoming:
            if not isinstance(message, Barrier) and self._is_up(message.stamp.slot):
                self.agent.receive(message, own_tick)
        self.send(self.agent.mail())
        self.tell_trouble(self.agent)
        if self.agent.rollouts:
            self._tell_events(self.agent.rollouts)
        self._bulletin.tell_news(self._lookout, self.agent.rollouts)
        if self.agent.reports != reports:
            self._heard_s = time.monotonic()
        if self.agent.finished:
            self._finish()
        elif self._heard_s > self._shown_s + _PROGRESS_S:
            self._shown_s, figures = self._heard_s, self._summary(ended=False)
            self._bulletin.tell_summary(figures, final=False)
            of = f" of {self.run.slots}" if self.run.slots else ""
            tell(f"slot {figures['slots']}{of}: cost {figures['cost']:.3f}")

    def _is_up(self, slot: int) -> bool:
        """In lock step its only time is that of the reports."""
        self._slot, was_down = max(self._slot, slot), self._is_down
        failed = self.is_emulated and self.run.is_down(GROUND, self._slot)
        self._is_down = failed or not self.is_configured
        if was_down and not self._is_down:
            self._boot(self._rollouts(self._host) if self._host else None)
        return self.is_active and not self._is_down
