"""A whole swarm in one process, from one seed: the same agents as the ROS nodes, without ROS."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from uavmec.agents.agent import Agent
from uavmec.agents.crew import make_worker
from uavmec.agents.emulator import ChannelEmulator
from uavmec.agents.ground import GroundController, make_rollouts
from uavmec.agents.messages import Message
from uavmec.agents.roster import GROUND, Run
from uavmec.agents.schedule import PHASES
from uavmec.flight.autopilot import Autopilot
from uavmec.policy.actors import Policy
from uavmec.policy.loading import load_policy
from uavmec.rollout.host import Host
from uavmec.rollout.keys import OPERATOR, own_shelf, provide_keys
from uavmec.rollout.orders import Operator
from uavmec.rollout.shelf import MemoryShelf, Shelf
from uavmec.rollout.signing import Signed

# For a recipient and a message on the air: the phases of delay of each copy that arrives.
Air = Callable[[str, Message], Iterable[int]]


class LocalSwarm:
    def __init__(
        self,
        run: Run,
        policy: Policy | str,
        air: Air = lambda name, message: (0,),
        home: Shelf | None = None,
        autopilots: Mapping[str, Autopilot] | None = None,
        host: Host | None = None,
    ) -> None:
        """With a POLICY's name the ground can roll versions out. It keeps them in `home`.

        UAVs that have no autopilot move by the model. `host` lends all nodes its way to defer work.
        """
        self._autopilots, self._host = autopilots or {}, host or Host()
        self.run, self.air, self.home = run, air, home or MemoryShelf()
        self._name = policy if isinstance(policy, str) else None
        self.policy = load_policy(policy, run.scenario) if isinstance(policy, str) else policy
        self.tick = 0
        self._boot_ids = random.Random(run.seed)
        self.emulator = ChannelEmulator(run, self._boot_ids.getrandbits(63))
        self.agents: dict[str, Agent] = {}  # remove one to kill it
        self._due: dict[int, list[tuple[str, Message]]] = defaultdict(list)
        if self._name:
            provide_keys(self.home, run.roster.workers)
        for name in (GROUND, *run.roster.workers):
            self.boot(name)

    def boot(self, name: str) -> None:
        run, boot_id = self.run, self._boot_ids.getrandbits(63)
        host = replace(self._host, shelf=own_shelf(self.home, name))
        if name == GROUND:
            rollouts = make_rollouts(run, self._name, host, boot_id) if self._name else None
            self.agents[name] = self.ground = GroundController(run, boot_id, rollouts)
        else:
            self.agents[name] = make_worker(
                name, run, boot_id, self.policy, host, self._autopilots.get(name)
            )

    def operator(self) -> Operator:
        def exchange(request: bytes) -> Signed:
            assert self.ground.rollouts
            return self.ground.rollouts.answer(request)

        return Operator(self.home.within(OPERATOR), exchange)

    def run_slots(self, count: int) -> None:
        self.run_ticks(count * PHASES)

    def run_ticks(self, count: int) -> None:
        for _ in range(count):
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
