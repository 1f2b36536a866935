"""A UAV node's vehicle, from the node's parameters."""

import math
import time
from dataclasses import replace
from datetime import datetime
from typing import BinaryIO, get_args

from uavmec.agents.schedule import start_s, tick_at
from uavmec.errors import UserError
from uavmec.flight.airfield import check_site
from uavmec.flight.autopilot import State
from uavmec.flight.duty import Arming, duty_of, with_margin
from uavmec.flight.link import Link
from uavmec.flight.ports import open_port
from uavmec.resources import user_path
from uavmec.ros.base_node import SwarmNode
from uavmec.ros.plain_node import tell
from uavmec.scenario import derived
from uavmec.scenario.roster import number_of
from uavmec.scenario.schema import AccessScenario

_LONGEST_PERIOD_S = 0.1
_REPEAT_S = 0.5  # of a tick that lasts, so that the emulator knows its clock is alive
_PATIENCE_S, _SIMULATORS_PATIENCE_S = 3.0, 30.0  # before the reason for a wait is told


class Vehicle:
    def __init__(self, node: SwarmNode, name: str, url: str) -> None:
        """It gives the node's scenario a margin. Its link has yet to be started."""
        scenario = node.run.scenario
        if isinstance(scenario, AccessScenario) or node.lock_step:
            raise UserError("connect is for the UAVs of swarm and fleet, and not in lock step")
        arming = node.setting("arming", "pilot", "who arms it: pilot, or this node: once or always")
        speed = node.speed
        logs = node.setting("flight_logs", "", "the folder for a .tlog of the flight")
        if arming not in get_args(Arming):
            raise UserError(f"arming must be one of {', '.join(get_args(Arming))}")
        self._simulated = arming == "always"
        if not self._simulated:
            check_site(scenario)
        scenario = with_margin(scenario)
        node.run = replace(node.run, scenario=scenario)
        home_m = derived.uav_starts_m(scenario, node.run.episode)[number_of(name)]
        duty = duty_of(scenario, number_of(name), home_m, arming, speed)
        resumes = node.setting("resume", False, "fly a simulated vehicle again after its failsafe")
        duty = duty._replace(resumes=resumes and self._simulated)
        self.link = Link(open_port(url), duty, _open_tlog(logs, name) if logs else None)
        self.period_s = min(start_s(1, scenario.slot_s) / speed / 2.0, _LONGEST_PERIOD_S)
        self._name, self._slot_s = name, scenario.slot_s
        self._told, self._told_s, self._has_flown = "", time.monotonic(), False
        self._tick, self._tick_s = -1, -math.inf

    @property
    def is_coming(self) -> bool:
        return self.link.sighting().state in (State.WAITING, State.CLIMBING)

    def mind(self) -> int | None:
        """Tells the operator what it does. Returns its clock's tick when that is to be sent."""
        seen, now_s = self.link.sighting(), time.monotonic()
        patience_s = _SIMULATORS_PATIENCE_S if self._simulated else _PATIENCE_S
        waits = seen.state == State.WAITING and now_s < self._told_s + patience_s
        if seen.doing != self._told and not waits:
            self._told, self._told_s = seen.doing, now_s
            if seen.why or self._has_flown or not self._simulated:
                tell(f"{self._name} is {seen.doing}")
            self._has_flown |= seen.state == State.FLYING
        tick = tick_at(seen.time_s, self._slot_s)
        if tick == self._tick and (now_s < self._tick_s + _REPEAT_S or not self.link.is_alive):
            return None  # a clock that has died must not hold up the swarm's
        self._tick, self._tick_s = tick, now_s
        return tick

    def hand_over(self) -> None:
        """One that outlives its node lands where it is, which is within the fence."""
        if not self._simulated:
            self.link.land(at_once=True)

    def close(self) -> None:
        self.hand_over()
        self.link.close(patiently=not self._simulated)


def _open_tlog(folder: str, name: str) -> BinaryIO:
    path = user_path(folder) / f"{datetime.now():%Y%m%d-%H%M%S}-{name}.tlog"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("ab")
    except OSError as error:
        raise UserError(f"{path} cannot be written: {error.strerror}") from None
