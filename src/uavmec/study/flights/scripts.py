"""The flight tests. Each sets the stage, flies between take-off and landing, and has its checks."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from uavmec.agents.swarm_uav import SwarmUav
from uavmec.arrays import Floats, Ints
from uavmec.flight.autopilot import State
from uavmec.flight.px4 import Mode
from uavmec.physics import layout
from uavmec.policy.actors import Actor, Policy
from uavmec.policy.loading import bundle_folder, load_policy
from uavmec.rollout.package import pack_bundle
from uavmec.rollout.settings import trial_settings
from uavmec.scenario import derived
from uavmec.scenario.schema import FleetScenario, FlyingScenario
from uavmec.study import drill_cases
from uavmec.study.flights.session import Session
from uavmec.worlds.evaluation import evaluate, make_world

COST_TOLERANCE = 0.15
_FIRST_SLOTS, _PATIENCE_SLOTS = 20, 600


@dataclass(frozen=True)
class Stage:
    """What a test is given."""

    written: FlyingScenario  # as `uavmec simulate` would run it
    scenario: FlyingScenario  # with a margin, and the test's own changes
    homes_m: Floats
    policy: str
    seed: int
    slots: int
    folder: Path

    @property
    def middle_m(self) -> Floats:
        """Of the homes, or beside the only one."""
        middle_m: Floats = self.homes_m[:, :2].mean(axis=0)
        return middle_m - [100.0 * (len(self.homes_m) == 1), 0.0]


Checks = dict[str, bool]
Figures = dict[str, Any]


@dataclass(frozen=True)
class Script:
    fly: Callable[[Session, Stage, Figures], Checks]  # it may add figures
    policy: Callable[[Stage], Policy | str] = lambda stage: stage.policy
    safety: Callable[[Stage], dict[str, Any]] = lambda stage: {}
    afterwards: Callable[[Stage, Figures], Checks] = lambda stage, figures: {}
    drains: dict[int, tuple[float, float]] = field(default_factory=dict)
    least_uavs: int = 1
    swarm_only: bool = False


def _mission(session: Session, stage: Stage, figures: Figures) -> Checks:
    session.fly(stage.slots)
    figures["cost"] = session.swarm.ground.summary(ended=False)["cost"]
    return _all_still_ours(session)


def _costs_the_same(stage: Stage, figures: Figures) -> Checks:
    """In fleet UAVs crowd round the stations, so the margin alone costs a quarter more."""
    scenario = stage.scenario if isinstance(stage.scenario, FleetScenario) else stage.written
    world, policy = make_world(scenario), load_policy(stage.policy, scenario)
    cost = evaluate(world, policy, stage.seed, [0], stage.slots, delays=False)["cost"]
    figures["simulated_cost"] = cost
    return {
        "the cost is near the simulator's": abs(figures["cost"] - cost) <= COST_TOLERANCE * cost
    }


def _aiming(stage: Stage) -> Policy:
    """Every UAV makes for the middle at full speed, and would fly through it."""
    flight = stage.scenario.flight

    def act(fields: Floats) -> Ints:
        east_m, north_m = (stage.middle_m - fields[:, [layout.EAST, layout.NORTH]]).T
        headings = np.rint(np.arctan2(north_m, east_m) / (2.0 * math.pi) * flight.headings)
        rest = flight.distances - 1, layout.CLOUD
        return np.array([(int(one) % flight.headings, *rest) for one in headings])

    return replace(load_policy(stage.policy, stage.scenario), uav=Actor("aiming", act))


def _converge(session: Session, stage: Stage, figures: Figures) -> Checks:
    scenario = stage.scenario
    farthest_m = np.linalg.norm(stage.homes_m[:, :2] - stage.middle_m, axis=1).max()
    session.fly(math.ceil((farthest_m / scenario.flight.max_speed_mps + 30.0) / scenario.slot_s))
    summary = session.swarm.ground.summary(ended=False)
    figures["shortened_moves"] = round(summary["shortened_moves"] * summary["slots"])
    return {
        "the safety layer cut moves": figures["shortened_moves"] > 0,
        **_all_still_ours(session),
    }


def _came_near(key: str, margins: float) -> Callable[[Stage, Figures], Checks]:
    """So that it was the safety layer, and not distance, that kept them apart."""

    def check(stage: Stage, figures: Figures) -> Checks:
        airspace = derived.airspace(stage.scenario)
        near_m = margins * (airspace.margin_m + airspace.separation_m) + airspace.max_move_m / 2.0
        return {"they came within a move of a breach": (figures[key] or math.inf) < near_m}

    return check


def _zone_in_the_middle(stage: Stage) -> dict[str, Any]:
    half_m = np.linalg.norm(stage.homes_m[:, :2] - stage.middle_m, axis=1).min() / 3.0
    corners_m = stage.middle_m + half_m * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    return {"no_fly_m": (*stage.scenario.safety.no_fly_m, tuple(map(tuple, corners_m.tolist())))}


def _lose_setpoints(session: Session, stage: Stage, figures: Figures) -> Checks:
    link = session.links[0]
    session.fly(_FIRST_SLOTS)
    link.muted = True
    taken = session.fly(_PATIENCE_SLOTS, lambda: link.client.readings.in_failsafe)
    link.muted = False
    return _left_to_its_failsafe(session, taken)


def _kill_node(session: Session, stage: Stage, figures: Figures) -> Checks:
    link = session.links[0]
    session.fly(_FIRST_SLOTS)
    link.muted = True
    del session.swarm.agents["uav_0"]
    taken = session.fly(_PATIENCE_SLOTS, lambda: link.client.readings.in_failsafe)
    link.restart_client()
    link.muted = False
    session.swarm.boot("uav_0")
    return _left_to_its_failsafe(session, taken)


def _left_to_its_failsafe(session: Session, taken: bool) -> Checks:
    link, uav = session.links[0], session.swarm.agents["uav_0"]
    retaken = session.fly(_FIRST_SLOTS, lambda: link.client.readings.mode == Mode.OFFBOARD)
    return {
        "its failsafe took it": taken,
        "it was not taken back": not retaken and link.client.state == State.RELEASED,
        "it stopped admitting": not (isinstance(uav, SwarmUav) and uav.admitting),
        **_all_still_ours(session, 1),
    }


def _stall_node(session: Session, stage: Stage, figures: Figures) -> Checks:
    """Its setpoints go on, but no move comes."""
    client = session.links[0].client
    session.fly(_FIRST_SLOTS)
    del session.swarm.agents["uav_0"]
    returned = session.fly(_PATIENCE_SLOTS, lambda: client.state == State.RETURNING)
    landed = session.fly(_PATIENCE_SLOTS, lambda: client.state == State.LANDED)
    return {"it returned alone": returned, "it landed at home": landed and _is_home(session, stage)}


def _run_battery_down(session: Session, stage: Stage, figures: Figures) -> Checks:
    client, uav = session.links[0].client, session.swarm.agents["uav_0"]
    assert isinstance(uav, SwarmUav)
    left = session.fly(_PATIENCE_SLOTS, lambda: not uav.admitting)
    figures["battery_at_return"] = client.readings.battery_fraction
    landed = session.fly(_PATIENCE_SLOTS, lambda: client.state == State.LANDED)
    return {
        "it stopped admitting at its reserve": left and not client.why,
        "it handed its backlog over": not uav.queues.held_mb.any(),
        "it landed at home": landed and _is_home(session, stage),
        "it came back into service": session.fly(_PATIENCE_SLOTS, lambda: uav.admitting),
    }


def _weaker_bundle(stage: Stage) -> str:
    drill_cases.write_edited("swarm", "uav", drill_cases.ALWAYS_FORWARDS, stage.folder / "stable")
    return str(stage.folder / "stable")


def _roll_out_and_back(session: Session, stage: Stage, figures: Figures) -> Checks:
    swarm, operator = session.swarm, session.swarm.operator()
    uavs = [one for one in swarm.agents.values() if isinstance(one, SwarmUav)]

    def running() -> set[str]:
        return {uav.pilot.keeper.version for uav in uavs}

    stable = running()
    settings = trial_settings("uav", ["block_slots=8", "burn_in_slots=4"])
    operator.order(
        "start", pack_bundle(bundle_folder("shipped", "swarm"))["uav"], settings=settings
    )
    tried = session.fly(10 * _PATIENCE_SLOTS, lambda: running() != stable)
    if tried:
        operator.order("promote", reason="a flight test")
    promoted = session.fly(_FIRST_SLOTS, lambda: not running() & stable)
    if promoted:
        operator.order("rollback", role="uav", reason="a flight test")
    return {
        "a canary flew the candidate": tried,
        "all flew it once it was promoted": promoted,
        "all went back": session.fly(_FIRST_SLOTS, lambda: running() == stable),
        **_all_still_ours(session),
    }


def _all_still_ours(session: Session, first: int = 0) -> Checks:
    lost = any(
        one.client.state in (State.RETURNING, State.RELEASED) for one in session.links[first:]
    )
    return {f"{'the others' if first else 'all'} stayed under command": not lost}


def _is_home(session: Session, stage: Stage) -> bool:
    range_m = math.dist(session.links[0].sighting().position_m[:2], stage.homes_m[0, :2])
    airspace = derived.airspace(stage.scenario)
    return range_m < airspace.separation_m + 2.0 * airspace.margin_m + airspace.max_move_m / 2.0


SCRIPTS = {
    "mission": Script(_mission, afterwards=_costs_the_same),
    "crossing": Script(
        _converge, _aiming, afterwards=_came_near("min_separation_m", 2), least_uavs=2
    ),
    "no-fly": Script(
        _converge, _aiming, _zone_in_the_middle, _came_near("min_fence_distance_m", 1)
    ),
    "lost-setpoints": Script(_lose_setpoints),
    "killed-node": Script(_kill_node),
    "stalled-node": Script(_stall_node, safety=lambda stage: {"stale_s": 2.0}),
    "low-battery": Script(_run_battery_down, drains={0: (110.0, 0.17)}, swarm_only=True),
    "rollout": Script(_roll_out_and_back, _weaker_bundle, swarm_only=True),
}
