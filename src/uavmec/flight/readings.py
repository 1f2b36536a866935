"""What a vehicle has said of itself."""

from typing import Any

from pymavlink.dialects.v20 import common as mavlink

from uavmec.arrays import Floats
from uavmec.flight.frames import Frame


class Readings:
    """Of the first PX4 that is heard. Its link may also carry other systems' messages."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self.address: tuple[int, int] | None = None  # system and component
        self.messages = 0
        self.mode = 0
        self.armed = self.in_failsafe = self.may_arm = self.on_ground = False
        self.battery_fraction = 1.0  # until it says
        self.position_m: Floats | None = None
        self.time_s = 0.0  # of that position, since its boot
        self.results: dict[int, int] = {}  # the last, by command

    def take(self, message: Any) -> None:
        kind, sender = message.get_type(), (message.get_srcSystem(), message.get_srcComponent())
        if kind == "HEARTBEAT" and message.autopilot == mavlink.MAV_AUTOPILOT_PX4:
            self.address = self.address or sender
        if sender != self.address:
            return
        self.messages += 1
        if kind == "GLOBAL_POSITION_INT" and abs(message.lat) <= 90e7:
            # Global, since each vehicle's local zero is where its own estimator happened to start.
            degrees = message.lat / 1e7, message.lon / 1e7
            self.position_m = self._frame.place_m(*degrees, message.alt / 1e3)
            self.time_s = message.time_boot_ms / 1e3
        elif kind == "HEARTBEAT":
            self.mode = message.custom_mode
            self.armed = bool(message.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)
            self.in_failsafe = message.system_status >= mavlink.MAV_STATE_CRITICAL
        elif kind == "SYS_STATUS":
            health = message.onboard_control_sensors_health
            self.may_arm = bool(health & mavlink.MAV_SYS_STATUS_PREARM_CHECK)
            if message.battery_remaining >= 0:
                self.battery_fraction = message.battery_remaining / 100.0
        elif kind == "EXTENDED_SYS_STATE":
            self.on_ground = message.landed_state == mavlink.MAV_LANDED_STATE_ON_GROUND
        elif kind == "COMMAND_ACK":
            self.results[message.command] = message.result
