"""What actors see and do, column by column. Bundles refer to the columns by these names."""

from uavmec.physics.constants import Airspace

# H39, which is what learners get.
TERMINAL_OBSERVATION = (
    "uav_gain",
    "bs_gain",
    "backlog_mb",
    "uav_backlog_mb",
    "virtual_local_mb",
    "virtual_uav_mb",
)
# Rules may use the rest of what a terminal knows.
TERMINAL_FIELDS = (
    *TERMINAL_OBSERVATION,
    "bs_backlog_mb",
    "oldest_wait_s",
    "uav_weight",
    "bs_weight",
    "bs_places",
)
UAV_GAIN, BS_GAIN, BACKLOG, UAV_BACKLOG, VIRTUAL_LOCAL, VIRTUAL_UAV = range(6)
BS_BACKLOG, WAIT, UAV_WEIGHT, BS_WEIGHT, BS_PLACES = range(6, 11)
TERMINAL_ACTION = ("uav_score", "bs_score")

GU_OBSERVATION = ("east_m", "north_m", "battery_j", "task_mb", "task_gcycles")
SURROUNDINGS = (
    "gbs_bearing_east",
    "gbs_bearing_north",
    "gbs_range_m",
    "neighbour_east_m",
    "neighbour_north_m",
)
DEMAND = (
    "demand_east_m",
    "demand_north_m",
    "demand_mb",
    "bids_heard",
    "longest_east_m",
    "longest_north_m",
    "longest_mb",
)
EAST, NORTH, BATTERY, TASK_MB, TASK_GCYCLES = range(5)
GBS_EAST, GBS_NORTH, GBS_RANGE, NEIGHBOUR_EAST, NEIGHBOUR_NORTH = range(5, 10)
DEMAND_EAST, DEMAND_NORTH, DEMAND_MB, BIDS_HEARD = range(10, 14)
LONGEST_EAST, LONGEST_NORTH, LONGEST_MB = range(14, 17)

UAV_ACTION = ("heading", "distance", "destination")
# A GBS is usable only in reach of where the move ends, so choosing one includes a second choice.
DESTINATIONS = ("on_board", "cloud", "gbs_else_on_board", "gbs_else_cloud")
ON_BOARD, CLOUD, GBS_ELSE_ON_BOARD, GBS_ELSE_CLOUD = range(4)
DESTINATION_COUNT = len(DESTINATIONS)


def head_sizes(airspace: Airspace) -> tuple[int, int, int]:
    return airspace.headings, airspace.distances, DESTINATION_COUNT


def uav_fields(airspace: Airspace, serves_terminals: bool) -> tuple[str, ...]:
    """The neighbours' mean action comes last, as one-hots of the three heads."""
    mean_action = (
        f"mean_{head}_{index}"
        for head, size in zip(UAV_ACTION, head_sizes(airspace), strict=True)
        for index in range(size)
    )
    return (*GU_OBSERVATION, *SURROUNDINGS, *(DEMAND if serves_terminals else ()), *mean_action)
