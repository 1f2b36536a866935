"""The arguments that commands share."""

import argparse
import math
from collections.abc import Callable
from typing import Any, NoReturn

from uavmec.errors import UserError

MAX_COUNT = 10**9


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
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        dest="overrides",
        metavar="KEY=VALUE",
        help="change a key of the scenario; may be repeated",
    )
    parser.add_argument(
        "--seed", type=whole_number(0, 2**63 - 1), default=0, help="keys every random draw (0)"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object on stdout")


def declare_policy(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--policy",
        default="shipped",
        help="shipped (the default), a bundle's folder, or a baseline such as max-weight, fupc "
        "or follow",
    )
