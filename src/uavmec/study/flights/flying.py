"""Running flight tests: the vehicles, the flight, the logs and the verdict."""

import math
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from uavmec.agents.local import LocalSwarm
from uavmec.agents.run import Run
from uavmec.errors import RunError
from uavmec.flight.airfield import FlightOptions, Vehicles, arrange, start_patience_s
from uavmec.flight.duty import Duty, duty_of, with_margin
from uavmec.flight.link import Link
from uavmec.flight.ports import open_port
from uavmec.rollout.host import Host
from uavmec.scenario import derived
from uavmec.scenario.loading import check_safety
from uavmec.scenario.schema import FlyingScenario, SwarmScenario
from uavmec.stopping import stop_signals
from uavmec.study.flights import tracks
from uavmec.study.flights.scripts import SCRIPTS, Script, Stage
from uavmec.study.flights.session import Session

MAX_TRACKING_ERROR_M = 10.0
_RING_M, _RING_GAP_M = 120.0, 80.0  # the least radius of the homes' ring, and room on it for each
_POLL_S = 0.002
_LANDING_S = 600.0

Wiring = tuple[list[Link], Callable[[], float]]  # and a way to let a moment pass
Wire = Callable[[Vehicles, Sequence[Duty], Sequence[Path]], AbstractContextManager[Wiring]]


@dataclass(frozen=True)
class Plan:
    scenario: FlyingScenario
    options: FlightOptions
    policy: str
    seed: int
    slots: int
    speed: float


def unfit(name: str, plan: Plan) -> str:
    """Why that test cannot be flown, if it cannot."""
    script = SCRIPTS[name]
    if plan.scenario.uavs.count < script.least_uavs:
        return f"it needs {script.least_uavs} UAVs"
    if script.swarm_only and not isinstance(plan.scenario, SwarmScenario):
        return "it needs a swarm scenario"
    return "it needs vehicles that uavmec starts" if script.drains and plan.options.connect else ""


@contextmanager
def over_ports(
    vehicles: Vehicles, duties: Sequence[Duty], logs: Sequence[Path]
) -> Iterator[Wiring]:
    with ExitStack() as stack:
        signals, links, host = stack.enter_context(stop_signals()), list[Link](), None
        if vehicles.command:
            host = stack.enter_context(subprocess.Popen(vehicles.command, start_new_session=True))
            stack.callback(host.terminate)
        for url, duty, log in zip(vehicles.urls, duties, logs, strict=True):
            links.append(Link(open_port(url), duty, log.open("wb")))
            stack.callback(links[-1].close)

        def wait() -> float:
            time.sleep(_POLL_S)
            if signals or (host and host.poll() is not None):
                raise RunError(
                    "the flight was stopped" if signals else "the vehicles' process ended"
                )
            return time.monotonic()

        for link in links:
            stack.callback(link.land, at_once=True)
            link.start()
        yield links, wait


def fly(name: str, plan: Plan, folder: Path, wire: Wire = over_ports) -> dict[str, Any]:
    script = SCRIPTS[name]
    stage = _set_stage(name, script, plan, folder)
    scenario, figures = stage.scenario, dict[str, Any]()
    run = Run(scenario, plan.seed, 0)
    pads_m = (stage.homes_m * [1.0, 1.0, 0.0]).tolist()
    vehicles = arrange(scenario, plan.options, pads_m, plan.speed, script.drains)
    folder.mkdir(parents=True, exist_ok=True)
    policy = script.policy(stage)
    LocalSwarm(run, policy).run_slots(1)  # so that nothing compiles in the air
    duties = [
        duty_of(scenario, uav, home_m, vehicles.arming, plan.speed)
        for uav, home_m in enumerate(stage.homes_m)
    ]
    logs = [folder / f"{uav}.tlog" for uav in run.roster.uavs]
    with wire(vehicles, duties, logs) as (links, wait), ThreadPoolExecutor(1) as background:
        session = Session(run, policy, links, wait, Host(defer=background.submit))
        session.take_off(start_patience_s(scenario, plan.options, plan.speed))
        checks = script.fly(session, stage, figures)
        checks["all landed"] = session.land(_LANDING_S + scenario.uavs.height_m)
        doings = (link.sighting().doing for link in links)
        figures["vehicles"] = dict(zip(run.roster.uavs, doings, strict=True))
    flown = [tracks.read_track(log, scenario) for log in logs]
    tracks.plot(flown, scenario, f"{name} on {plan.options.backend}", folder / "tracks.png")
    figures |= tracks.measure(flown, scenario)
    checks |= _usual_checks(scenario, figures) | script.afterwards(stage, figures)
    return {"passed": all(checks.values()), **figures, "checks": checks, "folder": str(folder)}


def _set_stage(name: str, script: Script, plan: Plan, folder: Path) -> Stage:
    """All but the mission start close together, unless the scenario says where."""
    scenario = with_margin(plan.scenario)
    uavs, safety = scenario.uavs, scenario.safety
    if name != "mission" and not (uavs.positions_m or safety.fence_m or safety.no_fly_m):
        radius_m = max(_RING_M, _RING_GAP_M * uavs.count / (2.0 * math.pi))
        if not plan.options.connect and 3.0 * radius_m < scenario.area_m:
            angles = np.arange(uavs.count) * 2.0 * math.pi / uavs.count
            ring_m = scenario.area_m / 2.0 + radius_m * np.c_[np.cos(angles), np.sin(angles)]
            uavs = uavs.model_copy(update={"positions_m": tuple(map(tuple, ring_m.tolist()))})
            scenario = scenario.model_copy(update={"uavs": uavs})
    homes_m = derived.uav_starts_m(scenario, Run(scenario, plan.seed, 0).episode)
    if uavs.positions_m is None:  # random ones must not move with a new zone
        uavs = uavs.model_copy(update={"positions_m": tuple(map(tuple, homes_m[:, :2].tolist()))})
        scenario = scenario.model_copy(update={"uavs": uavs})
    stage = Stage(plan.scenario, scenario, homes_m, plan.policy, plan.seed, plan.slots, folder)
    scenario = scenario.model_copy(
        update={"safety": safety.model_copy(update=script.safety(stage))}
    )
    check_safety(scenario, f"the {name} test")
    return replace(stage, scenario=scenario)


def _usual_checks(scenario: FlyingScenario, figures: dict[str, Any]) -> dict[str, bool]:
    flight, error_m = scenario.flight, figures["tracking_error_m"]
    separation_m, speed_mps = figures["min_separation_m"], figures["max_setpoint_speed_mps"]
    return {
        "no fence was breached": figures["fence_breaches"] == 0,
        "the separation was kept": separation_m is None or separation_m >= flight.separation_m,
        "setpoints were tracked": error_m is not None and error_m < MAX_TRACKING_ERROR_M,
        "setpoints kept the speed limit": speed_mps < flight.max_speed_mps + 0.01,
    }


def overall(flights: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """The worst of each figure."""

    def known(key: str) -> list[float]:
        return [one[key] for one in flights.values() if one.get(key) is not None]

    costs = {key: known(key)[0] for key in ("cost", "simulated_cost") if known(key)}
    return {
        "passed": all(known("passed")),
        "min_separation_m": min(known("min_separation_m"), default=None),
        "fence_breaches": sum(known("fence_breaches")),
        "tracking_error_m": max(known("tracking_error_m"), default=None),
        **costs,
        "flights": flights,
    }


def as_text(name: str, flight: dict[str, Any]) -> str:
    shown = {
        "least separation {:.1f} m": "min_separation_m",
        "{} fence breaches": "fence_breaches",
        "p95 tracking error {:.1f} m": "tracking_error_m",
        "cost {:.3f}": "cost",
        "{:.3f} in the simulator": "simulated_cost",
        "{} moves cut": "shortened_moves",
    }
    parts = [text.format(flight[key]) for text, key in shown.items() if flight.get(key) is not None]
    lines = [f"{name}: {'passed' if flight['passed'] else 'FAILED'}", ", ".join(parts)]
    lines += [f"not so: {check}" for check, held in flight["checks"].items() if not held]
    lines += [f"{uav}: {state}" for uav, state in flight["vehicles"].items() if state != "landed"]
    return "\n  ".join([*lines, f"logs and plot: {flight['folder']}"])
