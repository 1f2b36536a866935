"""The `swarm` world: the access slot, with flight and forwarding round it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uavmec.arrays import Floats, Ints, Records
from uavmec.physics import draws, layout, queues, sortie
from uavmec.physics.backhaul import CLOUD_STATION, NO_STATION, forward
from uavmec.physics.channel import measure_gains
from uavmec.physics.compiled import compiled
from uavmec.physics.constants import Airframe, Airspace, Backhaul, Terrain
from uavmec.physics.grid import near
from uavmec.physics.moves import INTENT, resolve_moves
from uavmec.physics.observations import (
    NO_ACTION,
    longest_queue,
    neighbour_grid,
    observe_demand,
    observe_uav,
)
from uavmec.scenario import derived
from uavmec.scenario.schema import SwarmScenario
from uavmec.scenario.terrain import backhaul_terrain
from uavmec.worlds.access import AccessWorld
from uavmec.worlds.base import checked_actions
from uavmec.worlds.demand import Demand
from uavmec.worlds.edge_slot import EdgeState, complete
from uavmec.worlds.figures import TERMS, as_columns


class FlightState(NamedTuple):
    """Every array leads with the episode and the UAV."""

    sorties: Records
    last_actions: Ints
    fields: Floats
    forwarded_mb: Floats  # by terminal
    terms: Records


class SwarmWorld(AccessWorld):
    scenario: SwarmScenario

    def __init__(self, scenario: SwarmScenario, demand: Demand | None = None) -> None:
        super().__init__(scenario, demand)
        self.airspace = derived.airspace(scenario)
        self._airframe = derived.airframe(scenario)
        self._backhaul = derived.backhaul(scenario)
        self._terrain = backhaul_terrain(scenario)
        self._stations_m = derived.stations_m(scenario)
        self._gbs_capacity_mb = derived.capacity_mb(scenario, scenario.gbs.cpu_ghz)
        self.server_count += len(self._stations_m)

    def reset(self, seed: int, episodes: Sequence[int]) -> None:
        scenario = self.scenario
        shape = len(episodes), scenario.uavs.count
        sorties = sortie.new_sorties(self._airframe, derived.radios_m(scenario)[1:])
        self.flight = FlightState(
            sorties=np.tile(sorties, (len(episodes), 1)),
            last_actions=np.full((*shape, 3), NO_ACTION),
            fields=np.zeros((*shape, len(derived.uav_fields(scenario)))),
            forwarded_mb=np.zeros((*shape, scenario.terminals.count)),
            terms=np.zeros(shape, TERMS),
        )
        self._uav_term_columns = as_columns(self.flight.terms)
        super().reset(seed, episodes)

    def step(self, scores: Floats | None, uav_actions: Ints | None = None) -> None:
        self._uav_term_columns.fill(0.0)
        if self.uav_fields is not None:
            shape, sizes = self.flight.last_actions.shape, layout.head_sizes(self.airspace)
            self.flight.last_actions[:] = checked_actions(uav_actions, shape, sizes)
            links = self._backhaul, self._stations_m
            _start_moves(self.airspace, *links, self.state, self.flight, self.slot)
        super().step(scores)

    def arrays(self) -> list[NDArray[Any]]:
        return [*super().arrays(), *self.flight]

    def resume(self, slot: int, contents: Sequence[NDArray[np.uint8]]) -> None:
        super().resume(slot, contents)
        self.uav_fields = None if slot % self.airspace.move_slots else self.flight.fields

    def slot_terms(self) -> Floats:
        terms: Floats = super().slot_terms() + np.einsum("euc->ec", self._uav_term_columns)
        return terms

    def forwarded(self) -> tuple[Ints, Floats]:
        first_station = 1 + self.scenario.uavs.count
        return first_station + self.flight.sorties["station"], self.flight.forwarded_mb

    def observe_uavs(self) -> Floats:
        """What the UAVs know now, whether or not it is their turn."""
        gcycles_per_mb = self.scenario.cycles_per_bit / 1e3
        _observe_uavs(self.airspace, self._stations_m, gcycles_per_mb, self.state, self.flight)
        return self.flight.fields

    def _observe(self) -> None:
        super()._observe()
        self.uav_fields = None if self.slot % self.airspace.move_slots else self.observe_uavs()

    def _after_serving(self) -> None:
        links = self._backhaul, self._terrain, self._stations_m
        slot_s = self.scenario.slot_s
        _forward(*links, self._gbs_capacity_mb, slot_s, self.state, self.flight, self.slot)

    def _after_closing(self) -> None:
        _fly(self.airspace, self._airframe, self.state, self.flight)


@compiled
def _observe_uavs(
    airspace: Airspace,
    stations_m: Floats,
    gcycles_per_mb: float,
    state: EdgeState,
    flight: FlightState,
) -> None:
    for episode in range(len(state.keys)):
        bids, heard = state.bids[episode], state.heard[episode]
        longest = np.array(longest_queue(bids[0], heard[0]))
        positions_m, actions = state.radios_m[episode, 1:], flight.last_actions[episode]
        grid, room = neighbour_grid(airspace, positions_m), np.empty(len(positions_m), np.int64)
        for uav in range(len(positions_m)):
            out, battery_j = flight.fields[episode, uav], flight.sorties[episode, uav].battery_j
            held_mb = queues.total(state.held_mb[episode, 1 + uav])
            task = held_mb, held_mb * gcycles_per_mb
            others = uav, near(grid, uav, room), positions_m, actions
            observe_uav(airspace, stations_m, *others, battery_j, task, out)
            observe_demand(bids[1], heard[1 + uav], longest, out)


@compiled
def _start_moves(
    airspace: Airspace,
    backhaul: Backhaul,
    stations_m: Floats,
    state: EdgeState,
    flight: FlightState,
    slot: int,
) -> None:
    intents = np.zeros(flight.sorties.shape[1], INTENT)
    for episode in range(len(state.keys)):
        sorties, actions = flight.sorties[episode], flight.last_actions[episode]
        positions_m = state.radios_m[episode, 1:]
        for uav in range(len(sorties)):
            sortie.plan_move(airspace, sorties[uav], positions_m[uav], actions[uav], intents[uav])
        offsets_m, shortened = resolve_moves(airspace, intents, state.keys[episode], slot)
        for uav in range(len(sorties)):
            own, at_m, by_m = sorties[uav], positions_m[uav], offsets_m[uav]
            sortie.start_move(airspace, backhaul, stations_m, own, at_m, by_m, actions[uav, 2])
            flight.terms[episode, uav].shortened_moves = shortened[uav]


@compiled
def _forward(
    backhaul: Backhaul,
    terrain: Terrain | None,
    stations_m: Floats,
    gbs_capacity_mb: float,
    slot_s: float,
    state: EdgeState,
    flight: FlightState,
    slot: int,
) -> None:
    uavs = flight.sorties.shape[1]
    gains = np.empty(len(stations_m))
    flight.forwarded_mb[:] = 0.0
    for episode in range(len(state.keys)):
        held_mb, terms = state.held_mb[episode], state.terms[episode]
        for server in range(2 + uavs, len(held_mb)):
            served_mb = state.served_mb[episode, server]
            queues.fill_pro_rata(held_mb[server], gbs_capacity_mb, served_mb)
            complete(served_mb, slot_s, held_mb[server], terms)
        for uav in range(uavs):
            station = flight.sorties[episode, uav].station
            if station == NO_STATION:
                continue
            draw = state.keys[episode], draws.BACKHAUL_GAIN, slot, uav
            measure_gains(
                backhaul.link, terrain, draw, state.radios_m[episode, 1 + uav], stations_m, gains
            )
            sent_mb, j_per_mb = forward(backhaul, station, gains, held_mb[1 + uav], slot_s)
            state.uav_energy_j[episode, uav] += j_per_mb * queues.total(sent_mb)
            for i in range(len(sent_mb)):
                flight.forwarded_mb[episode, uav, i] = sent_mb[i]
                held_mb[1 + uav, i] -= sent_mb[i]
                terms[i].energy_j += j_per_mb * sent_mb[i]
                if station == CLOUD_STATION:
                    terms[i].completed_mb += sent_mb[i]
                else:
                    held_mb[1 + uavs + station, i] += sent_mb[i]


@compiled
def _fly(airspace: Airspace, airframe: Airframe, state: EdgeState, flight: FlightState) -> None:
    for episode, uav in np.ndindex(flight.sorties.shape[0], flight.sorties.shape[1]):
        own, position_m = flight.sorties[episode, uav], state.radios_m[episode, 1 + uav]
        held_mb = queues.total(state.held_mb[episode, 1 + uav])
        payload_j = float(state.uav_energy_j[episode, uav])
        flight.terms[episode, uav].propulsion_j = sortie.fly_slot(
            airspace, airframe, own, position_m, payload_j, held_mb
        )
        state.admitting[episode, uav] = own.mode == sortie.SERVING
