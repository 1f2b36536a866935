"""The swarm: the same processes as `uavmec up`."""

import shlex

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.logging import get_logger

from uavmec.cli.up import options_from
from uavmec.errors import UserError
from uavmec.ros.description import describe
from uavmec.ros.launching import launch_actions

ARGUMENTS = (
    ("scenario", "swarm", "access, fleet, swarm, or a YAML file", None),
    ("set", "", "KEY=VALUE changes to the scenario, parted by spaces", None),
    ("policy", "shipped", "shipped, a baseline's name, or a bundle's folder", None),
    ("slots", "", "how many to run: one episode if empty, without end if 0", None),
    ("seed", "0", "keys every random draw", None),
    ("speed", "1", "simulated seconds per second, or max for lock step", None),
    ("json", "false", "print the summary as JSON", ["true", "false", "True", "False"]),
    ("home", "", "keeps the keys and policy versions; a new folder each run if empty", None),
    ("train", "true", "fine-tune the terminals' actor", ["true", "false", "True", "False"]),
    ("live", "", "KEY=VALUE changes to that training, parted by spaces", None),
    ("backend", "kinematic", "UAVs move by the model", ["kinematic"]),
    ("record", "", "must be empty: use `ros2 bag record` beside the swarm", None),
)


def start_swarm(context: LaunchContext) -> list[object]:
    get_logger("uavmec")  # shows the notes on how input files were fitted
    given = context.launch_configurations
    if given["record"]:
        raise UserError("record is not supported; run `ros2 bag record --all` beside the swarm")
    words = [
        f"--{name}={given[name]}"
        for name in ("policy", "slots", "seed", "speed", "home")
        if given[name]
    ]
    words += [f"--{name}={pair}" for name in ("set", "live") for pair in shlex.split(given[name])]
    words += ["--no-train"] if given["train"].lower() == "false" else []
    words += ["--json"] if given["json"].lower() == "true" else []
    return launch_actions(describe(options_from([*words, "--", given["scenario"]])))


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text, choices=choices)
        for name, default, text, choices in ARGUMENTS
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start_swarm)])
