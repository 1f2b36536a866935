"""What one vehicle may do, from its scenario."""

from typing import Literal, NamedTuple

from uavmec.arrays import Floats
from uavmec.flight.frames import Frame
from uavmec.physics.constants import Airspace
from uavmec.scenario import derived
from uavmec.scenario.schema import FlyingScenario, SwarmScenario

# Who arms it: a pilot; we, once; or we, after each landing too, which is for simulated ones.
Arming = Literal["pilot", "once", "always"]

_TURNING_MPS2 = 5.0  # when a move at full speed is reversed
_TRACKING_M = 5.0
_FLEET_RESERVE = 0.2


class Duty(NamedTuple):
    frame: Frame
    airspace: Airspace
    home_m: Floats  # at its station's height
    max_speed_mps: float
    smoothing_s: float
    return_height_m: float  # 0 to land where it is
    reserve_fraction: float  # at which it returns without asking the others
    stale_s: float
    arming: Arming
    speed: float  # of its clock
    resumes: bool = False  # a simulated vehicle that a failsafe has landed is flown again


def smoothing_s(scenario: FlyingScenario) -> float:
    return 2.0 * scenario.flight.max_speed_mps / _TURNING_MPS2


def margin_m(scenario: FlyingScenario) -> float:
    """The scenario's own, or room for the corner that smoothing cuts and for tracking errors."""
    if scenario.safety.margin_m is not None:
        return scenario.safety.margin_m
    return scenario.flight.max_speed_mps * smoothing_s(scenario) / 8.0 + _TRACKING_M


def with_margin(scenario: FlyingScenario) -> FlyingScenario:
    safety = scenario.safety.model_copy(update={"margin_m": margin_m(scenario)})
    return scenario.model_copy(update={"safety": safety})


def frame_of(scenario: FlyingScenario) -> Frame:
    return Frame(**scenario.origin.model_dump(exclude_none=True))


def duty_of(
    scenario: FlyingScenario, uav: int, home_m: Floats, arming: Arming, speed: float
) -> Duty:
    # One that returns alone cannot agree on moves, so it takes a level of its own, below the rest.
    level_m = 1.5 * max(scenario.flight.separation_m, _TRACKING_M)
    levels = int((scenario.uavs.height_m - scenario.safety.floor_m) // level_m)
    return Duty(
        frame=frame_of(scenario),
        airspace=derived.airspace(scenario),
        home_m=home_m,
        max_speed_mps=scenario.flight.max_speed_mps,
        smoothing_s=smoothing_s(scenario),
        return_height_m=scenario.uavs.height_m - level_m * (1 + uav % levels) if levels > 0 else 0,
        reserve_fraction=scenario.uavs.reserve_fraction / 2.0
        if isinstance(scenario, SwarmScenario)
        else _FLEET_RESERVE,
        stale_s=scenario.safety.stale_s,
        arming=arming,
        speed=speed,
    )
