"""The swarm in Gazebo, or with backend:=px4 px4:=PATH on PX4 SITL."""

from launch import LaunchDescription

from uavmec.cli.launch_files import swarm_description


def generate_launch_description() -> LaunchDescription:
    return swarm_description(backend="gazebo")
