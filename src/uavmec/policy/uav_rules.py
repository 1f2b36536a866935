"""Rule-based flight and destinations for UAVs."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from uavmec.arrays import Floats, Ints
from uavmec.physics import layout, tasks
from uavmec.physics.backhaul import faster_destination
from uavmec.physics.compiled import compiled
from uavmec.physics.constants import Airspace, Backhaul, Fleet
from uavmec.physics.moves import comes_too_close, intended_move
from uavmec.scenario import derived
from uavmec.scenario.schema import FleetScenario, FlyingScenario, SwarmScenario

Rule = Callable[[Floats], Ints]
FORWARD_ABOVE_MB = 30.0
_SWA_HORIZON = 0.5  # of an episode


def _surroundings(scenario: FlyingScenario) -> tuple[Airspace, Backhaul, Floats]:
    return derived.airspace(scenario), derived.backhaul(scenario), derived.stations_m(scenario)


def fupc(scenario: FleetScenario) -> Rule:
    """Never moves, and gives each task its cheapest destination."""
    return partial(_adjust_and_place, derived.fleet(scenario), *_surroundings(scenario), 0.0)


def swa(scenario: FleetScenario) -> Rule:
    """As `fupc`, with the one move that pays best over the tasks to come, if any does."""
    horizon = _SWA_HORIZON * scenario.episode_slots
    return partial(_adjust_and_place, derived.fleet(scenario), *_surroundings(scenario), horizon)


def parked(scenario: SwarmScenario) -> Rule:
    return partial(_serve_demand, *_surroundings(scenario), False)


def follow(scenario: SwarmScenario) -> Rule:
    """Flies to the centre of its bids, or to the longest queue when it hears none."""
    return partial(_serve_demand, *_surroundings(scenario), True)


@compiled
def _adjust_and_place(
    fleet: Fleet,
    airspace: Airspace,
    backhaul: Backhaul,
    stations_m: Floats,
    horizon: float,
    fields: Floats,
) -> Ints:
    """A place is worth the cost of `horizon` mean tasks there."""
    actions, move = np.zeros((len(fields), 3), np.int64), np.zeros(2, np.int64)
    usual, still = tasks.task_at(fleet, 0.5, 0.5), (0.0, 0.0)
    for uav, own in enumerate(fields):
        task, lowest = (own[layout.TASK_MB], own[layout.TASK_GCYCLES]), math.inf
        neighbour_m = own[layout.NEIGHBOUR_EAST], own[layout.NEIGHBOUR_NORTH]
        for index in range(airspace.headings * airspace.distances if horizon else 1):
            move[0], move[1] = divmod(index, airspace.distances)
            heading_rad, length_m = intended_move(airspace, move)
            east_m, north_m = length_m * math.cos(heading_rad), length_m * math.sin(heading_rad)
            place_m = own[layout.EAST] + east_m, own[layout.NORTH] + north_m
            inside = min(place_m) >= 0.0 and max(place_m) <= airspace.side_m
            blocked = comes_too_close(neighbour_m, (-east_m, -north_m), airspace.separation_m)
            if index and (blocked or not inside or not length_m):
                continue
            flight = tasks.flight_cost(fleet, airspace, length_m)
            battery_j = own[layout.BATTERY] - flight[1]
            destination, cost = tasks.cheapest_destination(
                fleet, airspace, backhaul, stations_m, place_m, task, flight, battery_j
            )
            if horizon:
                later = tasks.cheapest_destination(
                    fleet, airspace, backhaul, stations_m, place_m, usual, still, math.inf
                )
                cost += horizon * later[1]
            if cost < lowest:
                lowest, actions[uav, :2], actions[uav, 2] = cost, move, destination
    return actions


@compiled
def _serve_demand(
    airspace: Airspace, backhaul: Backhaul, stations_m: Floats, flies: bool, fields: Floats
) -> Ints:
    actions = np.zeros((len(fields), 3), np.int64)
    for uav in range(len(fields)):
        own, action = fields[uav], actions[uav]
        if flies:
            goal = layout.DEMAND_EAST if own[layout.BIDS_HEARD] > 0.0 else layout.LONGEST_EAST
            turns = math.atan2(own[goal + 1], own[goal]) / (2.0 * math.pi)
            reach = min(math.hypot(own[goal], own[goal + 1]) / airspace.max_move_m, 1.0)
            action[0] = round(turns * airspace.headings) % airspace.headings
            action[1] = round(reach * (airspace.distances - 1))
        if own[layout.TASK_MB] > FORWARD_ABOVE_MB:
            heading_rad, distance_m = intended_move(airspace, action)
            east_m = own[layout.EAST] + distance_m * math.cos(heading_rad)
            north_m = own[layout.NORTH] + distance_m * math.sin(heading_rad)
            action[2] = faster_destination(backhaul, stations_m, east_m, north_m, airspace.height_m)
    return actions
