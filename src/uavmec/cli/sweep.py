"""Compare methods over the values of one key."""

import argparse
from pathlib import Path

from uavmec.cli import studies
from uavmec.cli.arguments import declare_scenario, require_extra
from uavmec.errors import UserError

EXAMPLE = "uavmec sweep access --over terminals.arrival_mb=6,8,10 --methods matd3-all,shipped"


def declare(parser: argparse.ArgumentParser) -> None:
    declare_scenario(parser)
    parser.add_argument(
        "--over",
        required=True,
        action="append",
        metavar="KEY=A,B,...",
        help="a key of the scenario, or a learner's setting, and its values",
    )
    parser.add_argument(
        "--along",
        action="append",
        default=[],
        metavar="KEY=A,B,...",
        help="another key that moves with it, value for value; may be repeated",
    )
    parser.add_argument(
        "--train-once", action="store_true", help="train across the values, and not for each"
    )
    studies.declare_methods(parser)


def run(arguments: argparse.Namespace) -> int:
    if len(arguments.over) > 1:
        raise UserError("a sweep has one --over; give keys that move with it as --along")
    require_extra("a study")

    from uavmec.study.comparison import sweep_report
    from uavmec.study.plan import plan_trials
    from uavmec.study.results import Results
    from uavmec.study.sweeps import read_sweep

    sweep = read_sweep(arguments.scenario, arguments.overrides, arguments.over[0], arguments.along)
    kind, name = sweep.points[0].scenario.kind, Path(arguments.scenario).stem
    effort = studies.chosen_effort(arguments, kind, arguments.train_once)
    methods = studies.chosen_methods(arguments, kind)
    return studies.conduct(
        arguments,
        f"sweep-{name}-{sweep.key}",
        plan_trials(methods, sweep.points, effort, arguments.command_line),
        lambda found: sweep_report(Results(found), kind, name, effort, sweep.key, sweep.values),
    )
