"""What a companion computer says to PX4."""

from typing import Any

from pymavlink.dialects.v20 import common as mavlink

from uavmec.flight.course import Setpoint
from uavmec.flight.frames import Frame, swap_axes
from uavmec.flight.readings import Readings

POSITION_PERIOD_S = 0.1
_RETRY_S = 0.5
_NO_YAW = (
    mavlink.POSITION_TARGET_TYPEMASK_YAW_IGNORE | mavlink.POSITION_TARGET_TYPEMASK_YAW_RATE_IGNORE
)
# PX4 sends these at up to 100 Hz, which would fill a slow serial link.
_UNREAD = (
    "ALTITUDE",
    "ATTITUDE",
    "ATTITUDE_QUATERNION",
    "ATTITUDE_TARGET",
    "GPS_RAW_INT",
    "HIGHRES_IMU",
    "LOCAL_POSITION_NED",
    "ODOMETRY",
    "POSITION_TARGET_LOCAL_NED",
    "SERVO_OUTPUT_RAW",
    "TIMESYNC",
    "VFR_HUD",
)
_PERIODS_S = {"GLOBAL_POSITION_INT": POSITION_PERIOD_S} | dict.fromkeys(_UNREAD, 1.0)
_RATE_TRIES = 3


class Sender:
    def __init__(self, codec: Any, readings: Readings, frame: Frame) -> None:
        self._codec, self._readings, self._frame = codec, readings, frame
        self._sent: dict[tuple[float, ...], tuple[float, int]] = {}  # when last, and how often
        self._periods_s = dict(_PERIODS_S)

    def heartbeat(self) -> None:
        """Never as a ground station: that would defeat the failsafe for a lost one."""
        kind, state = mavlink.MAV_TYPE_ONBOARD_CONTROLLER, mavlink.MAV_STATE_ACTIVE
        self._codec.heartbeat_send(kind, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, state)

    def setpoint(self, time_s: float, setpoint: Setpoint) -> None:
        latitude_deg, longitude_deg, altitude_m = self._frame.geodetic(setpoint.position_m)
        self._codec.set_position_target_global_int_send(
            round(time_s * 1e3) % 2**32,
            *self._readings.address or (0, 0),
            mavlink.MAV_FRAME_GLOBAL_INT,
            _NO_YAW,
            round(latitude_deg * 1e7),
            round(longitude_deg * 1e7),
            altitude_m,
            *swap_axes(setpoint.velocity_mps),
            *swap_axes(setpoint.acceleration_mps2),
            0.0,
            0.0,
        )

    def insist(self, now_s: float, command: int, *parameters: float) -> int:
        """Call it until the effect shows: PX4 acknowledges even a mode that it then refuses.

        Returns how often it has been sent.
        """
        last_s, count = self._sent.get((command, *parameters), (now_s - _RETRY_S, 0))
        if now_s >= last_s + _RETRY_S:
            self._sent[command, *parameters] = now_s, count + 1
            padded = (*parameters, *[float("nan")] * (7 - len(parameters)))
            address = self._readings.address or (0, 0)
            self._codec.command_long_send(*address, command, min(count, 255), *padded)
        return count

    def forget_commands(self) -> None:
        self._sent.clear()

    def set_rates(self, now_s: float) -> None:
        """One at a time, since an acknowledgement does not say which message it is of."""
        command = mavlink.MAV_CMD_SET_MESSAGE_INTERVAL
        if self._periods_s and self._readings.results.pop(command, None) is not None:
            del self._periods_s[next(iter(self._periods_s))]
        for name, period_s in list(self._periods_s.items())[:1]:
            number = getattr(mavlink, f"MAVLINK_MSG_ID_{name}")
            if self.insist(now_s, command, number, period_s * 1e6, 0, 0, 0, 0, 0) >= _RATE_TRIES:
                del self._periods_s[name]
