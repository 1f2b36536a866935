"""A vehicle, as a UAV's state machine sees it."""

from enum import StrEnum
from typing import NamedTuple, Protocol

from uavmec.arrays import Floats


class State(StrEnum):
    WAITING = "waiting"
    CLIMBING = "climbing"
    FLYING = "flying"  # the only state in which it takes moves
    RETURNING = "returning alone"
    LANDING = "landing"
    LANDED = "landed"
    RELEASED = "released"  # to a pilot or a failsafe, for good


class Sighting(NamedTuple):
    state: State
    why: str  # it waits, returns, or was released
    time_s: float  # on its own clock
    position_m: Floats
    goal_m: Floats  # where the moves so far end
    error_m: float  # from its setpoint; infinite while its position is stale
    busy_s: float  # until those moves are done
    battery_fraction: float
    on_ground: bool

    @property
    def doing(self) -> str:
        return f"{self.state}: {self.why}" if self.why else str(self.state)


class Autopilot(Protocol):
    """No call waits for the vehicle."""

    def sighting(self) -> Sighting: ...

    def move(self, goal_m: Floats, duration_s: float) -> None: ...

    def land(self) -> None: ...

    def take_off(self) -> None: ...
