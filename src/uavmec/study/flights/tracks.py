"""What a flight's logs show. Nothing here uses the code that kept the vehicles safe."""

import itertools
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from uavmec.arrays import Floats
from uavmec.flight.codec import make_codec
from uavmec.flight.duty import frame_of
from uavmec.flight.px4 import Mode
from uavmec.flight.readings import Readings
from uavmec.scenario import derived
from uavmec.scenario.schema import FlyingScenario

_AIRBORNE_M = 3.0
_HEADROOM_M = 20.0  # over the UAVs' height, where the scenario has no ceiling
_FRESH_S = 0.5  # an older setpoint is not being tracked


class Track(NamedTuple):
    wall_s: Floats
    positions_m: Floats
    errors_m: Floats  # from the setpoints that it was sent, while it was in offboard
    speeds_mps: Floats  # of those setpoints, level
    modes: list[int]  # while armed, without repeats


def read_tlog(path: Path) -> Iterator[tuple[float, Any]]:
    """Messages with their Unix times. A last one that is cut off is left out."""
    content, codec, at = path.read_bytes(), make_codec(None, 0, 0), 0
    while at + 11 <= len(content):
        microseconds, marker, length, flags = struct.unpack_from(">QBBB", content, at)
        size = length + (12 + 13 * (flags & 1) if marker == 0xFD else 8)
        for message in codec.parse_buffer(content[at + 8 : at + 8 + size]) or ():
            yield microseconds / 1e6, message
        at += 8 + size


def read_track(path: Path, scenario: FlyingScenario) -> Track:
    frame, places, aims, modes = frame_of(scenario), [], [], []
    readings = Readings(frame)
    for wall_s, message in read_tlog(path):
        last_m = readings.position_m
        readings.take(message)
        if readings.position_m is not None and readings.position_m is not last_m:
            steered = readings.armed and readings.mode == Mode.OFFBOARD
            places.append([wall_s, readings.time_s, steered, *readings.position_m])
            modes += [readings.mode] * readings.armed
        elif message.get_type() == "SET_POSITION_TARGET_GLOBAL_INT":
            aim_m = frame.place_m(message.lat_int / 1e7, message.lon_int / 1e7, message.alt)
            aims.append([message.time_boot_ms / 1e3, np.hypot(message.vx, message.vy), *aim_m])
    rows, aimed = np.reshape(places, (-1, 6)), np.reshape(aims, (-1, 5))
    errors_m = np.zeros(0)
    if aims:
        aimed = aimed[np.argsort(aimed[:, 0], kind="stable")]
        following = np.searchsorted(aimed[:, 0], rows[:, 1]).clip(max=len(aimed) - 1)
        tracked = rows[(rows[:, 2] > 0) & (np.abs(aimed[following, 0] - rows[:, 1]) < _FRESH_S)]
        wanted_m = _at(tracked[:, 1], aimed[:, 0], aimed[:, 2:])
        errors_m = np.linalg.norm(tracked[:, 3:] - wanted_m, axis=1)
    flown = [mode for mode, _ in itertools.groupby(modes)]
    return Track(rows[:, 0], rows[:, 3:], errors_m, aimed[:, 1], flown)


def measure(tracks: Sequence[Track], scenario: FlyingScenario) -> dict[str, Any]:
    """A breach is one excursion, however long."""
    region, breaches, gaps_m, clearances_m = derived.free_region(scenario), 0, [], []
    ceiling_m = scenario.safety.ceiling_m or scenario.uavs.height_m + _HEADROOM_M
    flown = [track for track in tracks if len(track.wall_s)]
    for track in flown:
        points = shapely.points(track.positions_m[:, :2])
        outside = ~shapely.intersects(region, points) | (track.positions_m[:, 2] > ceiling_m)
        breaches += int(np.count_nonzero(np.diff(outside, prepend=False) & outside))
        clearances_m.append(float(shapely.distance(region.boundary, points).min()))
    for one, other in itertools.combinations(flown, 2):
        others_m = _at(one.wall_s, other.wall_s, other.positions_m)
        aloft = np.maximum(one.positions_m[:, 2], others_m[:, 2]) > _AIRBORNE_M
        gaps_m += np.linalg.norm(one.positions_m - others_m, axis=1)[aloft].tolist()
    errors_m = np.concatenate([track.errors_m for track in tracks])
    return {
        "min_separation_m": min(gaps_m, default=None),
        "fence_breaches": breaches,
        "min_fence_distance_m": min(clearances_m, default=None),
        "tracking_error_m": float(np.percentile(errors_m, 95)) if len(errors_m) else None,
        "max_tracking_error_m": float(errors_m.max()) if len(errors_m) else None,
        "max_setpoint_speed_mps": float(max(one.speeds_mps.max(initial=0.0) for one in tracks)),
    }


def plot(tracks: Sequence[Track], scenario: FlyingScenario, title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12.0, 5.5), layout="constrained")
    above, heights = figure.subplots(1, 2)
    first_s = min((track.wall_s[0] for track in tracks if len(track.wall_s)), default=0.0)
    for uav, track in enumerate(tracks):
        east_m, north_m, up_m = track.positions_m.T
        above.plot(east_m, north_m, "o-", markevery=[0][: len(up_m)], label=f"uav_{uav}")
        heights.plot(track.wall_s - first_s, up_m)
    for outline in scenario.safety.no_fly_m:
        above.fill(*np.transpose(outline), color="tab:red", alpha=0.25)
    for ring in shapely.get_rings(shapely.get_parts(derived.free_region(scenario))):
        above.plot(*ring.xy, color="tab:red", linewidth=1.0, scalex=False, scaley=False)
    above.set(xlabel="east (m)", ylabel="north (m)", title=f"{title}; dots are homes")
    above.set_aspect("equal", "datalim")
    heights.set(xlabel="wall time (s)", ylabel="height (m)")
    if len(tracks) <= 12:
        above.legend()
    figure.savefig(path, dpi=100)


def _at(times_s: Floats, known_s: Floats, rows: Floats) -> Floats:
    return np.transpose([np.interp(times_s, known_s, column) for column in rows.T])
