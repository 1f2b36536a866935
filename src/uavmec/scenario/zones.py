"""Where UAVs may fly: within the square and the fence, and outside the no-fly zones."""

from functools import lru_cache
from typing import Any

import numpy as np
import shapely

from uavmec.arrays import Floats

Outline = tuple[tuple[float, float], ...]
_ROOM_M = 1.0  # beyond the margin, for homes and for the turns of a way home


@lru_cache(maxsize=16)
def free_region(side_m: float, fence_m: Outline | None, no_fly_m: tuple[Outline, ...]) -> Any:
    """Raises ValueError, which names the key, for outlines that make no sense."""
    for key, outline in [("fence_m", fence_m), *(("no_fly_m", one) for one in no_fly_m)]:
        if outline and not shapely.Polygon(outline).is_valid:
            raise ValueError(
                f"safety.{key} has an outline from {list(outline[0])} that crosses itself or has "
                "no area; list its corners in their order"
            )
    region = shapely.box(0.0, 0.0, side_m, side_m)
    region = region.intersection(shapely.Polygon(fence_m)) if fence_m else region
    region = region.difference(shapely.union_all([shapely.Polygon(one) for one in no_fly_m]))
    return shapely.MultiPolygon([one for one in shapely.get_parts(region) if one.area > 0.0])


def first_outside(region: Any, places_m: Floats) -> int | None:
    inner = region.buffer(-_ROOM_M)
    outside = np.flatnonzero(~shapely.intersects_xy(inner, places_m[:, :2]))
    return int(outside[0]) if len(outside) else None


@lru_cache(maxsize=16)
def walls_and_corners_m(region: Any, margin_m: float) -> tuple[Floats, Floats]:
    """As `Airspace` has them."""
    rings = [shapely.get_coordinates(one) for one in shapely.get_rings(shapely.get_parts(region))]
    walls_m = np.vstack([np.hstack([ring[:-1], ring[1:]]) for ring in rings])
    inner = region.buffer(-margin_m - _ROOM_M, join_style="mitre")
    turns_m = np.unique(shapely.get_coordinates(inner), axis=0)
    legs = shapely.linestrings(np.stack(np.broadcast_arrays(turns_m[:, None], turns_m), axis=2))
    clear = shapely.distance(legs, region.boundary) > margin_m + _ROOM_M / 2.0
    between_m = np.where(clear, shapely.length(legs), np.inf)
    for via in range(len(turns_m)):
        between_m = np.minimum(between_m, between_m[:, via, None] + between_m[via])
    return walls_m, np.hstack([turns_m, between_m.reshape(len(turns_m), len(turns_m))])
