"""Fly scripted tests over MAVLink, and give each a verdict."""

import argparse
import json
import sys
import tempfile
from datetime import datetime
from pathlib import Path

from uavmec.cli.arguments import (
    declare_policy,
    declare_scenario,
    declare_vehicles,
    flight_options,
    positive_number,
    whole_number,
)
from uavmec.errors import UserError

EXAMPLE = "uavmec fly --backend gazebo --uavs 3 --wind 5 --tests mission,no-fly"
_SPEEDS = {"kinematic": 20.0, "gazebo": 5.0, "px4": 3.0}


def declare(parser: argparse.ArgumentParser) -> None:
    declare_scenario(parser)
    declare_policy(parser)
    parser.add_argument("--uavs", type=whole_number(1), metavar="N", help="(the scenario's)")
    parser.add_argument(
        "--tests",
        type=lambda text: text.split(","),
        default=["mission"],
        metavar="A,B,...",
        help="of mission (the default), crossing, no-fly, lost-setpoints, killed-node, "
        "stalled-node, low-battery and rollout; or all",
    )
    parser.add_argument("--slots", type=whole_number(1), help="of the mission (one episode)")
    parser.add_argument(
        "--speed",
        type=positive_number,
        metavar="X",
        help="simulated seconds per second, at most (kinematic 20, gazebo 5, px4 3, --connect 1)",
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="a new one for logs and plots (in runs/)"
    )
    declare_vehicles(parser)


def run(arguments: argparse.Namespace) -> int:
    from uavmec.files import make_empty_folder, make_writable_folder
    from uavmec.flight.airfield import MAX_SPEED, check_options
    from uavmec.policy.loading import load_policy
    from uavmec.scenario.loading import load_scenario
    from uavmec.scenario.schema import AccessScenario
    from uavmec.study.flights import flying
    from uavmec.study.flights.scripts import SCRIPTS

    count = [f"uavs.count={arguments.uavs}"] if arguments.uavs else []
    scenario = load_scenario(arguments.scenario, [*arguments.overrides, *count])
    if isinstance(scenario, AccessScenario):
        raise UserError("the UAVs of access do not fly; give swarm or fleet")
    load_policy(arguments.policy, scenario)
    options = flight_options(arguments)
    check_options(scenario, options)
    speed = arguments.speed or (1.0 if options.connect else _SPEEDS[options.backend])
    if not 0.1 <= speed <= MAX_SPEED:
        raise UserError(f"--speed is {speed:g}; vehicles fly at 0.1 to {MAX_SPEED:g}")
    slots = arguments.slots or scenario.episode_slots
    plan = flying.Plan(scenario, options, arguments.policy, arguments.seed, slots, speed)
    names = list(dict.fromkeys(arguments.tests))
    if names == ["all"]:
        names = [name for name in SCRIPTS if not flying.unfit(name, plan)]
    for name in names:
        if name not in SCRIPTS:
            raise UserError(f"--tests: there is no {name!r}; choose from {', '.join(SCRIPTS)}")
        if why := flying.unfit(name, plan):
            raise UserError(f"--tests: {name} cannot be flown; {why}")
    if options.connect and len(names) > 1:
        raise UserError("--tests: a vehicle that is already running flies one test; name one")
    if out := arguments.out:
        make_empty_folder(out)
    else:
        make_writable_folder(Path("runs"))
        out = Path(tempfile.mkdtemp(prefix=f"flight-{datetime.now():%Y%m%d-%H%M%S}-", dir="runs"))
    flights = {}
    for name in names:
        print(f"flying {name} on {options.backend}", file=sys.stderr, flush=True)
        flights[name] = flying.fly(name, plan, out / name)
        text = flying.as_text(name, flights[name])
        print(text, file=sys.stderr if arguments.json else sys.stdout, flush=True)
    about = {"backend": options.backend, "uavs": scenario.uavs.count, "wind_mps": options.wind_mps}
    found = about | flying.overall(flights)
    if arguments.json:
        print(json.dumps(found))
    return int(not found["passed"])
