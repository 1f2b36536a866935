"""A real vehicle's companion computer."""

from launch import LaunchDescription

from uavmec.cli.launch_files import vehicle_description


def generate_launch_description() -> LaunchDescription:
    return vehicle_description()
