"""An overview in the standard messages that RViz, Foxglove and rqt read."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point, Pose, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

View = Mapping[str, Any]
_LEVELS = {"ok": DiagnosticStatus.OK, "away": DiagnosticStatus.OK, "silent": DiagnosticStatus.ERROR}
_BLUE, _GREEN, _ORANGE = (0.0, 0.45, 0.7), (0.0, 0.62, 0.45), (0.9, 0.62, 0.0)
_RED, _GREY = (0.84, 0.2, 0.1), (0.6, 0.6, 0.6)
_SIZE = 0.01  # of the square's side


def diagnostics(header: Header, prefix: str, about: View, view: View, is_stale: bool) -> Any:
    level = DiagnosticStatus.STALE if is_stale else DiagnosticStatus.OK
    word = f"{'nothing heard since' if is_stale else 'at'} slot {view['slot']}"
    statuses = [
        _status(
            f"{prefix}/ground", level, word, zip(about["figures"], view["figures"], strict=True)
        )
    ]
    for at, name in enumerate(about["nodes"]):
        health, keys = view["health"][at], ("policy_version", "queue_mb", "battery_fraction")
        own = level if is_stale else _LEVELS.get(health, DiagnosticStatus.WARN)
        word = ": ".join(filter(None, [health, view["detail"][at]]))
        statuses.append(_status(f"{prefix}/{name}", own, word, ((k, view[k][at]) for k in keys)))
    return DiagnosticArray(header=header, status=statuses)


def _status(name: str, level: bytes, word: str, values: Iterable[tuple[str, Any]]) -> Any:
    shown = ((key, one if isinstance(one, str) else f"{one:.4g}") for key, one in values)
    pairs = [KeyValue(key=key, value=text) for key, text in shown if text not in ("", "nan")]
    return DiagnosticStatus(level=level, name=name, message=word, hardware_id=name, values=pairs)


def markers(header: Header, about: View, view: View) -> Any:
    found = list(_markers(about, view))
    for marker in found:
        marker.header = header
        if marker.type != Marker.TEXT_VIEW_FACING and not marker.points:
            marker.action = Marker.DELETE  # RViz takes an empty list for a fault
    return MarkerArray(markers=found)


def _markers(about: View, view: View) -> Iterator[Any]:
    side_m, names = about["scenario"]["area_m"], about["nodes"]
    size_m = _SIZE * side_m
    places = zip(view["east_m"], view["north_m"], view["up_m"], strict=True)
    points = {at: Point(x=x, y=y, z=z) for at, (x, y, z) in enumerate(places) if math.isfinite(x)}
    for group, kinds, shape, colour, scale in (
        ("terminals", ("terminal",), Marker.SPHERE_LIST, _BLUE, 1.0),
        ("uavs", ("uav",), Marker.SPHERE_LIST, _ORANGE, 2.0),
        ("stations", ("bs", "gbs", "cloud"), Marker.CUBE_LIST, _GREEN, 2.0),
    ):
        own = [at for at in points if names[at].startswith(kinds)]
        marker = _marker(group, shape, colour, scale * size_m, [points[at] for at in own])
        marker.colors = [_colour(_RED if view["health"][at] == "silent" else colour) for at in own]
        yield marker
    links = (pair for pair in zip(view["link_from"], view["link_to"], strict=True))
    ends = [points[at] for pair in links if set(pair) <= points.keys() for at in pair]
    yield _marker("links", Marker.LINE_LIST, _GREY, size_m / 5, ends)
    square = [(0.0, 0.0), (side_m, 0.0), (side_m, side_m), (0.0, side_m)]
    yield _marker(
        "fence", Marker.LINE_LIST, _GREY, size_m / 3, _edges([about["fence_m"] or square])
    )
    yield _marker("no_fly", Marker.LINE_LIST, _RED, size_m / 2, _edges(about["no_fly_m"]))
    for at, point in points.items():
        if not names[at].startswith("terminal"):
            label = _marker("names", Marker.TEXT_VIEW_FACING, _GREY, 2.0 * size_m, [])
            above = Point(x=point.x, y=point.y, z=point.z + 3.0 * size_m)
            label.id, label.text, label.pose = at, names[at], Pose(position=above)
            yield label


def _marker(
    group: str, shape: int, colour: Sequence[float], size_m: float, points: list[Any]
) -> Any:
    scale = Vector3(x=size_m, y=size_m, z=size_m)
    return Marker(ns=group, type=shape, color=_colour(colour), scale=scale, points=points)


def _colour(rgb: Sequence[float]) -> Any:
    return ColorRGBA(r=rgb[0], g=rgb[1], b=rgb[2], a=1.0)


def _edges(outlines: Iterable[Sequence[Sequence[float]]]) -> list[Any]:
    corners = (one[at + end] for one in outlines for at in range(len(one)) for end in (-1, 0))
    return [Point(x=float(east_m), y=float(north_m)) for east_m, north_m in corners]
