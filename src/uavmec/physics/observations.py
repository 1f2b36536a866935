"""What a UAV sees, in the columns of `layout.uav_fields`."""

import math

from uavmec.arrays import Flags, Floats, Ints, Records
from uavmec.physics import layout
from uavmec.physics.compiled import compiled
from uavmec.physics.constants import Airspace
from uavmec.physics.grid import Grid, make_grid
from uavmec.physics.moves import nearest

NO_ACTION = -1


@compiled
def observe_uav(
    airspace: Airspace,
    stations_m: Floats,
    uav: int,
    others: Ints,
    positions_m: Floats,
    last_actions: Ints,
    battery_j: float,
    task: tuple[float, float],
    out: Floats,
) -> None:
    """Write everything but the demand.

    `others` has all its neighbours, in any order. A UAV whose position is NaN is nobody's.
    """
    east_m, north_m = positions_m[uav, 0], positions_m[uav, 1]
    out[layout.EAST], out[layout.NORTH], out[layout.BATTERY] = east_m, north_m, battery_j
    out[layout.TASK_MB], out[layout.TASK_GCYCLES] = task
    gbs, range_m = nearest(stations_m[1:], east_m, north_m)
    out[layout.GBS_RANGE] = range_m
    out[layout.GBS_EAST] = (stations_m[1 + gbs, 0] - east_m) / max(range_m, 1e-6)
    out[layout.GBS_NORTH] = (stations_m[1 + gbs, 1] - north_m) / max(range_m, 1e-6)

    mean_action = out[-(airspace.headings + airspace.distances + layout.DESTINATION_COUNT) :]
    mean_action[:] = 0.0
    out[layout.NEIGHBOUR_EAST], out[layout.NEIGHBOUR_NORTH] = 0.0, 0.0
    closest, actors = (math.inf, 0), 0
    for other in others:
        gap_east_m, gap_north_m = positions_m[other, 0] - east_m, positions_m[other, 1] - north_m
        gap_m2 = gap_east_m**2 + gap_north_m**2
        if other == uav or not gap_m2 <= airspace.neighbour_m**2:
            continue
        if gap_m2 < closest[0] or (gap_m2 == closest[0] and other < closest[1]):
            closest = gap_m2, other
            out[layout.NEIGHBOUR_EAST], out[layout.NEIGHBOUR_NORTH] = gap_east_m, gap_north_m
        if last_actions[other, 0] != NO_ACTION:
            actors += 1
            mean_action[last_actions[other, 0]] += 1.0
            mean_action[airspace.headings + last_actions[other, 1]] += 1.0
            mean_action[airspace.headings + airspace.distances + last_actions[other, 2]] += 1.0
    for column in range(len(mean_action) if actors else 0):
        mean_action[column] /= actors


@compiled
def neighbour_grid(airspace: Airspace, positions_m: Floats) -> Grid:
    return make_grid(positions_m[:, 0], positions_m[:, 1], airspace.side_m, airspace.neighbour_m)


@compiled
def longest_queue(bids: Records, heard: Flags) -> tuple[float, float, float]:
    """Its east, north and Mb, as the BS broadcasts them. All zero when no bid has work."""
    longest = 0.0, 0.0, 0.0
    for i in range(len(bids)):
        if heard[i] and bids[i].backlog_mb > longest[2]:
            longest = bids[i].east_m, bids[i].north_m, bids[i].backlog_mb
    return longest


@compiled
def observe_demand(bids: Records, heard: Flags, longest: Floats, out: Floats) -> None:
    """After `observe_uav`: offsets to the centre of the bids heard and to the longest queue."""
    east_m, north_m = out[layout.EAST], out[layout.NORTH]
    east_mb_m, north_mb_m, demand_mb, count = 0.0, 0.0, 0.0, 0
    for i in range(len(bids)):
        if heard[i]:
            east_mb_m += bids[i].backlog_mb * (bids[i].east_m - east_m)
            north_mb_m += bids[i].backlog_mb * (bids[i].north_m - north_m)
            demand_mb += bids[i].backlog_mb
            count += 1
    out[layout.DEMAND_EAST] = east_mb_m / demand_mb if demand_mb > 0.0 else 0.0
    out[layout.DEMAND_NORTH] = north_mb_m / demand_mb if demand_mb > 0.0 else 0.0
    out[layout.DEMAND_MB], out[layout.BIDS_HEARD] = demand_mb, count
    out[layout.LONGEST_EAST] = longest[0] - east_m if longest[2] > 0.0 else 0.0
    out[layout.LONGEST_NORTH] = longest[1] - north_m if longest[2] > 0.0 else 0.0
    out[layout.LONGEST_MB] = longest[2]
