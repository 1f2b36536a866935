"""What the stand-in flies."""

import math
from typing import Protocol

import numpy as np

from uavmec.arrays import Floats

_VELOCITY_GAIN = 2.5  # per second
_LEVEL_MPS2, _UP_MPS2 = 9.8, 4.0  # a tilt of 45 degrees


class Body(Protocol):
    position_m: Floats  # in the shared frame; the ground is at 0
    velocity_mps: Floats

    def fly(self, velocity_mps: Floats | None, acceleration_mps2: Floats, step_s: float) -> None:
        """Towards that velocity. None stops the motors."""


def limited(vector: Floats, level: float, up: float, down: float) -> Floats:
    east, north, upward = vector.tolist()
    part = min(level / max(math.hypot(east, north), 1e-9), 1.0)
    return np.array([east * part, north * part, min(max(upward, -down), up)])


class PointMass:
    def __init__(self, position_m: Floats) -> None:
        self.position_m, self.velocity_mps = position_m.copy(), np.zeros(3)

    def fly(self, velocity_mps: Floats | None, acceleration_mps2: Floats, step_s: float) -> None:
        if velocity_mps is not None:
            wanted_mps2 = acceleration_mps2 + _VELOCITY_GAIN * (velocity_mps - self.velocity_mps)
            self.velocity_mps += step_s * limited(wanted_mps2, _LEVEL_MPS2, _UP_MPS2, _UP_MPS2)
            self.position_m += step_s * self.velocity_mps
        if velocity_mps is None or self.position_m[2] <= 0.0:
            self.position_m[2], self.velocity_mps[:] = 0.0, 0.0
