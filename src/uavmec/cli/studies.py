"""What `compare`, `sweep` and `reproduce` share."""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uavmec.cli.arguments import declare_budget, declare_learning, require_extra, whole_number
from uavmec.stopping import stop_signals

if TYPE_CHECKING:
    from uavmec.study.plan import Effort, Trial
    from uavmec.study.report import Report

_DEFAULT_STEPS = {"access": 3_000, "fleet": 3_000, "swarm": 6_000}
_DEFAULT_METHODS = {
    "access": ("matd3-all", "maddpg", "td3", "dsac", "shipped"),
    "fleet": ("mfac", "maac", "mfdqn", "swa", "shipped"),
    "swarm": ("matd3-all+mfac", "parked", "shipped"),
}


def declare_running(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seeds", type=whole_number(1, 1000), help="how many, counting from --seed (5)"
    )
    parser.add_argument(
        "--episodes", type=whole_number(1, 100_000), help="to test on, for each seed"
    )
    declare_learning(parser, device="cpu")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="the report, and the trials that need not run again"
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--jobs", type=whole_number(1, 4096), help="trials at once (one for each core)"
    )
    where.add_argument(
        "--ray", metavar="ADDRESS", help="run on that Ray cluster; `local` starts one for the study"
    )


def declare_methods(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--methods",
        action="extend",
        type=lambda text: [text] if Path(text).exists() else text.split(","),
        metavar="A,B,...",
        help="learners, baselines, shipped, bundles' folders or FILE.py:CLASS; may be repeated",
    )
    parser.add_argument("--no-yardsticks", action="store_true", help="run only the methods named")
    declare_budget(parser, "for each learner and seed", "access 3,000, fleet 3,000, swarm 6,000")
    declare_running(parser)
    parser.set_defaults(seeds=5, episodes=100)


def chosen_methods(arguments: argparse.Namespace, kind: str) -> list[str]:
    from uavmec.study.plan import with_gauges

    methods = [name.strip() for name in arguments.methods or _DEFAULT_METHODS[kind]]
    return list(dict.fromkeys(methods)) if arguments.no_yardsticks else with_gauges(kind, methods)


def chosen_effort(arguments: argparse.Namespace, kind: str, train_once: bool = False) -> "Effort":
    from uavmec.learn.job import Budget
    from uavmec.study.plan import Effort

    minutes, steps = arguments.minutes, arguments.steps or _DEFAULT_STEPS[kind]
    budget = Budget(seconds=60.0 * minutes) if minutes else Budget(steps=steps)
    seeds = range(arguments.seed, arguments.seed + arguments.seeds)
    learn = tuple(arguments.learn)
    return Effort(seeds, budget, arguments.episodes, learn, arguments.device, train_once)


def conduct(
    arguments: argparse.Namespace,
    name: str,
    trials: Sequence["Trial"],
    make_report: Callable[[list[dict[str, Any]]], "Report"],
) -> int:
    if any(trial.job for trial in trials):
        require_extra("training")

    from uavmec.provenance import versions
    from uavmec.study import store, workers

    out, show = arguments.out or Path("runs", name), partial(print, file=sys.stderr, flush=True)
    with store.study_folder(out):
        with stop_signals() as received:
            if arguments.ray:
                run = partial(workers.run_on_ray, address=arguments.ray)
            else:
                run = partial(workers.run_locally, jobs=arguments.jobs)
            results = store.gather(
                trials, out, partial(run, should_stop=lambda: bool(received)), show
            )
        if results is None:
            show("stopped; the same command goes on from here")
            return 128 + received[0]

        from uavmec.study.plots import house_style
        from uavmec.study.report import as_text, write_report

        seeds = sorted({trial.seed for trial in trials})
        about = {"command": arguments.command_line, "seeds": seeds, **versions()}
        with house_style():
            report = make_report(results)
            write_report(report, about, out)
    page = out / "report.html"
    whole = {"out": str(out), "report": str(page), **about, **report.figures}
    print(json.dumps(whole) if arguments.json else f"{as_text(report)}\n\nReport: {page}")
    return 0
