"""Where a UAV's work goes, and how fast. Stations are listed as the cloud, then the GBSs."""

from uavmec.arrays import Floats
from uavmec.physics import layout
from uavmec.physics.channel import path_gain, rate_mbps
from uavmec.physics.compiled import compiled
from uavmec.physics.constants import Backhaul
from uavmec.physics.moves import nearest
from uavmec.physics.queues import pro_rata_mb

NO_STATION = -1
CLOUD_STATION = 0


@compiled
def station_for(
    backhaul: Backhaul, stations_m: Floats, destination: int, east_m: float, north_m: float
) -> int:
    """The station that a destination means at a place. A GBS out of reach is masked (G3)."""
    if destination >= layout.GBS_ELSE_ON_BOARD:
        gbs, range_m = nearest(stations_m[1:], east_m, north_m)
        if range_m <= backhaul.gbs_reach_m:
            return 1 + gbs
    if destination == layout.CLOUD or destination == layout.GBS_ELSE_CLOUD:
        return CLOUD_STATION
    return NO_STATION


@compiled
def backhaul_mbps(backhaul: Backhaul, station: int, gain: float, shares: float) -> float:
    """G4 and G5, on `shares` times a UAV's own part of the band."""
    cloud = station == CLOUD_STATION
    bandwidth_mhz = backhaul.cloud_bandwidth_mhz if cloud else backhaul.gbs_bandwidth_mhz
    return rate_mbps(backhaul.link, gain, backhaul.power_w, shares * bandwidth_mhz)


@compiled
def mean_gain(
    backhaul: Backhaul, station_m: Floats, east_m: float, north_m: float, height_m: float
) -> float:
    return path_gain(
        backhaul.link, station_m[0] - east_m, station_m[1] - north_m, station_m[2] - height_m
    )


@compiled
def faster_destination(
    backhaul: Backhaul, stations_m: Floats, east_m: float, north_m: float, height_m: float
) -> int:
    """The nearest GBS or the cloud, whichever is usable and faster without fading."""
    best, best_mbps = layout.CLOUD, -1.0
    for destination in (layout.CLOUD, layout.GBS_ELSE_CLOUD):
        station = station_for(backhaul, stations_m, destination, east_m, north_m)
        gain = mean_gain(backhaul, stations_m[station], east_m, north_m, height_m)
        mbps = backhaul_mbps(backhaul, station, gain, 1.0)
        if mbps > best_mbps:
            best, best_mbps = destination, mbps
    return best


@compiled
def forward(
    backhaul: Backhaul, station: int, gains: Floats, held_mb: Floats, slot_s: float
) -> tuple[Floats, float]:
    """The Mb of each terminal's work that the link carries in a slot, and the joules per Mb."""
    mbps = 0.0 if station == NO_STATION else backhaul_mbps(backhaul, station, gains[station], 1.0)
    return pro_rata_mb(held_mb, mbps * slot_s), backhaul.power_w / mbps if mbps > 0.0 else 0.0
