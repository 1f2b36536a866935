"""A `swarm` UAV: an access point that also flies, forwards and minds its battery."""

from collections.abc import Iterator

import numpy as np

from uavmec.agents.access_point import HoveringUav
from uavmec.agents.messages import (
    Ack,
    Answer,
    Beacon,
    Custody,
    Gains,
    Intent,
    LongestQueue,
    Message,
)
from uavmec.agents.pilot import Pilot
from uavmec.agents.run import Run
from uavmec.agents.schedule import Phase
from uavmec.flight.autopilot import Autopilot
from uavmec.physics import layout, sortie
from uavmec.physics.backhaul import CLOUD_STATION, NO_STATION, forward
from uavmec.physics.observations import observe_demand
from uavmec.physics.queues import pro_rata_mb, total
from uavmec.rollout.keeper import Keeper
from uavmec.scenario import derived
from uavmec.scenario.schema import SwarmScenario


class SwarmUav(HoveringUav):
    reads = (*HoveringUav.reads, Gains, Beacon, Intent, LongestQueue, Ack, Answer, Custody)

    def __init__(
        self,
        name: str,
        run: Run,
        boot_id: int,
        keeper: Keeper,
        scenario: SwarmScenario,
        autopilot: Autopilot | None,
    ) -> None:
        super().__init__(name, run, boot_id, keeper, scenario)
        self.pilot = Pilot(self, scenario, keeper, autopilot)
        self.position_m = self.pilot.position_m
        self._airframe = derived.airframe(scenario)
        self._sortie = sortie.new_sorties(self._airframe, self.position_m[np.newaxis])[0]
        self._gcycles_per_mb = scenario.cycles_per_bit / 1e3
        self._longest = np.zeros(3)
        self.queues.has_choice = True

    @property
    def admitting(self) -> bool:
        return bool(self._sortie["mode"] == sortie.SERVING)

    def act(self, phase: Phase) -> Iterator[Message]:
        pilot = self.pilot
        deciding = self.slot % pilot.airspace.move_slots == 0
        if phase == Phase.BID and deciding:
            yield self._decide()
        elif phase == Phase.ADMIT and deciding:
            links = pilot.airspace, pilot.backhaul, pilot.stations_m
            offset_m, destination = pilot.settle_move(), int(pilot.action[2])
            sortie.start_move(*links, self._sortie, self.position_m, offset_m, destination)
        yield from super().act(phase)
        if phase == Phase.SEND:
            yield from self.transfers.ship_again()
            yield from self._forward()

    def fly(self) -> None:
        terms, held_mb = self.report.terms, total(self.queues.held_mb)
        if tether := self.pilot.tether:
            tether.before_slot(self._sortie, self._airframe.battery_j)
        self.report.away = not self.admitting
        keeps_it_all = self.admitting and self.pilot.action[2] == layout.ON_BOARD
        self.pilot.keeper.watch_queue(self.slot, held_mb, lambda: bool(keeps_it_all))
        terms.propulsion_j = sortie.fly_slot(
            self.pilot.airspace,
            self._airframe,
            self._sortie,
            self.position_m,
            terms.energy_j,
            held_mb,
        )
        self.report.battery_fraction = float(self._sortie["battery_j"]) / self._airframe.battery_j
        if tether:
            tether.after_slot(self._sortie)

    def announce(self) -> Iterator[Message]:
        yield from super().announce()
        yield self.pilot.beacon()

    def _decide(self) -> Intent:
        pilot = self.pilot
        pilot.listen()
        for longest in self.take(LongestQueue):
            self._longest[:] = longest.east_m, longest.north_m, longest.backlog_mb
        held_mb = total(self.queues.held_mb)
        pilot.observe(float(self._sortie["battery_j"]), (held_mb, held_mb * self._gcycles_per_mb))
        observe_demand(self.bids, self.heard, self._longest, pilot.fields)
        pilot.decide()
        sortie.plan_move(pilot.airspace, self._sortie, self.position_m, pilot.action, pilot.intent)
        return pilot.declare_intent()

    def _forward(self) -> Iterator[Message]:
        pilot, station = self.pilot, self._answering_station()
        pilot.listen()
        budget_mb, j_per_mb = forward(
            pilot.backhaul, station, pilot.gains, self.queues.held_mb, self.access.slot_s
        )
        name = self.run.roster.stations[station]
        link_mb = pilot.backhaul.power_w * self.access.slot_s / j_per_mb if j_per_mb else 0.0
        if forwarded_mb := self.transfers.repay(name, link_mb):
            budget_mb = pro_rata_mb(self.queues.held_mb, link_mb - forwarded_mb)
        for owner in np.flatnonzero(budget_mb).tolist():
            if work := self.send(name, owner, float(budget_mb[owner])):
                forwarded_mb += work.mb
                yield work
        self.report.terms.energy_j += j_per_mb * forwarded_mb

    def _answering_station(self) -> int:
        """In place of one that is silent the cloud, and failing that none."""
        chosen, names = int(self._sortie["station"]), self.run.roster.stations
        line = () if chosen == NO_STATION else (chosen, CLOUD_STATION)
        return next((one for one in line if not self.transfers.is_silent(names[one])), NO_STATION)
