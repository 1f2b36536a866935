"""A real ground station: the ground controller, and the servers beside it."""

from launch import LaunchDescription

from uavmec.cli.launch_files import ground_description


def generate_launch_description() -> LaunchDescription:
    return ground_description()
