"""What a swarm is asked to do, and what that means for its nodes and vehicles."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from uavmec.agents.run import Run
from uavmec.errors import UserError
from uavmec.files import make_empty_folder
from uavmec.flight.airfield import MAX_SPEED, FlightOptions, Vehicles, arrange
from uavmec.flight.duty import margin_m, with_margin
from uavmec.jobs.handlers import handler_sources
from uavmec.jobs.outcome import USUAL_TIMEOUT_S
from uavmec.policy.loading import load_policy
from uavmec.rollout.settings import live_settings
from uavmec.scenario import derived
from uavmec.scenario.loading import load_scenario
from uavmec.scenario.schema import AccessScenario, FleetScenario, Scenario
from uavmec.scenario.terrain import backhaul_terrain
from uavmec.worlds.demand import Demand

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SwarmOptions:
    scenario: str = "swarm"
    overrides: Sequence[str] = ()
    policy: str = "shipped"
    seed: int = 0
    slots: int | None = None  # None for the scenario's episode, 0 for no end
    speed: float = 1.0  # infinite for lock step
    json: bool = False
    home: Path | None = None
    train: bool = True
    live: Sequence[str] = ()
    flight: FlightOptions = field(default_factory=FlightOptions)
    flight_logs: Path | None = None
    handlers: Sequence[str] = ()
    handler_timeout_s: float = USUAL_TIMEOUT_S
    respawn_s: float | None = None
    dashboard: bool = True
    port: int = 0
    record: Path | None = None


def checked_scenario(options: SwarmOptions) -> Scenario:
    scenario = load_scenario(options.scenario, options.overrides)
    load_policy(options.policy, scenario)
    live_settings(options.live)
    if not isinstance(scenario, FleetScenario):
        Demand(scenario)
    elif options.handlers:
        raise UserError("fleet has no terminals to take jobs; give access or swarm, or no handler")
    if not isinstance(scenario, AccessScenario):
        backhaul_terrain(scenario)
    handler_sources(options.handlers)
    if options.record:
        make_empty_folder(options.record, "--record")
    return scenario


def shared_parameters(options: SwarmOptions) -> dict[str, Any]:
    return {
        "scenario": options.scenario,
        "overrides": list(options.overrides),
        "policy": options.policy,
        "seed": options.seed,
        "json": options.json,
        "train": options.train,
        "live": list(options.live),
        "handlers": list(options.handlers),
        "handler_timeout_s": options.handler_timeout_s,
        "record": str(options.record or ""),
        "flight_logs": str(options.flight_logs or ""),
    }


def vehicles_of(options: SwarmOptions, scenario: Scenario) -> Vehicles | None:
    """None where UAVs move by the model, or not at all."""
    flight, lock_step = options.flight, math.isinf(options.speed)
    if isinstance(scenario, AccessScenario) or lock_step or flight.backend == "model":
        if flight not in (FlightOptions(), FlightOptions("model")) or options.flight_logs:
            raise UserError(
                "there are no vehicles in access, at --speed max or with --backend model; drop "
                "that, or the options for vehicles"
            )
        return None
    if options.speed > MAX_SPEED:
        _log.info("vehicles fly at a speed of %g at most; --backend model has no limit", MAX_SPEED)
    flown = with_margin(scenario)
    drawn = isinstance(flown, FleetScenario)  # other starts need no key, and so no numba
    places_m = derived.uav_starts_m(flown, Run(flown, options.seed, 0).episode if drawn else 0)
    places_m[:, 2] *= flight.backend == "kinematic"
    return arrange(flown, flight, places_m.tolist(), min(options.speed, MAX_SPEED))


def for_vehicles(options: SwarmOptions, scenario: Scenario, simulated: bool) -> SwarmOptions:
    """Every node gets the margin, so that the gate and the trainer see it too."""
    margin = (
        [] if isinstance(scenario, AccessScenario) else [f"safety.margin_m={margin_m(scenario)}"]
    )
    cautious = [] if simulated else ["explore=false", "promote=false"]
    return replace(
        options,
        overrides=[*options.overrides, *margin],
        live=[*cautious, *options.live],
        speed=min(options.speed, MAX_SPEED),
    )
