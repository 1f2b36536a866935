"""Delay, energy and cost of one `fleet` task."""

import math

from uavmec.arrays import Floats, Ints, Record
from uavmec.physics import draws, layout
from uavmec.physics.backhaul import CLOUD_STATION, NO_STATION, backhaul_mbps, mean_gain, station_for
from uavmec.physics.compiled import compiled
from uavmec.physics.constants import Airspace, Backhaul, Fleet
from uavmec.physics.moves import intended_move


@compiled
def draw_task(fleet: Fleet, episode: int, slot: int, uav: int) -> tuple[float, float]:
    """Its size in Mb and its work in gigacycles."""
    key = draws.entity_key(episode, draws.TASK, slot, uav)
    return task_at(fleet, draws.uniform(key, 0), draws.uniform(key, 1))


@compiled
def task_at(fleet: Fleet, size: float, work: float) -> tuple[float, float]:
    """The task that lies these fractions along the ranges of size and of work."""
    return (
        fleet.min_task_mb + (fleet.max_task_mb - fleet.min_task_mb) * size,
        fleet.min_task_gcycles + (fleet.max_task_gcycles - fleet.min_task_gcycles) * work,
    )


@compiled
def plan_affordable_move(
    fleet: Fleet,
    airspace: Airspace,
    position_m: Floats,
    battery_j: float,
    action: Ints,
    intent: Record,
) -> bool:
    """Write the intent, and say whether the battery shortened it (C5)."""
    intent.east_m, intent.north_m = position_m[0], position_m[1]
    intent.heading_rad, wanted_m = intended_move(airspace, action)
    step_m = airspace.max_move_m / (airspace.distances - 1)
    limit_m = airspace.slot_s * math.sqrt(2.0 * battery_j / fleet.mass_kg)
    shortened = wanted_m > limit_m
    intent.distance_m = step_m * math.floor(limit_m / step_m) if shortened else wanted_m
    return shortened


@compiled
def fly(
    fleet: Fleet, airspace: Airspace, position_m: Floats, offset_m: Floats, battery_j: float
) -> tuple[float, float, float]:
    """Move. Returns the move's seconds and joules, and the battery that is left."""
    position_m[0] += offset_m[0]
    position_m[1] += offset_m[1]
    flight_s, energy_j = flight_cost(fleet, airspace, math.hypot(offset_m[0], offset_m[1]))
    return flight_s, energy_j, max(battery_j - energy_j, 0.0)


@compiled
def flight_cost(fleet: Fleet, airspace: Airspace, distance_m: float) -> tuple[float, float]:
    """A move's seconds and joules (G6, G7)."""
    speed_mps = distance_m / airspace.slot_s
    return airspace.slot_s if speed_mps > 0.0 else 0.0, 0.5 * fleet.mass_kg * speed_mps**2


@compiled
def affordable_station(fleet: Fleet, station: int, gcycles: float, battery_j: float) -> int:
    """On board is masked too when the battery cannot pay for it."""
    if station == NO_STATION and fleet.uav_j_per_gcycle * gcycles > battery_j:
        return CLOUD_STATION
    return station


@compiled
def granted_shares(
    fleet: Fleet, station: int, users: int, uav_count: int, gbs_count: int
) -> tuple[float, float]:
    """A user's band and CPU at a station, in multiples of a UAV's own part."""
    if station == CLOUD_STATION or not fleet.shared:
        return 1.0, 1.0
    return uav_count / users, uav_count / gbs_count / users


@compiled
def processing_cost(
    fleet: Fleet,
    backhaul: Backhaul,
    task: tuple[float, float],
    station: int,
    gain: float,
    shares: tuple[float, float],
) -> tuple[float, float]:
    """Seconds and joules of computing a task on board, or of sending it and waiting (G6, G7)."""
    task_mb, gcycles = task
    if station == NO_STATION:
        return gcycles / fleet.uav_ghz, fleet.uav_j_per_gcycle * gcycles
    sending_s = task_mb / backhaul_mbps(backhaul, station, gain, shares[0])
    ghz = fleet.cloud_ghz if station == CLOUD_STATION else fleet.gbs_ghz * shares[1]
    return sending_s + gcycles / ghz, backhaul.power_w * sending_s


@compiled
def task_outcome(
    fleet: Fleet, flight: tuple[float, float], processing: tuple[float, float], battery_j: float
) -> tuple[bool, float, float, bool]:
    """Whether the task is done, the step's seconds and joules, and whether it missed the deadline.

    `battery_j` is what the flight left. A task that it cannot pay for is dropped, and counts as
    having taken until its deadline.
    """
    if not processing[1] <= battery_j:
        return False, fleet.deadline_s, flight[1], True
    delay_s = flight[0] + processing[0]
    return True, delay_s, flight[1] + processing[1], delay_s > fleet.deadline_s


@compiled
def task_cost(fleet: Fleet, delay_s: float, energy_j: float, missed: bool) -> float:
    """G8, with the penalty for C4."""
    return fleet.cost_per_s * delay_s + fleet.cost_per_j * energy_j + fleet.miss_cost * missed


@compiled
def cheapest_destination(
    fleet: Fleet,
    airspace: Airspace,
    backhaul: Backhaul,
    stations_m: Floats,
    place_m: tuple[float, float],
    task: tuple[float, float],
    flight: tuple[float, float],
    battery_j: float,
) -> tuple[int, float]:
    """After a flight to a place, with the step's cost. It foresees no fading or contention."""
    best, lowest = layout.ON_BOARD, math.inf
    for destination in (layout.ON_BOARD, layout.CLOUD, layout.GBS_ELSE_ON_BOARD):
        station = station_for(backhaul, stations_m, destination, place_m[0], place_m[1])
        gain = mean_gain(backhaul, stations_m[station], place_m[0], place_m[1], airspace.height_m)
        work = processing_cost(fleet, backhaul, task, station, gain, (1.0, 1.0))
        _, delay_s, energy_j, missed = task_outcome(fleet, flight, work, battery_j)
        cost = task_cost(fleet, delay_s, energy_j, missed)
        if cost < lowest:
            best, lowest = destination, cost
    return best, lowest
