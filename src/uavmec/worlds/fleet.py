"""The `fleet` world."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uavmec.arrays import Floats, Ints, Records
from uavmec.physics import draws, layout, tasks
from uavmec.physics.backhaul import NO_STATION, station_for
from uavmec.physics.channel import measure_gains
from uavmec.physics.compiled import compiled
from uavmec.physics.constants import Airspace, Backhaul, Fleet, Terrain
from uavmec.physics.grid import near
from uavmec.physics.moves import INTENT, resolve_moves
from uavmec.physics.observations import NO_ACTION, neighbour_grid, observe_uav
from uavmec.scenario import derived
from uavmec.scenario.schema import FleetScenario
from uavmec.scenario.terrain import backhaul_terrain
from uavmec.worlds.base import World, checked_actions
from uavmec.worlds.demand import episode_keys
from uavmec.worlds.figures import TERMS, as_columns


class FleetState(NamedTuple):
    """Every array leads with the episode and the UAV."""

    keys: Ints
    positions_m: Floats
    battery_j: Floats
    last_actions: Ints
    fields: Floats
    terms: Records


class FleetWorld(World):
    scenario: FleetScenario
    uav_fields: Floats

    def __init__(self, scenario: FleetScenario) -> None:
        self.scenario = scenario
        self.airspace = derived.airspace(scenario)
        self._fleet = derived.fleet(scenario)
        self._backhaul = derived.backhaul(scenario)
        self._terrain = backhaul_terrain(scenario)
        self._stations_m = derived.stations_m(scenario)

    def reset(self, seed: int, episodes: Sequence[int]) -> None:
        scenario, keys = self.scenario, episode_keys(seed, episodes)
        shape = len(keys), scenario.uavs.count
        self.starts_m = np.array([derived.uav_starts_m(scenario, key) for key in keys])
        self.state = FleetState(
            keys=keys,
            positions_m=self.starts_m.copy(),
            battery_j=np.full(shape, scenario.uavs.battery_j),
            last_actions=np.full((*shape, 3), NO_ACTION),
            fields=np.zeros((*shape, len(derived.uav_fields(scenario)))),
            terms=np.zeros(shape, TERMS),
        )
        self.uav_fields = self.state.fields
        self.slot = 0
        _observe(self._fleet, self.airspace, self._stations_m, self.state, self.slot)

    def step(self, scores: Floats | None, uav_actions: Ints | None) -> None:
        state = self.state
        sizes = layout.head_sizes(self.airspace)
        state.last_actions[:] = checked_actions(uav_actions, state.last_actions.shape, sizes)
        links = self._backhaul, self._terrain, self._stations_m
        _step(self._fleet, self.airspace, *links, state, self.slot)
        self.slot += 1
        _observe(self._fleet, self.airspace, self._stations_m, state, self.slot)

    def arrays(self) -> list[NDArray[Any]]:
        return list(self.state)

    def slot_terms(self) -> Floats:
        terms: Floats = np.einsum("euc->ec", as_columns(self.state.terms))
        return terms


@compiled
def _observe(
    fleet: Fleet, airspace: Airspace, stations_m: Floats, state: FleetState, slot: int
) -> None:
    for episode in range(len(state.keys)):
        positions_m, actions = state.positions_m[episode], state.last_actions[episode]
        grid, room = neighbour_grid(airspace, positions_m), np.empty(len(positions_m), np.int64)
        for uav in range(len(positions_m)):
            task = tasks.draw_task(fleet, state.keys[episode], slot, uav)
            battery_j, out = state.battery_j[episode, uav], state.fields[episode, uav]
            others = uav, near(grid, uav, room), positions_m, actions
            observe_uav(airspace, stations_m, *others, battery_j, task, out)


@compiled
def _step(
    fleet: Fleet,
    airspace: Airspace,
    backhaul: Backhaul,
    terrain: Terrain | None,
    stations_m: Floats,
    state: FleetState,
    slot: int,
) -> None:
    count = state.battery_j.shape[1]
    intents = np.zeros(count, INTENT)
    stations = np.empty(count, np.int64)
    flights = np.empty((count, 2))
    gains = np.empty(len(stations_m))
    for episode in range(len(state.keys)):
        positions_m, battery_j = state.positions_m[episode], state.battery_j[episode]
        actions, fields = state.last_actions[episode], state.fields[episode]
        terms = state.terms[episode]
        for uav in range(count):
            terms[uav].shortened_moves = tasks.plan_affordable_move(
                fleet, airspace, positions_m[uav], battery_j[uav], actions[uav], intents[uav]
            )
        offsets_m, shortened = resolve_moves(airspace, intents, state.keys[episode], slot)
        users = np.zeros(len(stations_m), np.int64)
        for uav in range(count):
            terms[uav].shortened_moves = max(terms[uav].shortened_moves, shortened[uav])
            at_m = positions_m[uav]
            flights[uav, 0], flights[uav, 1], battery_j[uav] = tasks.fly(
                fleet, airspace, at_m, offsets_m[uav], battery_j[uav]
            )
            station = station_for(backhaul, stations_m, actions[uav, 2], at_m[0], at_m[1])
            gcycles = fields[uav, layout.TASK_GCYCLES]
            stations[uav] = tasks.affordable_station(fleet, station, gcycles, battery_j[uav])
            users[stations[uav]] += stations[uav] != NO_STATION
        for uav in range(count):
            station, term = stations[uav], terms[uav]
            draw = state.keys[episode], draws.BACKHAUL_GAIN, slot, uav
            measure_gains(backhaul.link, terrain, draw, positions_m[uav], stations_m, gains)
            task = fields[uav, layout.TASK_MB], fields[uav, layout.TASK_GCYCLES]
            shares = tasks.granted_shares(fleet, station, users[station], count, len(users) - 1)
            work = tasks.processing_cost(fleet, backhaul, task, station, gains[station], shares)
            done, term.delay_s, term.energy_j, missed = tasks.task_outcome(
                fleet, (flights[uav, 0], flights[uav, 1]), work, battery_j[uav]
            )
            battery_j[uav] -= work[1] if done else 0.0
            term.missed_deadlines = missed
            term.task_cost = tasks.task_cost(fleet, term.delay_s, term.energy_j, missed)
            term.arrived_mb = task[0]
            term.completed_mb, term.dropped_mb = (task[0], 0.0) if done else (0.0, task[0])
