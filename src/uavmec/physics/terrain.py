"""What a real site does to a link, beyond path loss. As elsewhere, no draw has state."""

import math

import numpy as np

from uavmec.arrays import Floats, Ints
from uavmec.physics import draws
from uavmec.physics.compiled import compiled
from uavmec.physics.constants import Terrain

_WAVES_IN_A_FIELD = 32
_NEAREST_ROWS = 16  # of a log, among which a link's loss is drawn


def _waves(count: int) -> Floats:
    """Evenly spread over the spectrum of exp(-distance at one end - at the other - time)."""
    even = np.outer(np.arange(count) + 0.5, np.sqrt([2.0, 3.0, 5.0, 7.0, 11.0])) % 1.0
    radii, angles = np.sqrt((1.0 - even[:, :2]) ** -2.0 - 1.0), 2.0 * np.pi * even[:, 2:4]
    rates = np.tan(np.pi * (even[:, 4] - 0.5))
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles), rates])


_WAVES = _waves(4096)


@compiled
def smooth_normal(terrain: Terrain, key: int, slot: int, node_m: Floats, peer_m: Floats) -> float:
    """A standard normal field over both ends' places and the time, as a sum of random waves."""
    field = 0.0
    for index in range(_WAVES_IN_A_FIELD):
        place = draws.uniform(key, index) * len(_WAVES)
        row = int(place)
        turned = _WAVES[row, 0] * node_m[0] + _WAVES[row, 2] * node_m[1]
        turned += _WAVES[row, 1] * peer_m[0] + _WAVES[row, 3] * peer_m[1]
        aged = _WAVES[row, 4] * slot * terrain.fade_per_slot
        field += draws.cos_of_turns(
            (turned * terrain.fade_per_m + aged) * (1.0 / math.tau) + place - row
        )
    return field * math.sqrt(2.0 / _WAVES_IN_A_FIELD)


@compiled
def sight_chance(terrain: Terrain, node_m: Floats, peer_m: Floats) -> float:
    """Of a line of sight, by the elevation."""
    ground_m = math.hypot(peer_m[0] - node_m[0], peer_m[1] - node_m[1])
    elevation_deg = math.degrees(math.atan2(abs(peer_m[2] - node_m[2]), ground_m))
    rise = terrain.sight_b * (elevation_deg - terrain.sight_a)
    return 1.0 / (1.0 + terrain.sight_a * math.exp(-rise))


@compiled
def is_blocked(terrain: Terrain, link_key: int, slot: int, node_m: Floats, peer_m: Floats) -> bool:
    """By a building, or for a spell. Each link's spells begin at times of its own."""
    spell = int(slot / terrain.spell_slots + draws.uniform(link_key, 0))
    if draws.uniform(link_key, 1 + spell) < terrain.blocked_fraction:
        return True
    for building in terrain.buildings_m:  # noqa: SIM110 (numba has no generators in any)
        if _crosses(building, node_m, peer_m):
            return True
    return False


@compiled
def _crosses(building_m: Floats, start_m: Floats, end_m: Floats) -> bool:
    enters, leaves = 0.0, 1.0
    for axis in range(3):
        low_m = building_m[axis] if axis < 2 else -math.inf
        high_m, span_m = building_m[2 + axis], end_m[axis] - start_m[axis]
        if span_m != 0.0:
            at_low, at_high = (low_m - start_m[axis]) / span_m, (high_m - start_m[axis]) / span_m
            enters, leaves = max(enters, min(at_low, at_high)), min(leaves, max(at_low, at_high))
        elif not low_m < start_m[axis] < high_m:
            return False
    return enters < leaves


@compiled
def logged_in_time_db(terrain: Terrain, link: int, slot: int) -> float:
    """The loss in force as the slot begins, or NaN for a link that the log lacks."""
    first = _at_most(terrain.logged_links, link - 1)
    end = _at_most(terrain.logged_links, link)
    if first == end:
        return math.nan
    passed = _at_most(terrain.logged_at[first:end], slot % terrain.logged_slots)
    loss_db: float = terrain.logged_db[first + passed - (passed > 0)]
    return loss_db


@compiled
def logged_at_range_db(terrain: Terrain, exponent: float, range_m: float, lot: float) -> float:
    """One of the rows nearest in distance, carried to this distance by the exponent."""
    ranges_m = terrain.logged_at
    first = end = _at_most(ranges_m, range_m)
    for _ in range(min(_NEAREST_ROWS, len(ranges_m))):
        if end == len(ranges_m) or (first and ranges_m[first - 1] * ranges_m[end] > range_m**2):
            first -= 1
        else:
            end += 1
    # Many rows may share a distance, and each must have its chance.
    first, end = (
        int(np.searchsorted(ranges_m, ranges_m[first])),
        _at_most(ranges_m, ranges_m[end - 1]),
    )
    row = first + int(lot * (end - first))
    further = max(range_m, 1.0) / ranges_m[row]
    loss_db: float = terrain.logged_db[row] + 10.0 * exponent * math.log10(further)
    return loss_db


@compiled
def _at_most(rising: Floats | Ints, limit: float) -> int:
    return int(np.searchsorted(rising, limit, side="right"))
