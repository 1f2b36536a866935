"""A real terminal."""

from launch import LaunchDescription

from uavmec.cli.launch_files import terminal_description


def generate_launch_description() -> LaunchDescription:
    return terminal_description()
