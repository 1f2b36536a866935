"""The companion computer's side of a flight. It has no clock or socket.

- It arms only as its duty allows, and only at its home, or where a simulated vehicle has landed.
- A vehicle that has left offboard unasked is never sent a setpoint or a command again: PX4 would
  go back to offboard by itself if the stream resumed.
- Paths run on the vehicle's clock. What concerns the health of software runs on the wall clock.
"""

import math
from typing import Any

import numpy as np
from pymavlink.dialects.v20 import common as mavlink

from uavmec.arrays import Floats
from uavmec.flight.autopilot import Sighting, State
from uavmec.flight.course import Course
from uavmec.flight.duty import Duty
from uavmec.flight.px4 import OFFBOARD_LOSS_S, Mode, mode_name, mode_parameters
from uavmec.flight.readings import Readings
from uavmec.flight.sender import POSITION_PERIOD_S, Sender
from uavmec.physics.walls import keeps_clear, way_to

_STREAM_FIRST_S = 1.0  # before offboard is asked for
_POSITION_LATE_S = 0.5
_ARRIVED_M = 2.0
_LEAST_HOME_RANGE_M = 5.0
_STEERED = (State.CLIMBING, State.FLYING, State.RETURNING, State.LANDING)


class Client:
    def __init__(self, duty: Duty, codec: Any) -> None:
        self.duty, self.readings = duty, Readings(duty.frame)
        self.state, self.why = State.WAITING, "no PX4 has been heard"
        self._sender = Sender(codec, self.readings, duty.frame)
        self._course, self._speed = self._hold_at(duty.home_m), max(duty.speed, 1.0)
        self.now_s = self._wall_s = self._vehicle_s = 0.0
        self._located_wall_s = self._beat_wall_s = self._streamed_wall_s = -math.inf
        self._ordered_wall_s, self._heard_wall_s, self._messages = math.inf, 0.0, 0
        self._streamed_s = self._streaming_from_s = math.inf
        self._left_offboard = self._asked_to_land = self._lands_itself = False

    def sighting(self) -> Sighting:
        readings, course = self.readings, self._course
        at_m = self.duty.home_m if readings.position_m is None else readings.position_m
        error_m = math.dist(at_m, course.at(self.now_s).position_m)
        return Sighting(
            *(self.state, self.why, self.now_s, at_m, course.goal_m),
            error_m=math.inf if self._position_age_s > _POSITION_LATE_S else error_m,
            busy_s=max(course.end_s - self.now_s, 0.0),
            battery_fraction=readings.battery_fraction,
            on_ground=readings.on_ground,
        )

    def move(self, goal_m: Floats, duration_s: float) -> None:
        """The walls are checked here too, so that they do not rest on the caller."""
        self._ordered_wall_s = self._wall_s + duration_s / self._speed
        start_m, end_m = _level(self._course.goal_m), _level(goal_m)
        safe = np.isfinite(end_m).all() and keeps_clear(self.duty.airspace, start_m, end_m)
        if self.state == State.FLYING and safe:
            self._course.add(np.array([*end_m, self.duty.home_m[2]]), self.now_s, duration_s)

    def land(self, at_once: bool = False) -> None:
        """Where its moves end, or else where it is."""
        if self.state == State.FLYING or (at_once and self.state in _STEERED):
            self._enter(State.LANDING)
            self._asked_to_land |= at_once
        elif at_once and self.state == State.WAITING:
            self.release("its node is stopping")

    def release(self, why: str) -> None:
        self._enter(State.RELEASED, why)

    def take_off(self) -> None:
        if self.state == State.LANDED and self.duty.arming == "always":
            self._enter(State.WAITING)

    def step(self, wall_s: float) -> None:
        """After `readings` has taken all that has come."""
        wall_s *= min(self.duty.speed, 1.0)  # a slowed vehicle is slow to answer, too
        moved_on = self._keep_time(wall_s)
        if wall_s >= self._beat_wall_s + 1.0 / self._speed:
            self._beat_wall_s = wall_s
            self._sender.heartbeat()
        if self.readings.address is None:
            return
        if self.state in _STEERED:
            self._mind_the_mode()
        if self.state != State.RELEASED:
            self._sender.set_rates(wall_s)
        streams = self._prepare() if self.state == State.WAITING else self._steer()
        if streams and (moved_on or wall_s >= self._streamed_wall_s + POSITION_PERIOD_S):
            self._streamed_s, self._streamed_wall_s = self.now_s, wall_s
            due_s = self.now_s + POSITION_PERIOD_S / 2.0  # the middle of the time that it holds
            self._sender.setpoint(due_s, self._course.at(due_s))

    @property
    def _position_age_s(self) -> float:
        return self._wall_s - self._located_wall_s

    def _keep_time(self, wall_s: float) -> bool:
        """True if the vehicle has given a new position. Without one, time goes on by reckoning."""
        self._wall_s, vehicle_s = wall_s, self.readings.time_s
        if self.readings.messages != self._messages:
            self._heard_wall_s, self._messages = wall_s, self.readings.messages
        moved_on = vehicle_s != self._vehicle_s
        if moved_on:
            rebooted = vehicle_s < self._vehicle_s - 1.0
            if rebooted and self.state in _STEERED:
                self.release("its autopilot restarted")
            self.now_s = self._vehicle_s = vehicle_s
            self._located_wall_s = wall_s
        elif _POSITION_LATE_S < self._position_age_s < math.inf:
            self.now_s = self._vehicle_s + self._position_age_s * self._speed
        return moved_on

    def _mind_the_mode(self) -> None:
        readings = self.readings
        landing = readings.mode == Mode.LAND or (self._lands_itself and readings.on_ground)
        if self._asked_to_land and not readings.armed:
            self._enter(State.LANDED, self.why)
        elif self._asked_to_land and landing:
            self._lands_itself = True
        elif readings.mode != Mode.OFFBOARD or not readings.armed:
            who = "a failsafe" if readings.in_failsafe else "a pilot"
            what = f"put it in {mode_name(readings.mode)}" if readings.armed else "disarmed it"
            self.release(f"{who} {what}")
        elif self._vehicle_s - self._streamed_s > OFFBOARD_LOSS_S * self._speed + 0.2:
            self.release("its setpoints stopped for so long that PX4 took over")
        elif self.duty.arming != "always" and self._wall_s > self._heard_wall_s + OFFBOARD_LOSS_S:
            # A simulator of our own that falls silent has only paused.
            self.release("its link was down for so long that PX4 took over")

    def _prepare(self) -> bool:
        """True once it streams."""
        readings, duty, at_m = self.readings, self.duty, self.readings.position_m
        if readings.armed and readings.in_failsafe:
            if duty.resumes:
                self.why = "its failsafe has yet to land it"
            else:
                self.release("it was found in a failsafe")
            return False
        if at_m is None or self._position_age_s > _POSITION_LATE_S:
            self.why = "it has no position"
            return False
        room_m = max(duty.airspace.margin_m, _LEAST_HOME_RANGE_M)
        range_m = math.dist(at_m[:2], duty.home_m[:2])
        has_flown = self._asked_to_land or duty.resumes
        if range_m > room_m and not (duty.arming == "always" and has_flown):
            self.why = (
                f"it is {range_m:,.0f} m from its home; put it within {room_m:.0f} m, or correct "
                "origin and uavs.positions_m"
            )
            return False
        if readings.on_ground and abs(at_m[2]) > 2.0 * room_m:
            self.why = f"it stands {at_m[2]:+,.0f} m from origin.altitude_m; correct that"
            return False
        self._left_offboard |= readings.mode != Mode.OFFBOARD
        ours = duty.arming == "always" or (duty.arming == "once" and readings.on_ground)
        if not (ours or self._left_offboard):  # PX4 goes back to offboard after a landing
            self.why = "it is still in offboard; a pilot must choose another mode first"
            return False
        self._course = self._hold_at(at_m)
        self._streaming_from_s = min(self._streaming_from_s, self.now_s)
        if readings.armed and readings.mode == Mode.OFFBOARD:
            self._enter(State.CLIMBING)
            self._course.add(np.array([*at_m[:2], duty.home_m[2]]), self.now_s)
            self._asked_to_land = self._lands_itself = False
        elif not ours or (readings.armed and readings.on_ground):
            self.why = "a pilot must arm it and switch it to offboard"
        elif self.now_s >= self._streaming_from_s + _STREAM_FIRST_S:
            self._arm()
        return True

    def _arm(self) -> None:
        readings, insist = self.readings, self._sender.insist
        if readings.battery_fraction <= self.duty.reserve_fraction:
            self.why = "its battery is nearly empty"
        elif not (readings.may_arm or readings.armed):
            self.why = "its pre-arm checks fail; with NAV_DLL_ACT above 0 it needs a ground station"
        elif readings.mode != Mode.OFFBOARD:
            self.why = "it has yet to enter offboard"
            insist(self._wall_s, mavlink.MAV_CMD_DO_SET_MODE, *mode_parameters(Mode.OFFBOARD))
        else:
            self.why = "it has yet to arm"
            insist(self._wall_s, mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1, 0)

    def _steer(self) -> bool:
        """True while it streams."""
        if self.state not in _STEERED:
            return False
        ended = self._course.has_ended(self.now_s)
        if self.state in (State.CLIMBING, State.FLYING) and (why := self._reason_to_return()):
            self._return(why)
        elif self.state == State.CLIMBING and ended and self.sighting().error_m < _ARRIVED_M:
            self._enter(State.FLYING)
        elif self.state == State.RETURNING and ended:
            self._enter(State.LANDING, self.why)
        elif self.state == State.LANDING and (ended or self._asked_to_land):
            self._asked_to_land = True
            if self._lands_itself:
                return False
            self._sender.insist(self._wall_s, mavlink.MAV_CMD_NAV_LAND)
        return True

    def _reason_to_return(self) -> str:
        """Until then it holds, since its course ends with the last move."""
        duty = self.duty
        if self._position_age_s > duty.stale_s:
            return "its position is stale"
        if self.state == State.FLYING and self._wall_s > self._ordered_wall_s + duty.stale_s:
            return "its node gives it no moves"
        low = self.readings.battery_fraction <= duty.reserve_fraction
        return "its battery is nearly empty" if low else ""

    def _return(self, why: str) -> None:
        duty, course = self.duty, self._course
        at_m, home_m = _level(course.goal_m), _level(duty.home_m)
        if self.state == State.CLIMBING or not duty.return_height_m:
            self._asked_to_land = self.state == State.CLIMBING
            self._enter(State.LANDING, why)
            return
        self._enter(State.RETURNING, why)
        for _ in range(len(duty.airspace.corners_m) + 2):
            course.add(np.array([*at_m, duty.return_height_m]), self.now_s)
            turn_m = way_to(duty.airspace, at_m, home_m)[:2]
            at_m = turn_m if keeps_clear(duty.airspace, at_m, turn_m) else at_m

    def _enter(self, state: State, why: str = "") -> None:
        self.state, self.why = state, why
        self._streaming_from_s = self._ordered_wall_s = math.inf
        self._sender.forget_commands()

    def _hold_at(self, place_m: Floats) -> Course:
        return Course(place_m, self.duty.max_speed_mps, self.duty.smoothing_s)


def _level(place_m: Floats) -> tuple[float, float]:
    return float(place_m[0]), float(place_m[1])
