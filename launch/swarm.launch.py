"""The swarm: the same processes as `uavmec up`."""

from launch import LaunchDescription

from uavmec.cli.launch_files import swarm_description


def generate_launch_description() -> LaunchDescription:
    return swarm_description()
