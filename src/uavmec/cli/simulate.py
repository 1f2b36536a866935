"""Evaluate a policy in the simulator."""

import argparse

from uavmec.cli.arguments import declare_policy, declare_scenario, whole_number

EXAMPLE = "uavmec simulate access --policy max-weight --episodes 200 --set terminals.count=20"


def declare(parser: argparse.ArgumentParser) -> None:
    declare_scenario(parser)
    declare_policy(parser)
    parser.add_argument("--episodes", type=whole_number(1), default=100, help="how many (100)")
    parser.add_argument("--slots", type=whole_number(1), help="of each (the scenario's own)")


def run(arguments: argparse.Namespace) -> int:
    from uavmec.scenario.loading import load_scenario, note_unmet_faults

    scenario = load_scenario(arguments.scenario, arguments.overrides)
    note_unmet_faults(scenario)

    from uavmec.study.summary import heading, render
    from uavmec.worlds.contenders import prepare
    from uavmec.worlds.evaluation import evaluate

    world, policy = prepare(arguments.policy, scenario)
    seed, episodes = arguments.seed, arguments.episodes
    slots = arguments.slots or scenario.episode_slots
    figures = evaluate(world, policy, seed, range(episodes), slots)
    about = heading(scenario, arguments.policy, seed, episodes) | {"slots": slots}
    print(render(about | figures, arguments.json))
    return 0
