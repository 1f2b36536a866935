"""Where made-up terminals are: spread evenly, or scattered round drifting hotspots."""

import math

from uavmec.arrays import Floats
from uavmec.physics import draws
from uavmec.physics.compiled import compiled


@compiled
def uniform_place_m(side_m: float, episode: int, terminal: int) -> tuple[float, float]:
    key = draws.entity_key(episode, draws.PLACE, 0, terminal)
    return side_m * draws.uniform(key, 0), side_m * draws.uniform(key, 1)


@compiled
def scatter_m(spread_m: float, episode: int, terminal: int) -> tuple[float, float]:
    """A terminal's fixed offset from its hotspot."""
    key = draws.entity_key(episode, draws.PLACE, 0, terminal)
    return spread_m * draws.normal(key, 0), spread_m * draws.normal(key, 1)


@compiled
def hotspot_m(
    side_m: float, roaming: float, travelled_m: float, episode: int, hotspot: int, leg: Floats
) -> tuple[float, float]:
    """A place on a path between random points of the central `roaming` part of the square.

    `leg` remembers the current leg's number and the distance at which it began, so that a long run
    need not walk the path from its start.
    """
    key = draws.entity_key(episode, draws.HOTSPOT, 0, hotspot)
    while True:
        from_east, from_north = _waypoint_m(side_m, roaming, key, int(leg[0]))
        to_east, to_north = _waypoint_m(side_m, roaming, key, int(leg[0]) + 1)
        length_m = math.hypot(to_east - from_east, to_north - from_north)
        part = (travelled_m - leg[1]) / length_m
        if part <= 1.0:
            east_m = from_east + part * (to_east - from_east)
            return east_m, from_north + part * (to_north - from_north)
        leg[0] += 1.0
        leg[1] += length_m


@compiled
def _waypoint_m(side_m: float, roaming: float, key: int, index: int) -> tuple[float, float]:
    east = 0.5 + roaming * (draws.uniform(key, 2 * index) - 0.5)
    return side_m * east, side_m * (0.5 + roaming * (draws.uniform(key, 2 * index + 1) - 0.5))
