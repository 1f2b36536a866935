"""Train and test methods on the same seeds, and report how they compare."""

import argparse
from pathlib import Path

from uavmec.cli import studies
from uavmec.cli.arguments import declare_scenario, require_extra

EXAMPLE = "uavmec compare access --methods matd3-all,maddpg,mine.py:MyPolicy --seeds 5"


def declare(parser: argparse.ArgumentParser) -> None:
    declare_scenario(parser)
    studies.declare_methods(parser)


def run(arguments: argparse.Namespace) -> int:
    from uavmec.scenario.loading import load_scenario

    scenario = load_scenario(arguments.scenario, arguments.overrides)
    require_extra("a study")

    from uavmec.study.comparison import comparison_report
    from uavmec.study.plan import Point, plan_trials
    from uavmec.study.results import Results

    kind, name = scenario.kind, Path(arguments.scenario).stem
    methods, effort = (
        studies.chosen_methods(arguments, kind),
        studies.chosen_effort(arguments, kind),
    )
    trials = plan_trials(methods, [Point("", scenario)], effort, arguments.command_line)
    return studies.conduct(
        arguments,
        f"compare-{name}",
        trials,
        lambda results: comparison_report(Results(results), kind, name, effort),
    )
