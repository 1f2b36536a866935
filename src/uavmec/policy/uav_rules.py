"""Rule-based flight and destinations for UAVs."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from uavmec.arrays import Floats, Ints
from uavmec.physics import layout, tasks
from uavmec.physics.backhaul import faster_destination, mean_gain, station_for
from uavmec.physics.compiled import compiled
from uavmec.physics.constants import Airspace, Backhaul, Fleet
from uavmec.physics.moves import intended_move
from uavmec.scenario import derived
from uavmec.scenario.schema import FleetScenario, FlyingScenario, SwarmScenario

Rule = Callable[[Floats], Ints]
FORWARD_ABOVE_MB = 30.0


def _surroundings(scenario: FlyingScenario) -> tuple[Airspace, Backhaul, Floats]:
    return derived.airspace(scenario), derived.backhaul(scenario), derived.stations_m(scenario)


def fupc(scenario: FleetScenario) -> Rule:
    """Never moves, and gives each task its cheapest destination."""
    return partial(_cheapest_destinations, derived.fleet(scenario), *_surroundings(scenario))


def parked(scenario: SwarmScenario) -> Rule:
    return partial(_serve_demand, *_surroundings(scenario), False)


def follow(scenario: SwarmScenario) -> Rule:
    """Flies to the centre of its bids, or to the longest queue when it hears none."""
    return partial(_serve_demand, *_surroundings(scenario), True)


@compiled
def _cheapest_destinations(
    fleet: Fleet, airspace: Airspace, backhaul: Backhaul, stations_m: Floats, fields: Floats
) -> Ints:
    actions = np.zeros((len(fields), 3), np.int64)
    for uav in range(len(fields)):
        east_m, north_m = fields[uav, layout.EAST], fields[uav, layout.NORTH]
        task = fields[uav, layout.TASK_MB], fields[uav, layout.TASK_GCYCLES]
        lowest = math.inf
        for destination in (layout.ON_BOARD, layout.CLOUD, layout.GBS_ELSE_ON_BOARD):
            station = station_for(backhaul, stations_m, destination, east_m, north_m)
            gain = mean_gain(backhaul, stations_m[station], east_m, north_m, airspace.height_m)
            work = tasks.processing_cost(fleet, backhaul, task, station, gain, (1.0, 1.0))
            _, delay_s, energy_j, missed = tasks.task_outcome(
                fleet, (0.0, 0.0), work, fields[uav, layout.BATTERY]
            )
            cost = tasks.task_cost(fleet, delay_s, energy_j, missed)
            if cost < lowest:
                lowest, actions[uav, 2] = cost, destination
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
