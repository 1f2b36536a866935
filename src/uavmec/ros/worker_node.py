"""The node of a terminal or a station, and what a UAV's shares with them."""

import secrets
import time
from functools import cache
from typing import Any

from rclpy.task import Future
from uavmec_msgs import msg

from uavmec.agents.crew import make_worker, rehearse
from uavmec.agents.jobs.desk import Desk
from uavmec.agents.messages import READINGS, Barrier, Gains, Message, Ready
from uavmec.agents.schedule import PHASES
from uavmec.agents.worker import Worker
from uavmec.errors import UserError
from uavmec.flight.autopilot import Autopilot
from uavmec.jobs.handlers import handler_sources
from uavmec.jobs.outcome import USUAL_TIMEOUT_S
from uavmec.jobs.processes import ProcessRunner
from uavmec.policy.loading import load_policy
from uavmec.rollout.host import Host
from uavmec.ros import codec
from uavmec.ros.base_node import SwarmNode
from uavmec.ros.plain_node import LATEST_QOS, QOS
from uavmec.scenario.roster import EMULATOR, GROUND

_HELLO_S = 0.1
_shared_policy = cache(load_policy)


@cache
def _shared_runner(handlers: tuple[str, ...], timeout_s: float) -> ProcessRunner:
    return ProcessRunner(handler_sources(handlers), timeout_s)


class WorkerNode(SwarmNode):
    def __init__(self, name: str, over: Future) -> None:
        super().__init__(name, over)
        roster = self.run.roster
        if name not in roster.workers:
            raise UserError(
                f"the scenario has no node {name}; "
                f"it has {roster.workers[0]} to {roster.workers[-1]}"
            )
        self._autopilot = self.connect(name)
        source = self.setting("policy", "shipped", "a baseline, a bundle's folder, or shipped")
        self._policy = _shared_policy(source, self.run.scenario, (roster.kinds[name],))
        rehearse(make_worker(name, self.run, 0, self._policy, Host()))
        self._host = self.make_host(name) or Host(clock_s=time.thread_time)
        self._runner = _shared_runner(
            tuple(filter(None, self.setting("handlers", [""], "NAME=SOURCE, as for --handler"))),
            self.setting("handler_timeout_s", USUAL_TIMEOUT_S, "after this a handler is ended"),
        )
        self.agent, self._is_down = self._boot(), False
        self._readings = 0
        self._barrier: Barrier | None = None

        self.open_links(name, QOS)
        self.outboxes[EMULATOR] = self.outboxes[GROUND]
        self._open_inputs()
        self._hello = None
        if self.is_emulated:  # /clock waits for what these timers send
            self._hello = self.create_timer(_HELLO_S, self._say_hello, clock=self.steady)
        elif not self.lock_step:
            self.follow_clock()

    @property
    def has_joined(self) -> bool:
        """The emulator's run."""
        return self._hello is not None and self._hello.is_canceled()

    @property
    def is_coming(self) -> bool:
        """Slot 0 is to wait for it."""
        return False

    def connect(self, name: str) -> Autopilot | None:
        return None

    def on_tick(self, tick: int) -> None:
        self.send(self.advance(tick))

    def destroy_node(self) -> None:
        self._runner.close()
        super().destroy_node()

    def _boot(self) -> Worker:
        own = self.get_name(), self.run, secrets.randbits(63)
        worker = make_worker(*own, self._policy, self._host, self._autopilot)
        worker.jobs.runner = self._runner
        return worker

    def _open_inputs(self) -> None:
        for kind in READINGS:
            if kind in self.agent.reads:
                topic = f"~/{kind.__name__.lower()}"
                qos = LATEST_QOS if kind is Gains else QOS
                self.create_subscription(getattr(msg, kind.__name__), topic, self._on_reading, qos)
        if self._runner.names and self._desk():
            from uavmec.ros.job_server import JobServer  # its endpoints slow a large swarm's start

            JobServer(self, self._desk)

    def _desk(self) -> Desk | None:
        return self.agent.jobs if isinstance(self.agent.jobs, Desk) and not self._is_down else None

    def advance(self, tick: int) -> list[Message]:
        """A scenario's failures are for the emulator's swarm, and never for a real one."""
        failed = self.is_emulated and self.run.is_down(self.agent.name, tick // PHASES)
        was_down, down = self._is_down, failed or not self.is_configured
        if down and (desk := self._desk()):
            desk.shut("is down")
        if was_down and not down:
            self.agent = self._boot()
        self._is_down = down
        if down or not self.is_active:
            self.agent.skip(tick)
            return []
        return self.agent.advance(tick)

    def _say_hello(self) -> None:
        """Until the emulator answers, which it does once it can reach every node."""
        if self.outboxes[EMULATOR].get_subscription_count() and not self.is_coming:
            self.send([self.agent.to(EMULATOR, Ready(-1))])

    def hear(self, incoming: list[Message]) -> None:
        own_tick = self.own_tick()
        for message in incoming:
            if isinstance(message, Barrier):
                self._on_barrier(message)
            elif self.is_active and not self._is_down:
                self.agent.receive(message, own_tick)
        self.tell_trouble(self.agent)
        self._pass_barrier()

    def _on_barrier(self, barrier: Barrier) -> None:
        if barrier.tick >= 0 and self.lock_step:
            self._barrier = barrier
        elif barrier.tick < 0 and self._hello and not self.has_joined:
            self._hello.cancel()
            if not self.lock_step:
                self.on_tick(barrier.first_tick)
                self.follow_clock()

    def _on_reading(self, reading: Any) -> None:
        self._readings += 1
        if self.is_active and not self._is_down:
            self.agent.receive(codec.decode(reading))
        self._pass_barrier()

    def _pass_barrier(self) -> None:
        """DDS keeps no order between topics, so a barrier says how many readings came before it."""
        if self._barrier and self._readings >= self._barrier.readings:
            tick, self._barrier = self._barrier.tick, None
            self.send([*self.advance(tick), self.agent.to(EMULATOR, Ready(tick))])
