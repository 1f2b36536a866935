"""Who may be near whom, without comparing all pairs."""

import math
from typing import NamedTuple

import numpy as np

from uavmec.arrays import Floats, Ints
from uavmec.physics.compiled import compiled

_FEW = 32  # so few are quicker in one cell


class Grid(NamedTuple):
    across: int  # cells, each at least the reach wide
    cells: Ints  # of each place, row by row
    starts: Ints  # of each cell in `members`
    members: Ints


@compiled
def make_grid(east_m: Floats, north_m: Floats, side_m: float, reach_m: float) -> Grid:
    """Places outside the square count as at its edge, and unknown ones as at its corner."""
    count = len(east_m)
    across, cells = cells_across(count, side_m, reach_m), np.zeros(count, np.int64)
    for index in range(count if across > 1 else 0):
        row, column = cell_of(east_m[index], north_m[index], side_m, across)
        cells[index] = row * across + column
    starts, members = by_bucket(cells, across * across)
    return Grid(across, cells, starts, members)


@compiled
def cells_across(count: int, side_m: float, reach_m: float) -> int:
    most = 1.0 if count <= _FEW else math.sqrt(4.0 * count)
    return int(min(most, max(side_m / (reach_m + 1e-6), 1.0)))


@compiled
def cell_of(east_m: float, north_m: float, side_m: float, across: int) -> tuple[int, int]:
    return _line(north_m / side_m, across), _line(east_m / side_m, across)


@compiled
def near(grid: Grid, index: int, out: Ints) -> Ints:
    """A part of `out` with all that are within the reach of one, itself included, and some more."""
    across, found = grid.across, 0
    row, column = divmod(grid.cells[index], across)
    for line in range(max(row - 1, 0), min(row + 2, across)):
        first, end = line * across + max(column - 1, 0), line * across + min(column + 2, across)
        for place in range(grid.starts[first], grid.starts[end]):
            out[found] = grid.members[place]
            found += 1
    return out[:found]


@compiled
def by_bucket(buckets: Ints, count: int) -> tuple[Ints, Ints]:
    """A stable counting sort: where each bucket starts, and the indices in that order."""
    starts, members = np.zeros(count + 2, np.int64), np.empty(len(buckets), np.int64)
    for bucket in buckets:
        starts[bucket + 2] += 1
    for bucket in range(count):
        starts[bucket + 2] += starts[bucket + 1]
    for index in range(len(buckets)):
        members[starts[buckets[index] + 1]] = index
        starts[buckets[index] + 1] += 1
    return starts, members


@compiled
def _line(fraction: float, across: int) -> int:
    return int(min(fraction * across, across - 1.0)) if fraction > 0.0 else 0
