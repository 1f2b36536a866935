"""Validate a scenario and its files, and warn if its load is beyond any policy."""

import argparse
import json

from uavmec.cli.arguments import declare_scenario

EXAMPLE = "uavmec check site.yaml --policy runs/mine"


def declare(parser: argparse.ArgumentParser) -> None:
    declare_scenario(parser)
    parser.add_argument("--policy", help="also check that this one fits it")


def run(arguments: argparse.Namespace) -> int:
    from uavmec.scenario.loading import load_scenario

    scenario = load_scenario(arguments.scenario, arguments.overrides)

    from uavmec.study.load import judge_load
    from uavmec.study.summary import heading
    from uavmec.worlds.contenders import prepare
    from uavmec.worlds.evaluation import make_world

    world = prepare(arguments.policy, scenario)[0] if arguments.policy else make_world(scenario)
    world.reset(arguments.seed, [0])
    found = heading(scenario, arguments.policy, arguments.seed, 1) | judge_load(scenario)
    del found["episodes"]
    lines = [
        f"{arguments.scenario} is a sound {scenario.kind} scenario: {found['terminals']:,} "
        f"terminals and {found['uavs']:,} UAVs in a square of {scenario.area_m:,.0f} m"
    ]
    if "load_mb" in found:
        load_mb, limit_mb = found["load_mb"], found["limit_mb"]
        lines.append(
            f"{load_mb:,.1f} Mb arrive in a slot; at the very most {limit_mb:,.1f} can be computed"
        )
    lines += [f"{arguments.policy} fits it"] * bool(arguments.policy)
    lines += [f"warning: {warning}" for warning in found["warnings"]]
    print(json.dumps(found) if arguments.json else "\n".join(lines))
    return 0
