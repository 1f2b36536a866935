"""Real flight controllers on serial ports, beside the channel emulator. See docs/bench.md."""

from launch import LaunchDescription

from uavmec.cli.launch_files import swarm_description


def generate_launch_description() -> LaunchDescription:
    return swarm_description(
        ("px4", "simulator", "wind", "speed"), backend="px4", connect=None, scenario=None
    )
