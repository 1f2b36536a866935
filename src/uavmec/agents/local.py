"""A whole swarm in one process, from one seed: the same agents as the ROS nodes, without ROS."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from uavmec.agents.agent import Agent
from uavmec.agents.crew import make_worker
from uavmec.agents.emulator import ChannelEmulator
from uavmec.agents.ground import GroundController
from uavmec.agents.messages import Message
from uavmec.agents.roster import GROUND, Run
from uavmec.agents.schedule import PHASES
from uavmec.policy.actors import Policy

# For a recipient and a message on the air: the phases of delay of each copy that arrives.
Air = Callable[[str, Message], Iterable[int]]


class LocalSwarm:
    def __init__(self, run: Run, policy: Policy, air: Air = lambda name, message: (0,)) -> None:
        self.run, self.policy, self.air = run, policy, air
        self.tick = 0
        self._boot_ids = random.Random(run.seed)
        self.emulator = ChannelEmulator(run, self._boot_ids.getrandbits(63))
        self.ground = GroundController(run, self._boot_ids.getrandbits(63))
        self.agents: dict[str, Agent] = {GROUND: self.ground}  # remove one to kill it
        self._due: dict[int, list[tuple[str, Message]]] = defaultdict(list)
        for name in run.roster.workers:
            self.boot(name)

    def boot(self, name: str) -> None:
        self.agents[name] = make_worker(name, self.run, self._boot_ids.getrandbits(63), self.policy)

    def run_slots(self, count: int) -> None:
        for _ in range(count * PHASES):
            for reading in self.emulator.advance(self.tick):
                self._due[self.tick].append((reading.stamp.recipient, reading))
            sent = [
                message for agent in self.agents.values() for message in agent.advance(self.tick)
            ]
            for message in sent:
                for name, copy in self.emulator.carry(message):
                    for delay in self.air(name, copy):
                        self._due[self.tick + delay].append((name, copy))
            for name, message in self._due.pop(self.tick, ()):
                if name in self.agents:
                    self.agents[name].receive(message)
            self.tick += 1

    def run_to_end(self) -> dict[str, Any]:
        self.run_slots(self.run.slots - self.tick // PHASES)
        return self.ground.summary(ended=True)
