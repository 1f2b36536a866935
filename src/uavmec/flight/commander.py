"""The stand-in's modes, arming and failsafe. They follow captures of PX4."""

import math

from pymavlink.dialects.v20 import common as mavlink

from uavmec.flight.px4 import Mode

_ESTIMATOR_S = 3.0  # before which it does not arm
_DISARM_UNFLOWN_S, _DISARM_LANDED_S = 10.0, 2.0
_STATION_LOSS_S = 10.0
ACCEPTED, REJECTED = mavlink.MAV_RESULT_ACCEPTED, mavlink.MAV_RESULT_TEMPORARILY_REJECTED


class Commander:
    def __init__(self, loss_s: float, on_loss: Mode, needs_station: bool) -> None:
        """As PX4's COM_OF_LOSS_T, COM_OBL_RC_ACT and NAV_DLL_ACT."""
        self._loss_s, self._on_loss, self._needs_station = loss_s, on_loss, needs_station
        self.now_s, self.armed, self.airborne = 0.0, False, False
        self.setpoint_s = self.station_s = -math.inf  # when each was last heard
        self.chosen = self._armed_in = Mode.HOLD
        self._disarm_s = math.inf

    @property
    def has_stream(self) -> bool:
        return self.now_s <= self.setpoint_s + self._loss_s

    @property
    def in_failsafe(self) -> bool:
        """It ends by itself when the stream resumes."""
        return self.armed and self.chosen == Mode.OFFBOARD and not self.has_stream

    @property
    def mode(self) -> Mode:
        return self._on_loss if self.in_failsafe else self.chosen

    @property
    def may_arm(self) -> bool:
        steered = self.has_stream if self.chosen == Mode.OFFBOARD else self.chosen != Mode.LAND
        watched = not self._needs_station or self.now_s <= self.station_s + _STATION_LOSS_S
        return self.now_s >= _ESTIMATOR_S and steered and watched

    @property
    def status(self) -> int:
        if self.armed:
            return int(mavlink.MAV_STATE_CRITICAL if self.in_failsafe else mavlink.MAV_STATE_ACTIVE)
        return int(mavlink.MAV_STATE_STANDBY if self.may_arm else mavlink.MAV_STATE_UNINIT)

    def choose(self, mode: Mode) -> int:
        if self.armed and mode == Mode.OFFBOARD and not self.has_stream:
            return int(REJECTED)
        self.chosen = mode
        return int(ACCEPTED)

    def arm(self, wanted: bool) -> int:
        if wanted != self.armed:
            if self.airborne or (wanted and not self.may_arm):
                return int(REJECTED)
            self.armed, self._disarm_s = wanted, self.now_s + _DISARM_UNFLOWN_S
            if wanted:
                self._armed_in = Mode.HOLD if self.chosen == Mode.TAKEOFF else self.chosen
            else:
                self.chosen = self._armed_in
        return int(ACCEPTED)

    def step(self, now_s: float, airborne: bool) -> None:
        self.now_s, self.airborne = now_s, airborne
        if airborne:
            self._disarm_s = now_s + _DISARM_LANDED_S
        elif now_s >= self._disarm_s:
            self.arm(False)
