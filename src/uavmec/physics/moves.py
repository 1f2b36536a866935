"""Moves, and the safety rules that shorten them (G1, G2, C6). No policy gets past these."""

import math

import numpy as np

from uavmec.arrays import Flags, Floats, Ints, Record, Records
from uavmec.physics import draws
from uavmec.physics.compiled import compiled
from uavmec.physics.constants import Airspace
from uavmec.physics.grid import by_bucket, cell_of, cells_across, make_grid, near
from uavmec.physics.walls import is_free, keeps_clear

INTENT_FIELDS = [
    ("east_m", np.float64),
    ("north_m", np.float64),
    ("heading_rad", np.float64),
    ("distance_m", np.float64),
    ("may_detour", np.bool_),
    ("berth_m", np.float64),  # more room, for one that may not be where it says
]
INTENT = np.dtype(INTENT_FIELDS, align=True)
_DETOURS_RAD = tuple(math.radians(turn) for turn in (0, -30, 30, -60, 60, -90, 90, -120, 120))
_SLACK_M = 1e-9
_START_TRIES = 10_000


@compiled
def intended_move(airspace: Airspace, action: Ints) -> tuple[float, float]:
    """An action's heading in radians from east, and its distance in metres."""
    heading_rad = 2.0 * math.pi * action[0] / airspace.headings
    return heading_rad, airspace.max_move_m * action[1] / (airspace.distances - 1)


@compiled
def resolve_moves(
    airspace: Airspace, intents: Records, episode: int, slot: int
) -> tuple[Floats, Floats]:
    """Each UAV's offset, and 1.0 where it differs from the intent.

    UAVs take turns in keyed random order. Each keeps clear, all along its path, of the moves
    settled before it and of the places of those after it, so staying put is always allowed.

    With a margin, as real vehicles have, it also keeps clear of all that those before it might do
    instead. They may have missed an intent, and so have settled on something else.
    """
    count = len(intents)
    offsets_m, shortened = np.zeros((count, 2)), np.zeros(count)
    east_m, north_m, widest_m, longest_m = np.empty(count), np.empty(count), 0.0, 0.0
    for uav, intent in enumerate(intents):
        east_m[uav], north_m[uav] = intent.east_m, intent.north_m
        widest_m = max(widest_m, _room_m(airspace, intent))
        longest_m = max(longest_m, intent.distance_m)
    grid = make_grid(east_m, north_m, airspace.side_m, widest_m + 2.0 * longest_m)
    doubted, room = np.zeros(count, np.bool_), np.empty(count, np.int64)
    for uav in move_order(count, episode, slot):
        if intents[uav].distance_m > 0.0:
            others = near(grid, uav, room)
            shortened[uav] = not _settle(airspace, intents, uav, others, doubted, offsets_m)
        doubted[uav] = airspace.margin_m > 0.0
    return offsets_m, shortened


@compiled
def move_order(count: int, episode: int, slot: int) -> Ints:
    """The lots are even, so buckets all but sort them. argsort takes seconds longer to compile."""
    lots, buckets = np.empty(count), np.empty(count, np.int64)
    for uav in range(count):
        lots[uav] = draws.uniform(draws.entity_key(episode, draws.MOVE_ORDER, slot, uav), 0)
        buckets[uav] = min(int(lots[uav] * count), count - 1)
    order = by_bucket(buckets, count)[1]
    for turn in range(1, count):
        while turn and lots[order[turn - 1]] > lots[order[turn]]:
            order[turn - 1], order[turn] = order[turn], order[turn - 1]
            turn -= 1
    return order


@compiled
def _settle(
    airspace: Airspace, intents: Records, uav: int, others: Ints, doubted: Flags, offsets_m: Floats
) -> bool:
    """Write the longest allowed move, and say whether it is the intended one."""
    for choice in range(_choices(airspace, intents[uav])):
        east_m, north_m = _choice_m(airspace, intents[uav], choice)
        if allowed(airspace, intents, uav, east_m, north_m, others, offsets_m) and (
            airspace.margin_m == 0.0
            or _clear_of_any_choice(
                airspace, intents, uav, east_m, north_m, others[doubted[others]]
            )
        ):
            offsets_m[uav, 0], offsets_m[uav, 1] = east_m, north_m
            return choice == 0
    return False


@compiled
def _choices(airspace: Airspace, intent: Record) -> int:
    """How many moves an intent may become, apart from staying."""
    step_m = airspace.max_move_m / (airspace.distances - 1)
    cuts = math.ceil(min((intent.distance_m - _SLACK_M) / step_m, airspace.distances))
    return max(cuts, 0) * (len(_DETOURS_RAD) if intent.may_detour else 1)


@compiled
def _choice_m(airspace: Airspace, intent: Record, choice: int) -> tuple[float, float]:
    """The best come first: the least cut, and then the least detour."""
    cut, detour = divmod(choice, len(_DETOURS_RAD) if intent.may_detour else 1)
    distance_m = intent.distance_m - cut * (airspace.max_move_m / (airspace.distances - 1))
    heading_rad = intent.heading_rad + _DETOURS_RAD[detour]
    return distance_m * math.cos(heading_rad), distance_m * math.sin(heading_rad)


@compiled
def _clear_of_any_choice(
    airspace: Airspace, intents: Records, uav: int, east_m: float, north_m: float, others: Ints
) -> bool:
    own = intents[uav]
    for other in others:
        intent = intents[other]
        gap_m = intent.east_m - own.east_m, intent.north_m - own.north_m
        room_m = _room_m(airspace, intent)
        range_m = math.hypot(gap_m[0], gap_m[1])
        if range_m > room_m + own.distance_m + intent.distance_m:
            continue
        could_be_anywhere = intent.berth_m >= unknown_berth_m(airspace) and range_m < room_m
        if could_be_anywhere or comes_too_close(gap_m, (-east_m, -north_m), room_m):
            return False
        for choice in range(_choices(airspace, intent)):
            its_east_m, its_north_m = _choice_m(airspace, intent, choice)
            if comes_too_close(gap_m, (its_east_m - east_m, its_north_m - north_m), room_m):
                return False
    return True


@compiled
def unknown_berth_m(airspace: Airspace) -> float:
    """For a vehicle that is silent, or that is not flown by the agreed moves."""
    return 2.0 * airspace.max_move_m if airspace.margin_m > 0.0 else 0.0


@compiled
def _room_m(airspace: Airspace, other: Record) -> float:
    return float(airspace.separation_m + 2.0 * airspace.margin_m + other.berth_m)


@compiled
def allowed(
    airspace: Airspace,
    intents: Records,
    uav: int,
    east_m: float,
    north_m: float,
    others: Ints,
    offsets_m: Floats,
) -> bool:
    """`others` has all that could come too close, and may have this UAV too."""
    own = intents[uav]
    for end_m in (own.east_m + east_m, own.north_m + north_m):
        if not -_SLACK_M <= end_m <= airspace.side_m + _SLACK_M:
            return False
    for other in others:
        gap_m = intents[other].east_m - own.east_m, intents[other].north_m - own.north_m
        drift_m = offsets_m[other, 0] - east_m, offsets_m[other, 1] - north_m
        if other != uav and comes_too_close(gap_m, drift_m, _room_m(airspace, intents[other])):
            return False
    return len(airspace.walls_m) == 0 or keeps_clear(
        airspace, (own.east_m, own.north_m), (own.east_m + east_m, own.north_m + north_m)
    )


@compiled
def comes_too_close(
    gap_m: tuple[float, float], drift_m: tuple[float, float], separation_m: float
) -> bool:
    """Whether a gap that changes evenly by `drift_m` shrinks below the separation."""
    closing = -(gap_m[0] * drift_m[0] + gap_m[1] * drift_m[1])
    if not closing > 0.0:  # also for a UAV whose place is unknown
        return False
    when = min(closing / (drift_m[0] ** 2 + drift_m[1] ** 2), 1.0)
    east_m, north_m = gap_m[0] + when * drift_m[0], gap_m[1] + when * drift_m[1]
    return east_m**2 + north_m**2 < separation_m**2


@compiled
def random_starts_m(airspace: Airspace, count: int, episode: int) -> Floats:
    """Uniform places that keep the safety rules. All are NaN if one finds none."""
    places_m, side_m = np.full((count, 3), airspace.height_m), airspace.side_m
    room_m = airspace.separation_m + 2.0 * airspace.margin_m
    across = cells_across(count, side_m, room_m)
    # Each cell's last UAV, with a rim of empty cells, and the one before each UAV in its cell.
    last, before = np.full((across + 2, across + 2), -1), np.empty(count, np.int64)
    for uav in range(count):
        key = draws.entity_key(episode, draws.UAV_START, 0, uav)
        for attempt in range(_START_TRIES):
            east_m = side_m * draws.uniform(key, 2 * attempt)
            north_m = side_m * draws.uniform(key, 2 * attempt + 1)
            row, column = cell_of(east_m, north_m, side_m, across)
            is_clear = True
            for other in last[row : row + 3, column : column + 3].flat:
                while other >= 0:
                    is_clear &= nearest(places_m[other : other + 1], east_m, north_m)[1] >= room_m
                    other = before[other]
            if is_clear and is_free(airspace, (east_m, north_m)):
                break
        else:
            return np.full((count, 3), math.nan)
        places_m[uav, 0], places_m[uav, 1] = east_m, north_m
        before[uav], last[row + 1, column + 1] = last[row + 1, column + 1], uav
    return places_m


@compiled
def nearest(places_m: Floats, east_m: float, north_m: float) -> tuple[int, float]:
    """The nearest of the places, and its horizontal range."""
    best, best_m2 = -1, math.inf
    for index in range(len(places_m)):
        range_m2 = (places_m[index, 0] - east_m) ** 2 + (places_m[index, 1] - north_m) ** 2
        if range_m2 < best_m2:
            best, best_m2 = index, range_m2
    return best, math.sqrt(best_m2)
