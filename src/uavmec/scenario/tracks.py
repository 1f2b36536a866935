"""Position and track files. A position is a track of one point."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uavmec.arrays import Floats, Ints
from uavmec.errors import UserError
from uavmec.scenario.schema import Origin
from uavmec.scenario.table import MICROSECONDS, TERMINAL, TIME, Table, in_natural_order

_EAST = ("x", "x_m", "east", "east_m", "easting")
_NORTH = ("y", "y_m", "north", "north_m", "northing")
_LATITUDE = ("latitude", "lat", "latitude_deg", "lat_deg")
_LONGITUDE = ("longitude", "lon", "lng", "long", "longitude_deg", "lon_deg")
_TRACK = ("track", "track_id", "trajectory", "trajectory_id")
_LANDMARKS = (*_EAST, *_LATITUDE)
_PLACE_COLUMNS = "x and y in metres, or latitude and longitude"
MAX_TRACK_FILES = 10_000


@dataclass(frozen=True)
class Tracks:
    """Track i has the points `starts[i]` up to `starts[i + 1]`, in time order."""

    names: tuple[str, ...] | None
    starts: Ints
    time_s: Floats
    points_m: Floats
    geodetic: bool
    anchored: bool = False  # to the scenario's origin, and so never centred

    def __len__(self) -> int:
        return len(self.starts) - 1

    def bounds_m(self) -> tuple[Floats, Floats]:
        """Each track's lowest and highest east and north."""
        first = self.starts[:-1]
        return np.minimum.reduceat(self.points_m, first), np.maximum.reduceat(self.points_m, first)


def read_positions(path: Path, origin: Origin | None = None) -> Tracks:
    table = Table(path, _LANDMARKS, _PLACE_COLUMNS)
    points, geodetic = _read_points(table)
    names = None
    if (column := table.find(TERMINAL)) is not None:
        names = tuple(table.names(column))
        seen: set[str] = set()
        for row, name in enumerate(names):
            if name in seen:
                remedy = "it has a place already. For moving terminals set terminals.tracks"
                raise table.refuse(row, column, remedy)
            seen.add(name)
    points_m = _projected_m(points, origin) if geodetic else points
    return Tracks(names, np.arange(len(points) + 1), np.zeros(len(points)), points_m, geodetic)


def read_tracks(path: Path, origin: Origin | None = None) -> Tracks:
    """One CSV file, or a folder of them. A file without a terminal column is one track."""
    found: dict[str, tuple[Ints, Floats]] = {}
    styles = set()
    files = _files(path)
    for file in files:
        table = Table(file, _LANDMARKS, f"a time, and {_PLACE_COLUMNS}")
        points, geodetic = _read_points(table)
        times_us, clock_times = table.times_us(table.require(TIME))
        styles.add((geodetic, clock_times))
        if len(styles) > 1:
            raise UserError(f"{file} gives places or times in another way than {files[0].name}")
        for name, rows in _rows_by_track(table, times_us, points).items():
            if name in found:
                raise UserError(f"{file}: the track {name!r} is also in another file; rename one")
            found[name] = times_us[rows], points[rows]
    names = in_natural_order(list(found))
    times_us = np.concatenate([found[name][0] for name in names])
    points = np.concatenate([found[name][1] for name in names])
    return Tracks(
        names=tuple(names),
        starts=np.cumsum([0, *(len(found[name][0]) for name in names)]),
        time_s=(times_us - (times_us.min() if clock_times else 0)) / MICROSECONDS,
        points_m=_projected_m(points, origin) if geodetic else points,
        geodetic=geodetic,
    )


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(
        file
        for file in path.iterdir()
        if file.suffix.lower() in (".csv", ".tsv") and not file.name.startswith((".", "~$"))
    )
    if not 0 < len(files) <= MAX_TRACK_FILES:
        raise UserError(f"{path} has {len(files)} CSV files; give 1 to {MAX_TRACK_FILES:,}")
    return files


def _rows_by_track(table: Table, times_us: Ints, points: Floats) -> dict[str, list[int]]:
    column = table.find(TERMINAL)
    column = table.find(_TRACK) if column is None else column
    names = [table.path.stem] * len(points) if column is None else table.names(column)
    if column is None and (column := table.find(("id", "name"))) is not None:
        labels = table.names(column)
        names = labels if len(set(labels)) < len(labels) else names  # else they number the rows
    tracks: dict[str, list[int]] = {}
    for row in np.argsort(times_us, kind="stable").tolist():
        rows = tracks.setdefault(names[row], [])
        if rows and times_us[rows[-1]] == times_us[row] and any(points[rows[-1]] != points[row]):
            raise table.refuse(
                row,
                table.require(TIME),
                f"line {table.lines[rows[-1]]} has the track elsewhere at that time. "
                "If these are several tracks, add a terminal column",
            )
        rows.append(row)
    return tracks


def _read_points(table: Table) -> tuple[Floats, bool]:
    """East and north metres, or else latitude and longitude."""
    if table.find(_LATITUDE) is not None:
        latitude = table.numbers(table.require(_LATITUDE), -90.0, 90.0)
        longitude = table.numbers(table.require(_LONGITUDE), -180.0, 360.0)
        return np.column_stack([latitude, longitude]), True
    columns = [table.numbers(table.require(names), -1e8, 1e8) for names in (_EAST, _NORTH)]
    return np.column_stack(columns), False


def _projected_m(degrees: Floats, origin: Origin | None) -> Floats:
    """East and north on WGS 84's tangent plane at the origin, or else at the points' mean."""
    import pymap3d

    latitude, longitude = degrees.T
    mean_longitude = np.angle(np.exp(1j * np.radians(longitude)).mean(), deg=True)
    at = (latitude.mean(), mean_longitude, 0.0) if origin is None else [one for _, one in origin]
    east_m, north_m, up_m = pymap3d.geodetic2enu(latitude, longitude, at[2], *at)
    # The plane would fold the far side of the Earth back in; keep such points far, to be refused.
    far_m = np.where(up_m < -1e5, up_m, 0.0)
    return np.column_stack([east_m + far_m, north_m])
