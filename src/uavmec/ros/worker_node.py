"""The node of a terminal, a UAV or a station."""

import time
from functools import cache
from typing import TYPE_CHECKING, Any

from rclpy.clock import Clock, ClockType
from rclpy.task import Future
from uavmec_msgs import msg

from uavmec.agents.crew import make_worker, rehearse
from uavmec.agents.messages import READINGS, Barrier, Ready
from uavmec.agents.roster import EMULATOR, GROUND
from uavmec.errors import UserError
from uavmec.policy.loading import load_policy
from uavmec.rollout.host import Host
from uavmec.ros import codec
from uavmec.ros.base_node import QOS, SwarmNode

if TYPE_CHECKING:
    from uavmec.ros.vehicle import Vehicle

_HELLO_S = 0.1
_shared_policy = cache(load_policy)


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
        run = self.run
        source = self.setting("policy", "shipped", "a baseline, a bundle's folder, or shipped")
        policy = _shared_policy(source, run.scenario, (roster.kinds[name],))
        rehearse(make_worker(name, run, 0, policy, Host()))
        host = self.make_host(name) or Host(clock_s=time.thread_time)
        self.agent = make_worker(
            name, run, self.boot_id, policy, host, self._vehicle.link if self._vehicle else None
        )
        self._readings = 0
        self._barrier: Barrier | None = None

        self.open_outboxes(name)
        self.outboxes[EMULATOR] = self.outboxes[GROUND]
        self.create_subscription(msg.Frame, "~/inbox", self._on_frame, QOS)
        for kind in READINGS:
            if kind in self.agent.reads:
                topic = f"~/{kind.__name__.lower()}"
                self.create_subscription(getattr(msg, kind.__name__), topic, self._on_reading, QOS)
        self._hello = None
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # /clock waits for what these timers send
        if self.lock_step or self.get_parameter("use_sim_time").value:
            self._hello = self.create_timer(_HELLO_S, self._say_hello, clock=steady)
        if self._vehicle:
            self.create_timer(self._vehicle.period_s, self._mind_vehicle, clock=steady)
            self._vehicle.link.start()
        if not self.lock_step:
            self.follow_clock()

    def on_tick(self, tick: int) -> None:
        self.send(self.agent.advance(tick))

    def conclude(self) -> None:
        if self._vehicle:
            self._vehicle.hand_over()

    def destroy_node(self) -> None:
        if self._vehicle:
            self._vehicle.close()
        super().destroy_node()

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
        for message in codec.unpack(frame):
            if not isinstance(message, Barrier):
                self.agent.receive(message)
            elif message.tick >= 0:
                self._barrier = message
            elif self._hello:
                self._hello.cancel()
        self._pass_barrier()

    def _on_reading(self, reading: Any) -> None:
        self._readings += 1
        self.agent.receive(codec.decode(reading))
        self._pass_barrier()

    def _pass_barrier(self) -> None:
        """DDS keeps no order between topics, so a barrier says how many readings came before it."""
        if self._barrier and self._readings >= self._barrier.readings:
            tick, self._barrier = self._barrier.tick, None
            self.send([*self.agent.advance(tick), self.agent.to(EMULATOR, Ready(tick))])
