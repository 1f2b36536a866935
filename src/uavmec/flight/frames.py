"""The frame that all vehicles share: east, north and up from the square's south-west corner."""

from typing import NamedTuple

import numpy as np
import pymap3d

from uavmec.arrays import Floats

_EARTH_M = 6.371e6


class Frame(NamedTuple):
    """Up is over the origin's level, which curves with the earth, as an autopilot's height does."""

    latitude_deg: float = 47.397742  # where PX4's simulators start
    longitude_deg: float = 8.545594
    altitude_m: float = 489.4

    def place_m(self, latitude_deg: float, longitude_deg: float, altitude_m: float) -> Floats:
        east_m, north_m, _ = pymap3d.geodetic2enu(
            latitude_deg, longitude_deg, self.altitude_m, *self
        )
        return np.array([east_m, north_m, altitude_m - self.altitude_m])

    def geodetic(self, place_m: Floats) -> tuple[float, float, float]:
        east_m, north_m, up_m = place_m.tolist()
        drop_m = (east_m**2 + north_m**2) / (2.0 * _EARTH_M)
        latitude_deg, longitude_deg, _ = pymap3d.enu2geodetic(east_m, north_m, -drop_m, *self)
        return float(latitude_deg), float(longitude_deg), self.altitude_m + up_m


def swap_axes(vector: Floats) -> Floats:
    """From east, north and up to north, east and down, or back."""
    return np.array([vector[1], vector[0], -vector[2]])
