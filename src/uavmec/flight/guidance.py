"""Where each of the stand-in's modes takes it, within PX4's default limits."""

import math

import numpy as np

from uavmec.arrays import Floats
from uavmec.flight.bodies import limited
from uavmec.flight.course import Setpoint
from uavmec.flight.px4 import Mode

_POSITION_GAIN = 0.95  # per second
_FASTEST_MPS = (12.0, 3.0, 1.5)  # level, up and down
_CRUISE_MPS, _TAKEOFF_MPS, _TOUCHDOWN_MPS = 5.0, 1.5, 0.7
_TAKEOFF_M, _RETURN_M, _SLOW_BELOW_M = 2.5, 30.0, 10.0
_ARRIVED_M = 0.8


class Guidance:
    def __init__(self, at_m: Floats) -> None:
        self.setpoint = Setpoint(at_m.copy(), np.zeros(3), np.zeros(3))  # NaN where it is left open
        self.reset(at_m)

    def reset(self, home_m: Floats) -> None:
        self.home_m, self._held_m = home_m.copy(), home_m.copy()
        self._mode: Mode | None = None
        self.descending = False

    def has_taken_off(self, at_m: Floats) -> bool:
        return bool(at_m[2] > _TAKEOFF_M - _ARRIVED_M / 4.0)

    def steer(self, mode: Mode, at_m: Floats, velocity_mps: Floats) -> tuple[Floats, Floats]:
        """The velocity to fly at, and an acceleration to add."""
        if mode != self._mode:
            self._mode, self._held_m = mode, at_m + velocity_mps * [1.0, 1.0, 0.0]
            self.descending = mode == Mode.LAND
        if mode == Mode.OFFBOARD:
            goal_m, wanted_mps, wanted_mps2 = self.setpoint
            pull_mps = np.nan_to_num(_POSITION_GAIN * (goal_m - at_m))
            return limited(wanted_mps + pull_mps, *_FASTEST_MPS), wanted_mps2
        held_m = self._held_m
        if mode == Mode.TAKEOFF:
            held_m[2] = _TAKEOFF_M
        elif mode == Mode.RETURN and not self.descending:  # straight home, whatever lies between
            held_m[2] = max(held_m[2], _RETURN_M)
            if at_m[2] > held_m[2] - _ARRIVED_M:
                held_m[:2] = self.home_m[:2]
                self.descending = math.dist(at_m[:2], held_m[:2]) < _ARRIVED_M
        climb_mps = _TAKEOFF_MPS if mode == Mode.TAKEOFF else _FASTEST_MPS[1]
        wanted_mps = limited(_POSITION_GAIN * (held_m - at_m), _CRUISE_MPS, climb_mps, 1.5)
        if self.descending:
            wanted_mps[2] = -_FASTEST_MPS[2] if at_m[2] > _SLOW_BELOW_M else -_TOUCHDOWN_MPS
        return wanted_mps, np.zeros(3)
