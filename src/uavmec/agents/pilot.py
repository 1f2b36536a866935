"""What every flying UAV does: watch its neighbours, ask its actor, and agree on moves."""

import numpy as np

from uavmec.agents.messages import Beacon, Gains, Intent
from uavmec.agents.tether import Tether
from uavmec.agents.worker import Worker
from uavmec.arrays import Floats
from uavmec.flight.autopilot import Autopilot
from uavmec.physics import layout
from uavmec.physics.moves import INTENT, resolve_moves, unknown_berth_m
from uavmec.physics.observations import NO_ACTION, observe_uav
from uavmec.rollout.keeper import Keeper
from uavmec.scenario import derived
from uavmec.scenario.roster import ALL_UAVS, number_of
from uavmec.scenario.schema import FlyingScenario


class Pilot:
    def __init__(
        self, uav: Worker, scenario: FlyingScenario, keeper: Keeper, autopilot: Autopilot | None
    ) -> None:
        """Without an autopilot the UAV moves by the model."""
        self.keeper = keeper
        self.airspace = derived.airspace(scenario)
        self.tether = Tether(autopilot, self.airspace) if autopilot else None
        self._silent_berth_m = unknown_berth_m(self.airspace)
        self.backhaul = derived.backhaul(scenario)
        self.stations_m = derived.stations_m(scenario)
        self.gains = np.zeros(len(self.stations_m))
        self.fields = np.zeros(len(derived.uav_fields(scenario)))
        self._uav, self._number = uav, number_of(uav.name)
        # Until it is heard, a UAV is taken to be where it starts.
        self._positions_m = derived.uav_starts_m(scenario, uav.run.episode)
        self._actions = np.full((scenario.uavs.count, 3), NO_ACTION)
        self._heard_slot = np.full(scenario.uavs.count, -1)
        self._intents = np.zeros(scenario.uavs.count, INTENT)
        # Views of this UAV's own rows.
        self.position_m = self._positions_m[self._number]
        self.action = self._actions[self._number]
        self.intent = self._intents[self._number]

    def listen(self) -> None:
        for reading in self._uav.take(Gains):
            self.gains[:] = reading.gains
        sizes = layout.head_sizes(self.airspace)
        for beacon in self._uav.take(Beacon):
            other = number_of(beacon.stamp.sender)
            if other != self._number and beacon.stamp.slot >= self._heard_slot[other]:
                known = all(
                    0 <= index < size for index, size in zip(beacon.action, sizes, strict=True)
                )
                self._actions[other] = beacon.action if known else NO_ACTION
                self._positions_m[other] = beacon.position_m
                self._heard_slot[other] = beacon.stamp.slot

    def observe(self, battery_j: float, task: tuple[float, float]) -> None:
        if self.tether:
            self.tether.align(self.position_m)
        others = self._number, np.arange(len(self._actions)), self._positions_m, self._actions
        observe_uav(self.airspace, self.stations_m, *others, battery_j, task, self.fields)

    def decide(self) -> None:
        self.action[:] = self.keeper.decide(self._uav.slot, self.fields)
        report = self._uav.report
        report.observation, report.action = self.fields.tolist(), self.action.astype(float).tolist()

    def declare_intent(self) -> Intent:
        if self.tether and self.tether.restrain(self.intent):
            self._uav.report.terms.shortened_moves = 1.0
        return self._uav.to(ALL_UAVS, Intent(*self.intent.item()))

    def settle_move(self) -> Floats:
        """Every UAV resolves all the intents alike. A silent one is taken to stay where it was."""
        heard = self._uav.take_current(Intent)
        for other, name in enumerate(self._uav.run.roster.uavs):
            if other == self._number:
                continue
            east_m, north_m, _ = self._positions_m[other]
            told = heard.get(name) or Intent(east_m, north_m, 0.0, 0.0, False, self._silent_berth_m)
            move = told.heading_rad, told.distance_m, told.may_detour, told.berth_m
            self._intents[other] = told.east_m, told.north_m, *move
        uav = self._uav
        offsets_m, shortened = resolve_moves(
            self.airspace, self._intents, uav.run.episode, uav.slot
        )
        terms = uav.report.terms
        terms.shortened_moves = max(terms.shortened_moves, float(shortened[self._number]))
        offset_m: Floats = offsets_m[self._number]
        if self.tether:
            self.tether.move(self.position_m[:2] + offset_m)
        return offset_m

    def beacon(self) -> Beacon:
        """It has the vehicle's true place, which the channel then follows."""
        report = self._uav.report
        report.policy_version, report.position_m = self.keeper.version, self.position_m.tolist()
        if self.tether:
            self.tether.look()
            seen = self.tether.seen
            report.position_m, report.flight = seen.position_m.tolist(), seen.doing
        return self._uav.to(ALL_UAVS, Beacon(list(report.position_m), self.action.tolist()))
