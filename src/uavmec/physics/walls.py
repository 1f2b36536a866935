"""The edges of the fence and of no-fly zones: keeping clear of them, and finding a way round."""

import math

from uavmec.physics.compiled import compiled
from uavmec.physics.constants import Airspace

Point = tuple[float, float]
_LEAST_GAP_M = 1e-3  # without a margin a path may still not touch a wall
_SLACK_M = 1e-9


@compiled
def keeps_clear(airspace: Airspace, start_m: Point, end_m: Point) -> bool:
    """Whether a straight path stays a margin from every wall. One that starts nearer may leave."""
    walls_m = airspace.walls_m
    for wall in range(len(walls_m)):
        first_m, last_m = (walls_m[wall, 0], walls_m[wall, 1]), (walls_m[wall, 2], walls_m[wall, 3])
        start_gap_m = _gap_m(start_m, first_m, last_m)
        gap_m = min(
            _gap_m(end_m, first_m, last_m),
            _gap_m(first_m, start_m, end_m),
            _gap_m(last_m, start_m, end_m),
        )
        if gap_m < min(max(airspace.margin_m, _LEAST_GAP_M), start_gap_m) - _SLACK_M:
            return False
        if _parts(first_m, last_m, start_m, end_m) and _parts(start_m, end_m, first_m, last_m):
            return False
    return True


@compiled
def is_free(airspace: Airspace, place_m: Point) -> bool:
    """Whether a place in the square is inside the fence, and outside every zone."""
    walls_m, inside = airspace.walls_m, False
    for wall in range(len(walls_m)):
        first_m, last_m = (walls_m[wall, 0], walls_m[wall, 1]), (walls_m[wall, 2], walls_m[wall, 3])
        if _gap_m(place_m, first_m, last_m) < max(airspace.margin_m, _LEAST_GAP_M):
            return False
        if (first_m[1] > place_m[1]) != (last_m[1] > place_m[1]):
            inside ^= (_turn(first_m, last_m, place_m) > 0.0) == (last_m[1] > first_m[1])
    return inside or len(walls_m) == 0


@compiled
def way_to(airspace: Airspace, start_m: Point, goal_m: Point) -> tuple[float, float, float]:
    """The shortest clear way: the east and north of its first turn, and its whole length.

    Where none is found, it is the straight one, and `keeps_clear` still has the last word.
    """
    turn_m, length_m = goal_m, math.inf
    corners_m = airspace.corners_m
    if len(corners_m) and not keeps_clear(airspace, start_m, goal_m):
        onward_m = corners_m[:, 0] + math.inf
        for last in range(len(corners_m)):
            last_m = corners_m[last, 0], corners_m[last, 1]
            if keeps_clear(airspace, goal_m, last_m):
                for first in range(len(corners_m)):
                    via_m = corners_m[first, 2 + last] + _range_m(last_m, goal_m)
                    onward_m[first] = min(onward_m[first], via_m)
        for first in range(len(corners_m)):
            first_m = corners_m[first, 0], corners_m[first, 1]
            range_m = _range_m(start_m, first_m)
            shorter = range_m > _LEAST_GAP_M and range_m + onward_m[first] < length_m
            if shorter and keeps_clear(airspace, start_m, first_m):
                turn_m, length_m = first_m, range_m + onward_m[first]
    return turn_m[0], turn_m[1], length_m if length_m < math.inf else _range_m(start_m, goal_m)


@compiled
def _range_m(start_m: Point, end_m: Point) -> float:
    return math.hypot(end_m[0] - start_m[0], end_m[1] - start_m[1])


@compiled
def _turn(first_m: Point, last_m: Point, place_m: Point) -> float:
    """Positive for a place on the left of the line."""
    east_m, north_m = last_m[0] - first_m[0], last_m[1] - first_m[1]
    return east_m * (place_m[1] - first_m[1]) - north_m * (place_m[0] - first_m[0])


@compiled
def _parts(first_m: Point, last_m: Point, one_m: Point, other_m: Point) -> bool:
    return _turn(first_m, last_m, one_m) * _turn(first_m, last_m, other_m) < 0.0


@compiled
def _gap_m(place_m: Point, first_m: Point, last_m: Point) -> float:
    """From a place to a segment."""
    east_m, north_m = last_m[0] - first_m[0], last_m[1] - first_m[1]
    along = (place_m[0] - first_m[0]) * east_m + (place_m[1] - first_m[1]) * north_m
    part = min(max(along / max(east_m**2 + north_m**2, 1e-18), 0.0), 1.0)
    return _range_m(place_m, (first_m[0] + part * east_m, first_m[1] + part * north_m))
