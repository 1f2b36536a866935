"""Run a paper's experiments, draw its figures, and judge each of its claims."""

import argparse
from dataclasses import replace
from importlib import import_module

from uavmec.cli import studies
from uavmec.cli.arguments import declare_changes, require_extra, whole_number

EXAMPLE = "uavmec reproduce gu --quick"
_LEAST_STEPS = 200  # for the validations that a curve needs


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paper", choices=("huo", "gu"), help="huo: MATD3-all. gu: MFAC")
    scale = parser.add_mutually_exclusive_group()
    for name, text in (
        ("quick", "a few minutes: every figure, but no verdict on a learner"),
        ("full", "the paper's budgets and sizes: days on 2 cores"),
    ):
        scale.add_argument(f"--{name}", dest="scale", action="store_const", const=name, help=text)
    parser.set_defaults(scale="default")
    parser.add_argument(
        "--steps", type=whole_number(_LEAST_STEPS), help="for each learner and seed"
    )
    declare_changes(parser)
    studies.declare_running(parser)


def run(arguments: argparse.Namespace) -> int:
    require_extra("a study")

    from uavmec.learn.job import Budget

    paper, scale = import_module(f"uavmec.study.papers.{arguments.paper}"), arguments.scale
    effort = paper.EFFORTS[scale]
    effort = replace(
        effort,
        seeds=range(arguments.seed, arguments.seed + (arguments.seeds or len(effort.seeds))),
        budget=Budget(steps=arguments.steps) if arguments.steps else effort.budget,
        episodes=arguments.episodes or effort.episodes,
        learn=(*effort.learn, *arguments.learn),
        device=arguments.device,
    )
    return studies.conduct(
        arguments,
        arguments.paper if scale == "default" else f"{arguments.paper}-{scale}",
        paper.plan(effort, arguments.overrides, arguments.command_line),
        lambda results: paper.report(results, effort, scale == "quick"),
    )
