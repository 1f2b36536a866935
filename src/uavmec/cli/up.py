"""Run the swarm as ROS 2 nodes on this machine."""

import argparse
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from uavmec.cli.arguments import (
    Parser,
    declare_pairs,
    declare_policy,
    declare_port,
    declare_scenario,
    declare_vehicles,
    flight_options,
    positive_number,
    whole_number,
)
from uavmec.jobs.outcome import USUAL_TIMEOUT_S

if TYPE_CHECKING:
    from uavmec.ros.options import SwarmOptions

EXAMPLE = "uavmec up swarm --slots 100 --speed max"
_SPEEDS = (0.001, 1000.0)


def _speed(text: str) -> float:
    speed = math.inf if text == "max" else positive_number(text)
    if text != "max" and not _SPEEDS[0] <= speed <= _SPEEDS[1]:
        raise argparse.ArgumentTypeError(
            f"{text} is not max, or from {_SPEEDS[0]} to {_SPEEDS[1]:g}"
        )
    return speed


def _seconds(text: str) -> float:
    if not 0.1 <= (seconds := positive_number(text)) <= 1e6:
        raise argparse.ArgumentTypeError(f"{text} is not from 0.1 to 1,000,000")
    return seconds


def declare(parser: argparse.ArgumentParser) -> None:
    declare_scenario(parser)
    declare_policy(parser)
    parser.add_argument(
        "--slots", type=whole_number(0), help="how many to run (one episode); 0 runs until Ctrl-C"
    )
    parser.add_argument(
        "--speed",
        type=_speed,
        default=1.0,
        metavar="X|max",
        help="simulated seconds per second (1), up to 20 with vehicles; "
        "max runs in lock step, and equals the simulator",
    )
    parser.add_argument(
        "--home",
        type=Path,
        metavar="DIR",
        help="keep the keys and policy versions here, and go on from them (a new folder each run)",
    )
    parser.add_argument(
        "--no-train", action="store_true", help="do not fine-tune the terminals' actor as it runs"
    )
    declare_pairs(parser, "--live", "a setting of that training, such as explore=false", "live")
    parser.add_argument(
        "--handler",
        action="append",
        default=[],
        metavar="NAME=SOURCE",
        help="run jobs of this name by MODEL.onnx or FILE.py:FUNCTION; may be repeated",
    )
    parser.add_argument(
        "--handler-timeout",
        type=_seconds,
        default=USUAL_TIMEOUT_S,
        metavar="S",
        help=f"end a handler that takes longer ({USUAL_TIMEOUT_S:g})",
    )
    parser.add_argument(
        "--respawn",
        type=_seconds,
        metavar="S",
        help="go on when a node's process dies, and start it again after this long",
    )
    parser.add_argument(
        "--record", type=Path, metavar="DIR", help="write a rosbag2 in this new one"
    )
    parser.add_argument("--no-dashboard", action="store_true", help="serve no page")
    declare_port(parser)
    parser.add_argument("--flight-logs", type=Path, metavar="DIR", help="for each vehicle's .tlog")
    declare_vehicles(parser, "model")


def _options(arguments: argparse.Namespace) -> "SwarmOptions":
    from uavmec.ros.options import SwarmOptions

    return SwarmOptions(
        scenario=arguments.scenario,
        overrides=arguments.overrides,
        policy=arguments.policy,
        seed=arguments.seed,
        slots=arguments.slots,
        speed=arguments.speed,
        json=arguments.json,
        home=arguments.home,
        train=not arguments.no_train,
        live=arguments.live,
        flight=flight_options(arguments),
        flight_logs=arguments.flight_logs,
        handlers=arguments.handler,
        handler_timeout_s=arguments.handler_timeout,
        respawn_s=arguments.respawn,
        dashboard=not arguments.no_dashboard,
        port=arguments.port,
        record=arguments.record,
    )


def options_from(words: Sequence[str]) -> "SwarmOptions":
    """For launch files, whose arguments mean what this command's do."""
    parser = Parser("uavmec up", __doc__, EXAMPLE)
    declare(parser)
    return _options(parser.parse_args(words))


def run(arguments: argparse.Namespace) -> int:
    from uavmec.ros.description import describe
    from uavmec.ros.supervisor import supervise

    if sys.stderr.isatty():
        print("starting; a first run takes longer, to compile the physics", file=sys.stderr)
    stop_signal = supervise(describe(_options(arguments)))
    return 0 if stop_signal is None or arguments.slots == 0 else 128 + stop_signal
