"""The channel emulator's node. It paces the run: by /clock, or in lock step by barriers."""

import secrets
import time
from collections import Counter, defaultdict
from typing import Any

from rclpy.task import Future
from rosgraph_msgs.msg import Clock
from uavmec_msgs import msg

from uavmec.agents.crew import rehearse
from uavmec.agents.emulator import OVERHEARD, ChannelEmulator
from uavmec.agents.messages import Barrier, Ready
from uavmec.agents.pacing import VehicleTime
from uavmec.agents.schedule import PHASES, has_turn, start_s
from uavmec.errors import RunError
from uavmec.ros import codec
from uavmec.ros.base_node import SwarmNode
from uavmec.ros.plain_node import AIR_QOS, QOS
from uavmec.scenario.roster import GROUND, MONITOR

_WATCH_S = 0.05
_BARRIER_TIMEOUT_S = 60.0


class EmulatorNode(SwarmNode):
    def __init__(self, name: str, over: Future) -> None:
        super().__init__(name, over)
        self._tick_s, self._ticked_s = start_s(1, self.run.scenario.slot_s) / self.speed, 0.0
        patience_s = self.setting("start_timeout_s", 300.0, "for all nodes to be ready")
        self._is_recorded = bool(self.setting("record", "", "slot 0 waits for the recorder too"))
        self._vehicle_time, roster = VehicleTime(), self.run.roster
        rehearse(ChannelEmulator(self.run, 0))
        self.agent = ChannelEmulator(self.run, secrets.randbits(63))
        self._clock_out = self.create_publisher(Clock, "/clock", 1)
        self._inboxes = {
            node: self.create_publisher(msg.Frame, f"{node}/inbox", QOS) for node in roster.kinds
        }
        self._sensors = {
            (node, kind): self.create_publisher(
                getattr(msg, kind.__name__), f"{node}/{kind.__name__.lower()}", QOS
            )
            for node, kind in self.agent.readings()
        }
        self.create_subscription(msg.Frame, "air", self._on_frame, AIR_QOS)
        self._readings_sent = Counter[str]()
        self._mail: dict[str, list[Any]] = defaultdict(list)
        self._delayed: dict[int, list[tuple[str, Any]]] = defaultdict(list)  # by tick
        self._delivery_is_due = False
        self._tick = -1
        self._awaited = set(roster.workers)
        self._deadline_s = time.monotonic() + patience_s
        self.create_timer(_WATCH_S, self._watch)

    def _watch(self) -> None:
        unmatched = self._unmatched() if self._tick < 0 else set()
        if self._awaited or unmatched:
            if time.monotonic() > self._deadline_s:
                missing = ", ".join(sorted(self._awaited | unmatched))
                raise RunError(f"no answer from {missing}")
        elif self._tick < 0:
            for node in self._inboxes:
                self._post(node, Barrier(-1, 0))
            self._deliver(*self._inboxes)
            if not self.lock_step:
                self.create_timer(self._tick_s, self._keep_pace)
            self._next_tick()

    def _unmatched(self) -> set[str]:
        links = [*self._inboxes.items(), *((node, one) for (node, _), one in self._sensors.items())]
        unmatched = {node for node, publisher in links if not publisher.get_subscription_count()}
        if self._is_recorded and self._inboxes[GROUND].get_subscription_count() < 2:
            unmatched.add(MONITOR)
        readers = 0 if self.lock_step else len(self._inboxes)
        return unmatched | (
            {"/clock"} if self._clock_out.get_subscription_count() < readers else set()
        )

    def _on_frame(self, frame: Any) -> None:
        """Messages go on as they came, since decoding each would be most of its work."""
        for kind, item in codec.items_of(frame):
            if kind is Ready:
                self._on_ready(item.stamp.sender, item.tick)
                continue
            copies = self.agent.route(kind, item.stamp.sender, item.stamp.recipient)
            if kind in OVERHEARD:
                self.agent.overhear(codec.decode(item), bool(copies))
            for node, delay in copies:
                if delay:
                    self._delayed[max(self._tick, 0) + delay].append((node, item))
                else:
                    self._mail[node].append(item)
        if self._mail and not (self.lock_step or self._delivery_is_due):
            self._delivery_is_due = True
            self.executor.create_task(self._deliver_all)  # after the frames that have come by now

    def _deliver_all(self) -> None:
        self._delivery_is_due = False
        self._deliver(*self._mail)

    def _on_ready(self, node: str, tick: int) -> None:
        if tick >= 0 and not self.lock_step:  # a vehicle's own clock
            if self._tick >= 0 and node in self.run.roster.uavs:
                self._follow_vehicles(node, tick)
        elif tick == self._tick and node in self._awaited:
            self._awaited.remove(node)
            if self._tick >= 0 and not self._awaited:
                self._next_tick()
        elif tick < 0 <= self._tick and node in self._inboxes:  # it has restarted
            self._post(node, Barrier(-1, 0, self._tick))

    def _post(self, node: str, barrier: Barrier) -> None:
        self._mail[node].append(codec.encode(self.agent.to(node, barrier)))

    def _follow_vehicles(self, uav: str, own_tick: int) -> None:
        self._vehicle_time.note(uav, own_tick, self._tick, time.monotonic())
        self._keep_pace()

    def _keep_pace(self) -> None:
        """It catches up at twice the speed at most, so each phase has time for its messages."""
        now_s = time.monotonic()
        due = self._vehicle_time.due(now_s)
        if due is None or (self._tick < due and now_s > self._ticked_s + self._tick_s / 2.0):
            self._ticked_s = now_s
            self._next_tick()

    def _next_tick(self) -> None:
        for node, message in self._delayed.pop(self._tick, ()):
            self._mail[node].append(message)
        if not self.lock_step:
            self._deliver(*self._mail)
        self._tick += 1
        if not self.lock_step or self._tick % PHASES == 0:
            self._clock_out.publish(Clock(clock=self.time_of(self._tick).to_msg()))
        for reading in self.agent.advance(self._tick):
            node = reading.stamp.recipient
            self._sensors[node, type(reading)].publish(codec.encode(reading))
            self._readings_sent[node] += 1
        if self.lock_step:
            self._raise_barriers()

    def _raise_barriers(self) -> None:
        """Mail waits for its recipient's turn, and then travels with the barrier."""
        run, tick = self.run, self._tick
        if tick % PHASES == 0:
            self._deliver(GROUND)
        if run.slots and tick >= run.slots * PHASES and not run.scenario.has_faults:
            return  # otherwise lost reports must be sent again
        kinds = run.roster.kinds
        turn = [one for one in run.roster.workers if has_turn(run.scenario.kind, kinds[one], tick)]
        self._awaited, self._deadline_s = set(turn), time.monotonic() + _BARRIER_TIMEOUT_S
        for node in turn:
            self._post(node, Barrier(tick, self._readings_sent[node]))
        self._deliver(*turn)
        if not turn:
            self._next_tick()

    def _deliver(self, *nodes: str) -> None:
        for node in nodes:
            if contents := self._mail.pop(node, None):
                self._inboxes[node].publish(codec.frame_of(contents))
