"""The node of a terminal, a UAV or a station."""

import secrets
import time
from functools import cache
from typing import TYPE_CHECKING, Any

from rclpy.task import Future
from uavmec_msgs import msg

from uavmec.agents.crew import make_worker, rehearse
from uavmec.agents.jobs.desk import Desk
from uavmec.agents.messages import READINGS, Barrier, Message, Ready
from uavmec.agents.schedule import PHASES
from uavmec.agents.worker import Worker
from uavmec.errors import UserError
from uavmec.jobs.handlers import handler_sources
from uavmec.jobs.outcome import USUAL_TIMEOUT_S
from uavmec.jobs.processes import ProcessRunner
from uavmec.policy.loading import load_policy
from uavmec.rollout.host import Host
from uavmec.ros import codec
from uavmec.ros.base_node import QOS, SwarmNode
from uavmec.scenario.roster import EMULATOR, GROUND

if TYPE_CHECKING:
    from uavmec.ros.vehicle import Vehicle

_HELLO_S = 0.1
_shared_policy = cache(load_policy)


@cache
def _shared_runner(handlers: tuple[str, ...], timeout_s: float) -> ProcessRunner:
    return ProcessRunner(handler_sources(handlers), timeout_s)


class WorkerNode(SwarmNode):
    def __init__(self, name: str, over: Future) -> None:
        super().__init__(name, over)
        url = self.setting(
            f"connect.{name}", "", "a UAV's autopilot; without one it moves by the model"
        )
        roster = self.run.roster
        self._vehicle: Vehicle | None = None
        if name not in roster.workers:
            raise UserError(
                f"the scenario has no node {name}; "
                f"it has {roster.workers[0]} to {roster.workers[-1]}"
            )
        if url:
            from uavmec.ros import vehicle  # other nodes save pymavlink's memory

            self._vehicle = vehicle.Vehicle(self, name, url)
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

        self.open_outboxes(name)
        self.outboxes[EMULATOR] = self.outboxes[GROUND]
        self._open_inputs()
        self._hello = None
        if self.is_emulated:  # /clock waits for what these timers send
            self._hello = self.create_timer(_HELLO_S, self._say_hello, clock=self.steady)
        elif not self.lock_step:
            self.follow_clock()
        if self._vehicle:
            self.create_timer(self._vehicle.period_s, self._mind_vehicle, clock=self.steady)
            self._vehicle.link.start()

    def on_tick(self, tick: int) -> None:
        self.send(self._advance(tick))

    def conclude(self) -> None:
        if self._vehicle:
            self._vehicle.hand_over()

    def destroy_node(self) -> None:
        if self._vehicle:
            self._vehicle.close()
        self._runner.close()
        super().destroy_node()

    def _boot(self) -> Worker:
        link = self._vehicle.link if self._vehicle else None
        boot_id = secrets.randbits(63)
        worker = make_worker(self.get_name(), self.run, boot_id, self._policy, self._host, link)
        worker.jobs.runner = self._runner
        return worker

    def _open_inputs(self) -> None:
        self.create_subscription(msg.Frame, "~/inbox", self._on_frame, QOS)
        for kind in READINGS:
            if kind in self.agent.reads:
                topic = f"~/{kind.__name__.lower()}"
                self.create_subscription(getattr(msg, kind.__name__), topic, self._on_reading, QOS)
        if self._runner.names and self._desk():
            from uavmec.ros.job_server import JobServer  # its endpoints slow a large swarm's start

            JobServer(self, self._desk)

    def _desk(self) -> Desk | None:
        return self.agent.jobs if isinstance(self.agent.jobs, Desk) and not self._is_down else None

    def _advance(self, tick: int) -> list[Message]:
        """A scenario's failures are for the emulator's swarm, and never for a real one."""
        was_down = self._is_down
        down = self.is_emulated and self.run.is_down(self.agent.name, tick // PHASES)
        if down and (desk := self._desk()):
            desk.shut("is down")
        if was_down and not down:
            self.agent = self._boot()
        self._is_down = down
        return [] if down else self.agent.advance(tick)

    def _mind_vehicle(self) -> None:
        assert self._vehicle
        if (tick := self._vehicle.mind()) is not None and self._hello and self._hello.is_canceled():
            self.send([self.agent.to(EMULATOR, Ready(tick))])

    def _say_hello(self) -> None:
        """Until the emulator answers, which it does once it can reach every node."""
        coming = self._vehicle and self._vehicle.is_coming  # slot 0 waits for it
        if self.outboxes[EMULATOR].get_subscription_count() and not coming:
            self.send([self.agent.to(EMULATOR, Ready(-1))])

    def _on_frame(self, frame: Any) -> None:
        own_tick = self.own_tick()
        for message in codec.unpack(frame):
            if isinstance(message, Barrier):
                self._on_barrier(message)
            elif not self._is_down:
                self.agent.receive(message, own_tick)
        self.tell_clocks(self.agent)
        self._pass_barrier()

    def _on_barrier(self, barrier: Barrier) -> None:
        if barrier.tick >= 0 and self.lock_step:
            self._barrier = barrier
        elif barrier.tick < 0 and self._hello and not self._hello.is_canceled():
            self._hello.cancel()
            if not self.lock_step:
                self.on_tick(barrier.first_tick)
                self.follow_clock()

    def _on_reading(self, reading: Any) -> None:
        self._readings += 1
        if not self._is_down:
            self.agent.receive(codec.decode(reading))
        self._pass_barrier()

    def _pass_barrier(self) -> None:
        """DDS keeps no order between topics, so a barrier says how many readings came before it."""
        if self._barrier and self._readings >= self._barrier.readings:
            tick, self._barrier = self._barrier.tick, None
            self.send([*self._advance(tick), self.agent.to(EMULATOR, Ready(tick))])
