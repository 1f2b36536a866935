"""A small autopilot that speaks MAVLink, for when there is no PX4. It has no clock or socket."""

import math
from typing import Any, NamedTuple

import numpy as np
from pymavlink.dialects.v20 import common as mavlink

from uavmec.arrays import Floats
from uavmec.flight.bodies import Body
from uavmec.flight.codec import make_codec
from uavmec.flight.commander import ACCEPTED, Commander
from uavmec.flight.course import Setpoint
from uavmec.flight.frames import Frame, swap_axes
from uavmec.flight.guidance import Guidance
from uavmec.flight.px4 import OFFBOARD_LOSS_S, Mode, packed_mode

_AIRBORNE_M, _SPOOL_UP_S = 0.15, 1.0
_AUTO_FLAGS, _OFFBOARD_FLAGS = 29, 17  # base_mode, while disarmed
_MODES = {mavlink.MAV_CMD_NAV_LAND: Mode.LAND, mavlink.MAV_CMD_NAV_RETURN_TO_LAUNCH: Mode.RETURN}
_PERIODS_S = {
    "HEARTBEAT": 1.0,
    "SYS_STATUS": 0.2,
    "EXTENDED_SYS_STATE": 0.2,
    "GLOBAL_POSITION_INT": 0.1,
    "LOCAL_POSITION_NED": 0.1,
    "GPS_GLOBAL_ORIGIN": math.inf,
}


class Settings(NamedTuple):
    """The defaults are those of PX4's simulator."""

    loss_s: float = OFFBOARD_LOSS_S
    on_loss: Mode = Mode.RETURN
    needs_station: bool = False
    drain_s: float = 60.0  # its battery is a timer, which disarming resets
    least_battery_fraction: float = 0.5


class StandIn:
    def __init__(self, system: int, frame: Frame, body: Body, out: Any, settings: Settings) -> None:
        """A body that starts in the air is armed, and holds."""
        self.codec, self.body = make_codec(out, system, mavlink.MAV_COMP_ID_AUTOPILOT1), body
        self.commander = Commander(*settings[:3])
        self.commander.armed = self.commander.airborne = bool(body.position_m[2] > _AIRBORNE_M)
        self._frame, self._settings = frame, settings
        self._zero_m = body.position_m * [1.0, 1.0, 0.0]  # of its local frame
        self._guidance = Guidance(self._zero_m)
        self._periods_s, self._due_s = dict(_PERIODS_S), dict.fromkeys(_PERIODS_S, 0.0)
        self._armed_s = 0.0

    def receive(self, content: bytes) -> None:
        for message in self.codec.parse_buffer(content) or ():
            kind = message.get_type()
            if kind == "HEARTBEAT" and message.type == mavlink.MAV_TYPE_GCS:
                self.commander.station_s = self.commander.now_s
            elif getattr(message, "target_system", -1) not in (0, self.codec.srcSystem):
                continue
            elif kind == "COMMAND_LONG":
                self.codec.command_ack_send(message.command, self._obey(message))
            elif kind in ("SET_POSITION_TARGET_LOCAL_NED", "SET_POSITION_TARGET_GLOBAL_INT"):
                self._take_setpoint(message)

    def step(self, step_s: float) -> None:
        commander, body, guidance = self.commander, self.body, self._guidance
        commander.step(commander.now_s + step_s, bool(body.position_m[2] > _AIRBORNE_M))
        if commander.mode == Mode.TAKEOFF and guidance.has_taken_off(body.position_m):
            commander.choose(Mode.HOLD)
        self._armed_s = self._armed_s + step_s if commander.armed else 0.0
        if commander.airborne or self._armed_s > _SPOOL_UP_S:
            body.fly(*guidance.steer(commander.mode, body.position_m, body.velocity_mps), step_s)
        else:
            guidance.reset(body.position_m)
            body.fly(None, np.zeros(3), step_s)
        for name, due_s in self._due_s.items():
            if commander.now_s >= due_s - 1e-6:
                self._due_s[name] = max(due_s + self._periods_s[name], commander.now_s)
                self._report(name)

    def beat_now(self) -> None:
        self._due_s["HEARTBEAT"] = 0.0

    def _obey(self, message: Any) -> int:
        command, commander = message.command, self.commander
        whole = [int(one) if math.isfinite(one) else -1 for one in (message.param1, message.param2)]
        if command == mavlink.MAV_CMD_DO_SET_MODE:
            self.codec.command_ack_send(command, ACCEPTED)  # PX4's receiver, before its verdict
            mode = packed_mode(whole[1], int(np.nan_to_num(message.param3, posinf=0, neginf=0)))
            return commander.choose(Mode(mode)) if mode in list(Mode) else mavlink.MAV_RESULT_DENIED
        if command == mavlink.MAV_CMD_COMPONENT_ARM_DISARM:
            return commander.arm(whole[0] == 1)
        if command in _MODES:
            return commander.choose(_MODES[command])
        if command in (mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, mavlink.MAV_CMD_REQUEST_MESSAGE):
            name = getattr(mavlink.mavlink_map.get(whole[0]), "msgname", "")
            if name in self._due_s:
                self._due_s[name] = commander.now_s
                if command == mavlink.MAV_CMD_SET_MESSAGE_INTERVAL and whole[1]:
                    self._periods_s[name] = whole[1] / 1e6 if whole[1] > 0 else math.inf
            return int(ACCEPTED)
        return int(mavlink.MAV_RESULT_UNSUPPORTED)

    def _take_setpoint(self, message: Any) -> None:
        """One in a frame that PX4 does not know is dropped, and does not count as a stream."""
        frame, local = message.coordinate_frame, message.get_type().endswith("NED")
        ignored = np.array(
            [message.type_mask >> bit & 1 for bit in (1, 0, 2, 4, 3, 5, 7, 6, 8)], bool
        )
        if local and frame == mavlink.MAV_FRAME_LOCAL_NED:
            goal_m = self._zero_m + swap_axes(np.array([message.x, message.y, message.z]))
        elif not local and frame in (5, 6):  # above the sea, and above home
            altitude_m = message.alt + (self._frame.altitude_m if frame == 6 else 0.0)
            goal_m = self._frame.place_m(message.lat_int / 1e7, message.lon_int / 1e7, altitude_m)
            ignored[:3] = ignored[:3].any()
        else:
            return
        rates = np.array(
            [[message.vx, message.vy, message.vz], [message.afx, message.afy, message.afz]]
        )
        rows: Floats = np.array([goal_m, *map(swap_axes, rates)])
        rows[ignored.reshape(3, 3) | ~np.isfinite(rows)] = np.nan
        if not np.isnan(rows).all():
            self._guidance.setpoint = Setpoint(rows[0], *np.nan_to_num(rows[1:]))
            self.commander.setpoint_s = self.commander.now_s

    def _report(self, name: str) -> None:
        codec, commander, body = self.codec, self.commander, self.body
        boot_ms, velocity_mps = round(commander.now_s * 1e3) % 2**32, swap_axes(body.velocity_mps)
        if name == "HEARTBEAT":
            flags = _OFFBOARD_FLAGS if commander.mode == Mode.OFFBOARD else _AUTO_FLAGS
            flags |= mavlink.MAV_MODE_FLAG_SAFETY_ARMED * commander.armed
            kinds = mavlink.MAV_TYPE_QUADROTOR, mavlink.MAV_AUTOPILOT_PX4
            codec.heartbeat_send(*kinds, flags, commander.mode, commander.status)
        elif name == "SYS_STATUS":
            left = 1.0 - self._armed_s / self._settings.drain_s
            percent = round(100.0 * max(left, self._settings.least_battery_fraction))
            check = mavlink.MAV_SYS_STATUS_PREARM_CHECK
            health = check * commander.may_arm
            codec.sys_status_send(check, check, health, 0, 2**16 - 1, -1, percent, *[0] * 6)
        elif name == "EXTENDED_SYS_STATE":
            codec.extended_sys_state_send(0, self._landed_state())
        elif name == "LOCAL_POSITION_NED":
            local_m = swap_axes(body.position_m - self._zero_m)
            codec.local_position_ned_send(boot_ms, *local_m, *velocity_mps)
        elif name == "GPS_GLOBAL_ORIGIN":
            codec.gps_global_origin_send(*self._whole_units(self._zero_m))
        else:
            place, up_mm = self._whole_units(body.position_m), round(body.position_m[2] * 1e3)
            cm_per_s = (round(100.0 * one) for one in velocity_mps.clip(-300.0, 300.0))
            codec.global_position_int_send(boot_ms, *place, up_mm, *cm_per_s, 0)

    def _landed_state(self) -> int:
        if not self.commander.airborne:
            return int(mavlink.MAV_LANDED_STATE_ON_GROUND)
        if self.commander.mode == Mode.TAKEOFF:
            return int(mavlink.MAV_LANDED_STATE_TAKEOFF)
        landing = self._guidance.descending
        return int(mavlink.MAV_LANDED_STATE_LANDING if landing else mavlink.MAV_LANDED_STATE_IN_AIR)

    def _whole_units(self, place_m: Floats) -> tuple[int, int, int]:
        latitude_deg, longitude_deg, altitude_m = self._frame.geodetic(place_m)
        return round(latitude_deg * 1e7), round(longitude_deg * 1e7), round(altitude_m * 1e3)
