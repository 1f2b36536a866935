"""The arguments that commands share."""

import argparse
import importlib.util
import math
from collections.abc import Callable
from typing import Any, NoReturn

from uavmec.errors import RunError, UserError

MAX_COUNT = 10**9
_NEEDED_BY = {
    "training": ("torch", "onnxscript", "safetensors", "tensorboardX"),
    "a study": ("jinja2", "joblib", "matplotlib", "scipy", "tabulate"),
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
    parser.add_argument("--json", action="store_true", help="print one JSON object on stdout")


def declare_policy(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--policy",
        default="shipped",
        help="shipped (the default), a bundle's folder, or a baseline such as max-weight, fupc "
        "or follow",
    )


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
    for module in _NEEDED_BY[purpose]:
        if importlib.util.find_spec(module) is None:
            raise RunError(
                f"{purpose} needs {module}. In the checkout run `make train-setup`, "
                "or `pip install '.[train]'`"
            )
