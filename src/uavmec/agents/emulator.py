"""The channel emulator: the truth about radio and traffic, and the air between the nodes."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from uavmec.agents.agent import Agent
from uavmec.agents.air import Air
from uavmec.agents.checks import is_sound
from uavmec.agents.messages import Arrivals, Beacon, Gains, Grant, Message
from uavmec.agents.run import Run
from uavmec.agents.schedule import Phase
from uavmec.physics import draws
from uavmec.physics.channel import measure_gains
from uavmec.physics.tasks import draw_task
from uavmec.scenario import derived
from uavmec.scenario.roster import EMULATOR, number_of
from uavmec.scenario.schema import AccessScenario, FleetScenario
from uavmec.scenario.terrain import backhaul_terrain
from uavmec.worlds.demand import Demand

OVERHEARD = (Beacon, Grant)


class ChannelEmulator(Agent):
    def __init__(self, run: Run, boot_id: int) -> None:
        super().__init__(EMULATOR, run, boot_id)
        scenario, self._air = run.scenario, Air(run)
        if not isinstance(scenario, AccessScenario):
            self._backhaul = derived.backhaul(scenario).link, backhaul_terrain(scenario)
            self._stations_m = derived.stations_m(scenario)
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

    def route(self, kind: type[Message], sender: str, address: str) -> list[tuple[str, int]]:
        """Who gets each copy of a message that a node put on the air, and how many phases late."""
        names = self.run.roster.recipients(sender, address)
        return [(name, delay) for name in names for delay in self._air.delays(kind, sender, name)]

    def overhear(self, message: Message, arrives: bool) -> None:
        """Only the kinds in `OVERHEARD` tell it anything."""
        stamp, roster = message.stamp, self.run.roster
        if isinstance(message, Beacon) and is_sound(message, self.name, roster):
            self._uavs_m[number_of(stamp.sender)] = message.position_m
        elif isinstance(message, Grant) and arrives and stamp.recipient in roster.terminals:
            self._note_power(message)

    def _note_power(self, grant: Grant) -> None:
        granted_w, stamp, roster = self._demand.granted_w, grant.stamp, self.run.roster
        if granted_w is not None and is_sound(grant, stamp.recipient, roster):
            granted_w[0, number_of(stamp.recipient), roster.radios.index(stamp.sender)] = (
                grant.power_w
            )

    def act(self, phase: Phase) -> Iterator[Message]:
        scenario = self.run.scenario
        if phase == Phase.SENSE:
            self._air.begin(self.slot)
        if isinstance(scenario, FleetScenario):
            if phase == Phase.SENSE:
                yield from self._hand_out_tasks(scenario)
            elif phase == Phase.GRANT:  # the UAVs have moved by now
                yield from self._measure_backhaul()
        elif phase == Phase.SENSE:
            yield from self._supply_terminals()
            if not isinstance(scenario, AccessScenario):
                yield from self._measure_backhaul()

    def _supply_terminals(self) -> Iterator[Message]:
        positions_m = self._demand.positions_m(self.slot)[0].tolist()
        gains = self._demand.gains(self.slot, self._radios_m[np.newaxis])[0].tolist()
        counts, task_mb = self._demand.tasks(self.slot)
        sizes_mb = iter(task_mb.tolist())
        for i, (name, count) in enumerate(zip(self.run.roster.terminals, counts[0], strict=True)):
            yield self.to(name, Gains(gains[i], positions_m[i]))
            if count:
                yield self.to(name, Arrivals([*islice(sizes_mb, count)], []))

    def _hand_out_tasks(self, scenario: FleetScenario) -> Iterator[Message]:
        fleet = derived.fleet(scenario)
        for uav, name in enumerate(self.run.roster.uavs):
            mb, gcycles = draw_task(fleet, self.run.episode, self.slot, uav)
            yield self.to(name, Arrivals([mb], [gcycles]))

    def _measure_backhaul(self) -> Iterator[Message]:
        for name, position_m in zip(self.run.roster.uavs, self._uavs_m, strict=True):
            gains = np.empty(len(self._stations_m))
            draw = self.run.episode, draws.BACKHAUL_GAIN, self.slot, number_of(name)
            measure_gains(*self._backhaul, draw, position_m, self._stations_m, gains)
            yield self.to(name, Gains(gains.tolist(), position_m.tolist()))
