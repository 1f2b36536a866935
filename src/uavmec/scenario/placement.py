"""How position and track files fit into the square. docs/input.md states the rules."""

import logging
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from uavmec.errors import UserError
from uavmec.scenario.schema import MAX_AREA_M, EdgeScenario, Origin, SwarmScenario
from uavmec.scenario.tracks import Tracks, read_positions, read_tracks

_SITE_KEYS = ("uavs.positions_m", "bs.position_m", "gbs.positions_m", "cloud.position_m")
log = logging.getLogger("uavmec")  # `ros2 launch` shows this logger, but fills in no % arguments


@dataclass(frozen=True)
class Placement:
    positions: Tracks | None = None
    tracks: Tracks | None = None
    own_origins: bool = False  # each track still has to be set down at its terminal's place


def fit_to_files(scenario: EdgeScenario, stated: Collection[str]) -> dict[str, float]:
    """The count and side that the files call for. Keys that the user stated are never changed."""
    count, side_m = scenario.terminals.count, scenario.area_m
    files = list(_read(scenario))
    for path, tracks, own_origins in files:
        if len(tracks) < count and "terminals.count" in stated:
            raise UserError(
                f"terminals.count is {count}, but {path} has only {len(tracks)}; "
                "lower the count or leave it out"
            )
        count = min(count, len(tracks))
        needed_m = _needed_side_m(tracks, own_origins, scenario.area_m, "area_m" in stated)
        if needed_m > MAX_AREA_M:
            raise UserError(
                f"{path} spans {needed_m / 1000:,.0f} km, over the limit of {MAX_AREA_M // 1000} "
                "km; look for a stray row, such as one at 0, 0"
            )
        if needed_m > side_m and "area_m" in stated:
            raise UserError(
                f"area_m is {side_m:g}, but {path} needs {math.ceil(needed_m)}; "
                "raise area_m or leave it out"
            )
        if needed_m > side_m:
            side_m = 10.0 * math.ceil(needed_m / 10.0)
            log.info(f"area_m grows to {side_m:g} to hold {path.name}")
    for path, tracks, own_origins in files:
        sites = [key for key in _SITE_KEYS if key in stated]
        if own_origins:
            log.info(f"each track of {path.name} starts from its own origin, at its terminal")
        elif tracks.geodetic or not _inside(tracks, side_m):
            if sites and not tracks.geodetic:
                raise UserError(
                    f"{path} has places outside 0 to area_m ({side_m:g}), and centring them would "
                    f"part them from {sites[0]}; shift both into the square, or raise area_m"
                )
            log.info(f"the places of {path.name} are centred in the square")
        if len(tracks) > count:
            log.info(f"each episode draws {count} of the {len(tracks)} in {path.name}")
    return {"terminals.count": count, "area_m": side_m} if files else {}


def place(scenario: EdgeScenario) -> Placement:
    """The files of a loaded scenario, in the square's frame."""
    placement = Placement()
    for path, tracks, own_origins in _read(scenario):
        if own_origins:
            first_s = np.repeat(tracks.time_s[tracks.starts[:-1]], np.diff(tracks.starts))
            tracks = replace(tracks, time_s=tracks.time_s - first_s)
        elif tracks.geodetic or not _inside(tracks, scenario.area_m):
            middle_m = (tracks.points_m.min(axis=0) + tracks.points_m.max(axis=0)) / 2.0
            tracks = replace(tracks, points_m=tracks.points_m - middle_m + scenario.area_m / 2.0)
        if path is scenario.terminals.positions:
            placement = replace(placement, positions=tracks)
        else:
            placement = replace(placement, tracks=tracks, own_origins=own_origins)
    return placement


def _read(scenario: EdgeScenario) -> Iterator[tuple[Path, Tracks, bool]]:
    terminals = scenario.terminals
    origin = scenario.origin if isinstance(scenario, SwarmScenario) else Origin()
    stated = None if origin == Origin() else origin
    if path := terminals.positions:
        yield path, _anchored(read_positions(path, stated), path, stated), False
    if terminals.tracks:
        own_origins = terminals.tracks_origin == "own"
        own_origins |= terminals.tracks_origin == "auto" and bool(terminals.positions)
        stated = None if own_origins else stated
        tracks = read_tracks(terminals.tracks, stated)
        own_origins |= terminals.tracks_origin == "auto" and _look_self_centred(tracks)
        if terminals.positions and not own_origins:
            raise UserError(
                "terminals.positions has no use beside terminals.tracks_origin: shared; drop one"
            )
        if own_origins and tracks.geodetic:
            first_m = np.repeat(tracks.points_m[tracks.starts[:-1]], np.diff(tracks.starts), axis=0)
            tracks = replace(tracks, points_m=tracks.points_m - first_m)
        yield terminals.tracks, _anchored(tracks, terminals.tracks, stated), own_origins


def _anchored(tracks: Tracks, path: Path, origin: Origin | None) -> Tracks:
    """Where the square has a place on the earth, degrees keep theirs, so vehicles find them."""
    if not (origin and tracks.geodetic):
        return tracks
    if tracks.points_m.min() < 0.0 or tracks.points_m.max() > MAX_AREA_M:
        raise UserError(
            f"{path} has places south or west of origin, or over {MAX_AREA_M // 1000} km from it; "
            "put origin at the site's south-west corner"
        )
    return replace(tracks, geodetic=False, anchored=True)


def _look_self_centred(tracks: Tracks) -> bool:
    """Metres, some negative, with every track's box round its origin or within its size of it."""
    low_m, high_m = tracks.bounds_m()
    size_m = (high_m - low_m).max(axis=1, keepdims=True)
    near_origin = (low_m <= size_m) & (high_m >= -size_m)
    return not tracks.geodetic and bool(low_m.min() < 0.0 and near_origin.all())


def _inside(tracks: Tracks, side_m: float) -> bool:
    return bool(tracks.points_m.min() >= 0.0 and tracks.points_m.max() <= side_m)


def _needed_side_m(tracks: Tracks, own_origins: bool, side_m: float, fixed: bool) -> float:
    if own_origins:
        low_m, high_m = tracks.bounds_m()
        return float((high_m - low_m).max())
    if tracks.anchored:
        return float(tracks.points_m.max())
    span_m = float(np.ptp(tracks.points_m, axis=0).max())
    # Metres that start near the corner keep their values; far ones, such as UTM, get centred.
    if not fixed and not tracks.geodetic and _inside(tracks, 2.0 * max(span_m, side_m)):
        return float(tracks.points_m.max())
    return span_m
