"""The arguments that commands share."""

import argparse
import importlib.util
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from uavmec.errors import RunError, UserError

if TYPE_CHECKING:
    from uavmec.flight.airfield import FlightOptions

MAX_COUNT = 10**9
NEEDED_BY = {
    "training": ("torch", "onnxscript", "safetensors", "tensorboardX"),
    "a study": ("joblib", "scipy", "tabulate"),
}


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str | None, example: str, **more: Any) -> None:
        super().__init__(
            prog,
            description=description,
            epilog=f"example:\n  {example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
            **more,
        )

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See `{self.prog} --help`")


def whole_number(low: int, high: int = MAX_COUNT) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and len(text) < 30 and low <= int(text) <= high):
            raise argparse.ArgumentTypeError(
                f"{text!r} is not a whole number from {low} to {high:,}"
            )
        return int(text)

    return parse


def positive_number(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0.0 < number < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")
    return number


def declare_scenario(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "scenario",
        nargs="?",
        default="swarm",
        metavar="SCENARIO",
        help="access, fleet, swarm (the default), or a YAML file",
    )
    declare_changes(parser)


def declare_pairs(parser: argparse.ArgumentParser, option: str, what: str, dest: str) -> None:
    text = f"change {what}; may be repeated"
    parser.add_argument(
        option, action="append", default=[], dest=dest, metavar="KEY=VALUE", help=text
    )


def declare_changes(parser: argparse.ArgumentParser) -> None:
    declare_pairs(parser, "--set", "a key of the scenario", "overrides")
    parser.add_argument(
        "--seed", type=whole_number(0, 2**63 - 1), default=0, help="keys every random draw (0)"
    )
    declare_json(parser)


def declare_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object on stdout")


def declare_policy(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--policy",
        default="shipped",
        help="shipped (the default), a bundle's folder, or a baseline such as max-weight, fupc "
        "or follow",
    )


def declare_port(parser: argparse.ArgumentParser) -> None:
    text = "of the dashboard (8750, or any if that is taken)"
    parser.add_argument("--port", type=whole_number(1, 65_535), default=0, help=text)


def declare_vehicles(parser: argparse.ArgumentParser, *more_backends: str) -> None:
    group = parser.add_argument_group("vehicles")
    group.add_argument(
        "--backend",
        choices=("kinematic", "gazebo", "px4", *more_backends),
        default="kinematic",
        help="a stand-in autopilot on a point mass (the default) or in Gazebo, or real PX4"
        + "; model has no vehicles" * bool(more_backends),
    )
    group.add_argument("--px4", type=Path, metavar="PATH", help="start this build of PX4 SITL")
    group.add_argument("--simulator", choices=("sih", "gazebo"), help="for that build (sih)")
    group.add_argument(
        "--connect",
        action="append",
        default=[],
        metavar="URL",
        help="a vehicle that is running, such as udpin:127.0.0.1:14540 or serial:/dev/ttyACM0; "
        "one for each UAV",
    )
    group.add_argument("--arm", action="store_true", help="arm those, and not wait for a pilot")
    group.add_argument("--wind", type=_wind, default=0.0, metavar="M/S", help="from the west (0)")


def _wind(text: str) -> float:
    if (wind_mps := 0.0 if re.fullmatch(r"0+(\.0*)?", text) else positive_number(text)) > 30.0:
        raise argparse.ArgumentTypeError(f"{text} is over the limit of 30")
    return wind_mps


def flight_options(arguments: argparse.Namespace) -> "FlightOptions":
    from uavmec.flight.airfield import FlightOptions

    simulated = arguments.backend, arguments.px4, arguments.simulator
    return FlightOptions(*simulated, tuple(arguments.connect), arguments.arm, arguments.wind)


def declare_budget(
    parser: argparse.ArgumentParser, scope: str, steps: str = "", minutes: str = ""
) -> None:
    """`steps` or `minutes` tells the default."""
    budget = parser.add_mutually_exclusive_group()
    text = f"time to train {scope}".strip() + f" ({minutes})" * bool(minutes)
    budget.add_argument("--minutes", type=positive_number, help=text)
    text = "slots of the batched worlds instead; repeatable" + f" ({steps})" * bool(steps)
    budget.add_argument("--steps", type=whole_number(1), help=text)


def declare_learning(parser: argparse.ArgumentParser, device: str) -> None:
    declare_pairs(parser, "--learn", "a learner's setting, such as matd3.warm_start=true", "learn")
    parser.add_argument(
        "--device",
        choices=("auto", "cpu", "cuda"),
        default=device,
        help=f"auto takes a GPU if any ({device})",
    )


def require_extra(purpose: str) -> None:
    for module in NEEDED_BY[purpose]:
        if importlib.util.find_spec(module) is None:
            raise RunError(
                f"{purpose} needs {module}. In the checkout run `make train-setup`, "
                "or `pip install '.[train]'`"
            )
