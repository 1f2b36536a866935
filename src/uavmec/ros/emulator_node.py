"""The channel emulator's node. It paces the run: by /clock, or in lock step by barriers."""

import secrets
import time
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from rclpy.task import Future
from rosgraph_msgs.msg import Clock
from uavmec_msgs import msg

from uavmec.agents.crew import rehearse
from uavmec.agents.emulator import OVERHEARD, ChannelEmulator
from uavmec.agents.messages import Barrier, Ready
from uavmec.agents.pacing import VehicleTime
from uavmec.agents.schedule import PHASES, Phase, has_turn, start_s
from uavmec.errors import RunError
from uavmec.ros import codec, letters
from uavmec.ros.base_node import SwarmNode
from uavmec.ros.courier import Courier
from uavmec.ros.letters import Letter
from uavmec.ros.plain_node import AIR_QOS
from uavmec.scenario.roster import GROUND, MONITOR

_OPENED = (Ready, *OVERHEARD)
_WATCH_S = 0.05
_BARRIER_TIMEOUT_S = 60.0


class EmulatorNode(SwarmNode):
    def __init__(self, name: str, over: Future) -> None:
        super().__init__(name, over)
        self._tick_s, self._ticked_s = start_s(1, self.run.scenario.slot_s) / self.speed, 0.0
        patience_s = self.setting("start_timeout_s", 300.0, "for all nodes to be ready")
        self._is_recorded = bool(self.setting("record", "", "slot 0 waits for the recorder too"))
        self._vehicle_time = VehicleTime()
        rehearse(ChannelEmulator(self.run, 0))
        self.agent = ChannelEmulator(self.run, secrets.randbits(63))
        self._clock_out = self.create_publisher(Clock, "/clock", 1)
        self._courier = Courier(self, self.agent)
        self.create_subscription(msg.Frame, "air", self._on_frame, AIR_QOS)
        self.create_subscription(msg.Post, "post", self._on_post, AIR_QOS)
        self._delayed: dict[int, list[tuple[str, Letter]]] = defaultdict(list)  # by tick
        self._delivery_is_due = False
        self._tick = -1
        self._awaited = set(self.run.roster.workers)
        self._closing = set[str]()  # those that have yet to close the slot
        self._deadline_s = time.monotonic() + patience_s
        self.create_timer(_WATCH_S, self._watch)

    def _watch(self) -> None:
        self._courier.look()
        unmatched = self._unmatched() if self._tick < 0 else set()
        if self._awaited or unmatched:
            if time.monotonic() > self._deadline_s:
                missing = ", ".join(sorted(self._awaited | unmatched))
                raise RunError(f"no answer from {missing}")
        elif self._tick < 0:
            for node in self.run.roster.kinds:
                self._courier.add(self.agent.to(node, Barrier(-1, 0)))
            self._deliver_all()
            if not self.lock_step:
                self.create_timer(self._tick_s, self._keep_pace)
            self._next_tick()

    def _unmatched(self) -> set[str]:
        topics = self._courier.topics
        unmatched = {
            node
            for node, own in topics.items()
            if not all(publisher.get_subscription_count() for publisher in own.values())
        }
        if self._is_recorded and topics[GROUND][None].get_subscription_count() < 2:
            unmatched.add(MONITOR)
        readers = 0 if self.lock_step else len(topics)
        return unmatched | (
            {"/clock"} if self._clock_out.get_subscription_count() < readers else set()
        )

    def _on_frame(self, frame: Any) -> None:
        self._carry(map(letters.letter_of, codec.unpack(frame)))

    def _on_post(self, post: Any) -> None:
        sack = letters.sack_of(post)
        if sack.nodes:
            self._courier.know_process(sack.nodes)
        self._carry(sack.letters)

    def _carry(self, aired: Iterable[Letter]) -> None:
        mail = self._courier.mail
        for letter in aired:
            try:
                kind, (address,) = letters.KINDS[letter.kind], letter.to
                message = letter.opened() if kind in _OPENED else None
            except letters.UNREADABLE:
                continue
            if isinstance(message, Ready):
                self._on_ready(letter.sender, message.tick)
                continue
            copies = self.agent.route(kind, letter.sender, address)
            if message:
                self.agent.overhear(message, bool(copies))
            for node, delay in copies:
                if delay:
                    self._delayed[max(self._tick, 0) + delay].append((node, letter))
                else:
                    mail[node].append(letter)
        if mail and not (self.lock_step or self._delivery_is_due):
            self._delivery_is_due = True
            self.executor.create_task(self._deliver_all)  # after all that has come by now

    def _deliver_all(self) -> None:
        self._delivery_is_due = False
        self._courier.deliver([*self._courier.mail])

    def _on_ready(self, node: str, tick: int) -> None:
        if node in self._closing and tick % PHASES == Phase.CLOSE:
            self._closing.remove(node)
            if not self._closing:  # a core is free for it while the next bids are made
                self._courier.deliver([GROUND])
        if tick >= 0 and not self.lock_step:  # a vehicle's own clock
            if self._tick >= 0 and node in self.run.roster.uavs:
                self._follow_vehicles(node, tick)
        elif tick == self._tick and node in self._awaited:
            self._awaited.remove(node)
            if self._tick >= 0 and not self._awaited:
                self._next_tick()
        elif tick < 0 <= self._tick and node in self.run.roster.kinds:  # it has restarted
            self._courier.add(self.agent.to(node, Barrier(-1, 0, self._tick)))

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
        for node, letter in self._delayed.pop(self._tick, ()):
            self._courier.mail[node].append(letter)
        if not self.lock_step:
            self._deliver_all()
        self._tick += 1
        if not self.lock_step or self._tick % PHASES == 0:
            self._clock_out.publish(Clock(clock=self.time_of(self._tick).to_msg()))
        for reading in self.agent.advance(self._tick):
            self._courier.add(reading)
        if self.lock_step:
            self._raise_barriers()
        else:
            self._deliver_all()

    def _raise_barriers(self) -> None:
        """Mail waits for its recipient's turn, and then travels with the barrier."""
        run, tick = self.run, self._tick
        if 0 < run.slots * PHASES <= tick and not run.scenario.has_faults:
            self._courier.deliver([GROUND])
            return  # otherwise lost reports must be sent again
        kinds = run.roster.kinds
        turn = [one for one in run.roster.workers if has_turn(run.scenario.kind, kinds[one], tick)]
        self._awaited, self._deadline_s = set(turn), time.monotonic() + _BARRIER_TIMEOUT_S
        self._courier.deliver(turn, tick)
        if tick % PHASES == Phase.CLOSE:
            self._closing = set(turn)
        # The next slot is prepared while this one closes, unless faults must fall in their own.
        closes = tick % PHASES == Phase.CLOSE and tick + 1 != run.slots * PHASES
        if not turn or (closes and not run.scenario.has_faults):
            self._next_tick()
