"""The channel emulator: the truth about radio and traffic, and the air between the nodes."""

from collections.abc import Iterator

import numpy as np

from uavmec.agents.agent import Agent
from uavmec.agents.checks import is_sound
from uavmec.agents.messages import Arrivals, Beacon, Gains, Message
from uavmec.agents.roster import EMULATOR, Run, number_of
from uavmec.agents.schedule import Phase
from uavmec.arrays import Floats
from uavmec.physics import draws
from uavmec.physics.channel import measure_gains
from uavmec.physics.constants import Link
from uavmec.physics.tasks import draw_task
from uavmec.scenario import derived
from uavmec.scenario.schema import AccessScenario, EdgeScenario, FleetScenario, FlyingScenario
from uavmec.worlds.demand import Demand


class ChannelEmulator(Agent):
    def __init__(self, run: Run, boot_id: int) -> None:
        super().__init__(EMULATOR, run, boot_id)
        scenario = run.scenario
        if isinstance(scenario, FleetScenario):
            self._uavs_m = derived.uav_starts_m(scenario, run.episode)
        else:
            self._radios_m = derived.radios_m(scenario)
            self._uavs_m = self._radios_m[1:]
            self._demand = Demand(scenario)
            self._demand.reset(np.array([run.episode]))

    def readings(self) -> list[tuple[str, type[Message]]]:
        """Which node is handed which kind of reading."""
        roster = self.run.roster
        measuring = (*roster.terminals, *(roster.uavs if roster.stations else ()))
        pairs: list[tuple[str, type[Message]]] = [(name, Gains) for name in measuring]
        return pairs + [(name, Arrivals) for name in roster.terminals or roster.uavs]

    def carry(self, message: Message) -> list[tuple[str, Message]]:
        """Who gets a message that a node put on the air."""
        stamp, roster = message.stamp, self.run.roster
        if isinstance(message, Beacon) and is_sound(message, self.name, roster):
            self._uavs_m[number_of(stamp.sender)] = message.position_m
        return [(name, message) for name in roster.recipients(stamp.sender, stamp.recipient)]

    def act(self, phase: Phase) -> Iterator[Message]:
        scenario = self.run.scenario
        if isinstance(scenario, FleetScenario):
            if phase == Phase.SENSE:
                yield from self._hand_out_tasks(scenario)
            elif phase == Phase.GRANT:  # the UAVs have moved by now
                yield from self._measure_backhaul(scenario)
        elif phase == Phase.SENSE:
            yield from self._supply_terminals(scenario)
            if not isinstance(scenario, AccessScenario):
                yield from self._measure_backhaul(scenario)

    def _supply_terminals(self, scenario: EdgeScenario) -> Iterator[Message]:
        link, positions_m = derived.link(scenario.channel), self._demand.positions_m(self.slot)[0]
        counts, task_mb = self._demand.tasks(self.slot)
        tasks = np.split(task_mb, np.cumsum(counts)[:-1])
        for i, name in enumerate(self.run.roster.terminals):
            yield self._gains(name, link, draws.UPLINK_GAIN, positions_m[i], self._radios_m)
            if len(tasks[i]):
                yield self.to(name, Arrivals(tasks[i].tolist(), []))

    def _hand_out_tasks(self, scenario: FleetScenario) -> Iterator[Message]:
        fleet = derived.fleet(scenario)
        for uav, name in enumerate(self.run.roster.uavs):
            mb, gcycles = draw_task(fleet, self.run.episode, self.slot, uav)
            yield self.to(name, Arrivals([mb], [gcycles]))

    def _measure_backhaul(self, scenario: FlyingScenario) -> Iterator[Message]:
        link, stations_m = derived.backhaul(scenario).link, derived.stations_m(scenario)
        for name, position_m in zip(self.run.roster.uavs, self._uavs_m, strict=True):
            yield self._gains(name, link, draws.BACKHAUL_GAIN, position_m, stations_m)

    def _gains(self, name: str, link: Link, purpose: int, at_m: Floats, peers_m: Floats) -> Gains:
        gains = np.empty(len(peers_m))
        key = draws.entity_key(self.run.episode, purpose, self.slot, number_of(name))
        measure_gains(link, key, at_m, peers_m, gains)
        return self.to(name, Gains(gains.tolist(), at_m.tolist()))
