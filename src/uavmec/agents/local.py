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
from uavmec.agents.jobs.desk import Ticket
from uavmec.agents.messages import Message
from uavmec.agents.run import Run
from uavmec.agents.schedule import PHASES
from uavmec.agents.terminal import Terminal
from uavmec.flight.autopilot import Autopilot
from uavmec.jobs.outcome import JobError
from uavmec.jobs.runner import Handler, InlineRunner, Runner
from uavmec.policy.actors import Policy
from uavmec.policy.loading import load_policy
from uavmec.rollout.host import Host
from uavmec.rollout.keys import OPERATOR, own_shelf, provide_keys
from uavmec.rollout.orders import Operator
from uavmec.rollout.shelf import MemoryShelf, Shelf
from uavmec.rollout.signing import Signed
from uavmec.scenario.roster import GROUND

# On top of the scenario's air, for a recipient and a message: the phases of delay of each copy.
Air = Callable[[str, Message], Iterable[int]]
_LAST_REPORTS_TICKS = 100  # for which lost ones are waited for


class LocalSwarm:
    def __init__(
        self,
        run: Run,
        policy: Policy | str,
        air: Air = lambda name, message: (0,),
        home: Shelf | None = None,
        autopilots: Mapping[str, Autopilot] | None = None,
        host: Host | None = None,
        handlers: Mapping[str, Handler] | None = None,
    ) -> None:
        """With a POLICY's name the ground can roll versions out. It keeps them in `home`.

        UAVs that have no autopilot move by the model. `host` lends all nodes its way to defer work.
        """
        self._autopilots, self._host = autopilots or {}, host or Host()
        self.run, self.air, self.home = run, air, home or MemoryShelf()
        self._name = policy if isinstance(policy, str) else None
        self.policy = load_policy(policy, run.scenario) if isinstance(policy, str) else policy
        self.runner: Runner = InlineRunner(handlers or {})
        self.clock_leads: dict[str, int] | None = (
            None  # in phases, where nodes have their own clocks
        )
        self.tick = 0
        self._down: set[str] = set()  # by the scenario's script
        self._boot_ids = random.Random(run.seed)
        self.emulator = ChannelEmulator(run, self._boot_ids.getrandbits(63))
        self.agents: dict[str, Agent] = {}
        self._due: dict[int, list[tuple[str, Message]]] = defaultdict(list)
        if self._name:
            provide_keys(self.home, run.roster)
        for name in (GROUND, *run.roster.workers):
            self.boot(name)

    def boot(self, name: str) -> None:
        """Afresh, in place of any that runs."""
        self.kill(name)
        run, boot_id = self.run, self._boot_ids.getrandbits(63)
        host = replace(self._host, shelf=own_shelf(self.home, name))
        if name == GROUND:
            rollouts = make_rollouts(run, self._name, host, boot_id) if self._name else None
            self.agents[name] = self.ground = GroundController(run, boot_id, rollouts)
        else:
            worker = make_worker(name, run, boot_id, self.policy, host, self._autopilots.get(name))
            self.agents[name], worker.jobs.runner = worker, self.runner

    def kill(self, name: str) -> None:
        if isinstance(agent := self.agents.pop(name, None), Terminal):
            agent.desk.shut("is down")

    def submit(
        self, terminal: str, handler: str, payload: bytes, deadline_s: float | None = None
    ) -> Ticket:
        if not isinstance(agent := self.agents.get(terminal), Terminal):
            raise JobError("terminal_lost", f"{terminal} is not running")
        return agent.desk.submit(handler, payload, deadline_s)

    def operator(self) -> Operator:
        def exchange(request: bytes) -> Signed:
            assert self.ground.rollouts
            return self.ground.rollouts.answer(request)

        return Operator(self.home.within(OPERATOR), exchange)

    def run_slots(self, count: int) -> None:
        self.run_ticks(count * PHASES)

    def run_ticks(self, count: int) -> None:
        for _ in range(count):
            tick, leads = self.tick, self.clock_leads or {}
            if self.run.scenario.failures and tick % PHASES == 0:
                self._follow_script(tick // PHASES)
            for reading in self.emulator.advance(tick):
                self._due[tick].append((reading.stamp.recipient, reading))
            for sender, agent in list(self.agents.items()):
                for message in agent.advance(tick + leads.get(sender, 0)):
                    copies = self.emulator.route(type(message), sender, message.stamp.recipient)
                    self.emulator.overhear(message, bool(copies))
                    for name, delay in copies:
                        for more in self.air(name, message):
                            self._due[tick + delay + more].append((name, message))
            for name, message in self._due.pop(tick, ()):
                if name in self.agents:
                    own_tick = None if self.clock_leads is None else tick + leads.get(name, 0)
                    self.agents[name].receive(message, own_tick)
            self.tick += 1

    def run_to_end(self) -> dict[str, Any]:
        self.run_ticks(self.run.slots * PHASES - self.tick)
        for _ in range(_LAST_REPORTS_TICKS):
            self.run_ticks(not self.ground.finished)
        return self.ground.summary(ended=True)

    def _follow_script(self, slot: int) -> None:
        named = {name for spell in self.run.scenario.failures for name in spell.nodes}
        down = {name for name in named if self.run.is_down(name, slot)}
        for name in sorted(down ^ self._down):
            (self.kill if name in down else self.boot)(name)
        self._down = down
