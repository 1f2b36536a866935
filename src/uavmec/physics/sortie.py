"""A `swarm` UAV's flight, battery and trips home."""

import math

import numpy as np

from uavmec.arrays import Floats, Ints, Record, Records
from uavmec.physics import layout
from uavmec.physics.backhaul import NO_STATION, faster_destination, station_for
from uavmec.physics.compiled import compiled
from uavmec.physics.constants import Airframe, Airspace, Backhaul
from uavmec.physics.moves import intended_move
from uavmec.physics.walls import way_to

SERVING, RETURNING, SWAPPING = range(3)
SORTIE = np.dtype(
    [
        ("mode", np.int64),
        ("swap_slots_left", np.int64),
        ("station", np.int64),
        ("battery_j", np.float64),
        ("home_east_m", np.float64),
        ("home_north_m", np.float64),
        ("step_east_m", np.float64),
        ("step_north_m", np.float64),
    ]
)


def new_sorties(airframe: Airframe, homes_m: Floats) -> Records:
    sorties = np.zeros(len(homes_m), SORTIE)
    sorties["station"], sorties["battery_j"] = NO_STATION, airframe.battery_j
    sorties["home_east_m"], sorties["home_north_m"] = homes_m[:, 0], homes_m[:, 1]
    return sorties


@compiled
def propulsion_w(airframe: Airframe, speed_mps: float) -> float:
    """Level flight of a rotary-wing UAV, after Zeng, Xu and Zhang (2019)."""
    ratio = 0.5 * (speed_mps / airframe.induced_speed_mps) ** 2
    return (
        airframe.blade_power_w * (1.0 + 3.0 * (speed_mps / airframe.tip_speed_mps) ** 2)
        + airframe.induced_power_w * math.sqrt(math.sqrt(1.0 + ratio * ratio) - ratio)
        + airframe.drag_w_per_mps3 * speed_mps**3
    )


@compiled
def plan_move(
    airspace: Airspace, sortie: Record, position_m: Floats, action: Ints, intent: Record
) -> None:
    """Write the intent: the actor's while serving, else the way home."""
    intent.east_m, intent.north_m = position_m[0], position_m[1]
    intent.heading_rad, intent.distance_m = intended_move(airspace, action)
    intent.may_detour = sortie.mode == RETURNING
    if sortie.mode != SERVING:
        east_m, north_m, _ = _way_home(airspace, sortie, position_m)
        east_m, north_m = east_m - position_m[0], north_m - position_m[1]
        intent.heading_rad = math.atan2(north_m, east_m)
        limit_m = 0.0 if _is_home(airspace, sortie, position_m) else airspace.max_move_m
        intent.distance_m = min(math.hypot(east_m, north_m), limit_m)


@compiled
def start_move(
    airspace: Airspace,
    backhaul: Backhaul,
    stations_m: Floats,
    sortie: Record,
    position_m: Floats,
    offset_m: Floats,
    destination: int,
) -> None:
    """Take up a settled move, and the station that the destination means where it ends."""
    sortie.step_east_m = offset_m[0] / airspace.move_slots
    sortie.step_north_m = offset_m[1] / airspace.move_slots
    east_m, north_m = position_m[0] + offset_m[0], position_m[1] + offset_m[1]
    if sortie.mode == RETURNING:
        destination = faster_destination(backhaul, stations_m, east_m, north_m, position_m[2])
    elif sortie.mode == SWAPPING:
        destination = layout.ON_BOARD
    sortie.station = station_for(backhaul, stations_m, destination, east_m, north_m)


@compiled
def fly_slot(
    airspace: Airspace,
    airframe: Airframe,
    sortie: Record,
    position_m: Floats,
    payload_j: float,
    held_mb: float,
) -> float:
    """Move, drain the battery (H32) and change mode. Returns the slot's propulsion energy."""
    if sortie.mode == SWAPPING:
        sortie.swap_slots_left -= 1
        if sortie.swap_slots_left <= 0:
            sortie.mode, sortie.battery_j = SERVING, airframe.battery_j
        return 0.0
    position_m[0] += sortie.step_east_m
    position_m[1] += sortie.step_north_m
    speed_mps = math.hypot(sortie.step_east_m, sortie.step_north_m) / airspace.slot_s
    propulsion_j = propulsion_w(airframe, speed_mps) * airspace.slot_s
    sortie.battery_j = max(sortie.battery_j - propulsion_j - payload_j, 0.0)
    if sortie.mode == SERVING:
        if sortie.battery_j <= _return_level_j(airspace, airframe, sortie, position_m):
            sortie.mode = RETURNING
    elif speed_mps == 0.0 and held_mb == 0.0 and _is_home(airspace, sortie, position_m):
        sortie.mode, sortie.swap_slots_left = SWAPPING, airframe.swap_slots
    return propulsion_j


@compiled
def _return_level_j(
    airspace: Airspace, airframe: Airframe, sortie: Record, position_m: Floats
) -> float:
    """The reserve, or more where the reserve would not cover the way home with a margin."""
    move_s = airspace.move_slots * airspace.slot_s
    moves = 3.0 + 1.1 * _way_home(airspace, sortie, position_m)[2] / airspace.max_move_m
    way_home_j = moves * move_s * propulsion_w(airframe, airspace.max_move_m / move_s)
    return max(airframe.reserve_j, way_home_j)


@compiled
def _is_home(airspace: Airspace, sortie: Record, position_m: Floats) -> bool:
    """Close enough to land, even when another UAV hovers over the spot."""
    step_m = airspace.max_move_m / (airspace.distances - 1)
    room_m = airspace.separation_m + 2.0 * airspace.margin_m
    return _way_home(airspace, sortie, position_m)[2] <= room_m + step_m


@compiled
def _way_home(airspace: Airspace, sortie: Record, position_m: Floats) -> tuple[float, float, float]:
    home_m = sortie.home_east_m, sortie.home_north_m
    return way_to(airspace, (position_m[0], position_m[1]), home_m)
