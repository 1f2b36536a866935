"""The moving setpoint: straight legs at a limited speed, averaged over the last few seconds.

The average bounds the acceleration. It is the same for all vehicles, so they keep their spacing.
"""

import math
from typing import NamedTuple

import numpy as np

from uavmec.arrays import Floats

_CLIMB_MPS, _DESCENT_MPS = 2.5, 1.2  # within PX4's limits of 3 and 1.5


class Setpoint(NamedTuple):
    position_m: Floats
    velocity_mps: Floats
    acceleration_mps2: Floats


class _Leg(NamedTuple):
    start_s: float
    duration_s: float
    offset_m: Floats

    def progress(self, time_s: float) -> Floats:
        """The part that is done: its integral over time, itself, and its rate."""
        since_s = max(time_s - self.start_s, 0.0)
        if since_s >= self.duration_s:
            return np.array([since_s - self.duration_s / 2.0, 1.0, 0.0])
        rate = 1.0 / self.duration_s if since_s > 0.0 else 0.0
        return np.array([rate * since_s**2 / 2.0, rate * since_s, rate])


class Course:
    def __init__(self, at_m: Floats, max_speed_mps: float, smoothing_s: float) -> None:
        self._max_speed_mps, self._smoothing_s = max_speed_mps, smoothing_s
        self._legs: list[_Leg] = []
        self._from_m = self.goal_m = at_m.copy()
        self.end_s = -math.inf  # of the last leg

    def add(self, goal_m: Floats, now_s: float, duration_s: float = 0.0) -> None:
        """After the legs that it has, and no faster than the limits."""
        east_m, north_m, up_m = offset_m = goal_m - self.goal_m
        level_s = math.hypot(east_m, north_m) / self._max_speed_mps
        least_s = max(level_s, up_m / _CLIMB_MPS, -up_m / _DESCENT_MPS)
        while self._legs and sum(self._legs[0][:2]) + self._smoothing_s < now_s:
            self._from_m = self._from_m + self._legs.pop(0).offset_m
        if least_s > 1e-6:
            self._legs.append(_Leg(max(now_s, self.end_s), max(duration_s, least_s), offset_m))
            self.goal_m, self.end_s = goal_m.copy(), sum(self._legs[-1][:2])

    def has_ended(self, now_s: float) -> bool:
        return now_s >= self.end_s + self._smoothing_s

    def at(self, time_s: float) -> Setpoint:
        rows = np.zeros((3, 3))
        for leg in self._legs:
            parts = leg.progress(time_s) - leg.progress(time_s - self._smoothing_s)
            rows += parts[:, np.newaxis] * leg.offset_m
        rows /= self._smoothing_s
        return Setpoint(self._from_m + rows[0], rows[1], rows[2])
