"""The swarm's description as `ros2 launch` actions."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
from launch.logging import get_logger

from uavmec.errors import RunError
from uavmec.ros.description import Process, loopback_environment


class Argument(NamedTuple):
    default: str | None  # None if it must be given
    description: str
    choices: tuple[str, ...] | None = None


def launch_description(
    arguments: Mapping[str, Argument], start: Callable[[Mapping[str, str]], list[Any]]
) -> Any:
    def on_start(context: Any) -> list[Any]:
        get_logger("uavmec")  # shows the notes on how input files were fitted
        return start({name: context.launch_configurations[name] for name in arguments})

    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text, choices=choices)
        for name, (default, text, choices) in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=on_start)])


def launch_actions(processes: Sequence[Process], loopback: bool = True) -> list[Any]:
    return [
        ExecuteProcess(
            cmd=process.command,
            name=process.name,
            env=loopback_environment() if loopback else None,
            output="screen",
            respawn=(process.respawn_s or math.inf) < math.inf,
            respawn_delay=process.respawn_s,
            on_exit=_on_exit(process, ends_run=process is processes[0]),
        )
        for process in processes
    ]


def _on_exit(process: Process, ends_run: bool) -> Callable[[Any, Any], list[Any]]:
    def react(event: Any, context: Any) -> list[Any]:
        finished = ends_run and event.returncode == 0
        if context.is_shutdown or (not finished and process.survives(event.returncode)):
            return []
        if not finished:
            # Only an exception makes `ros2 launch` exit with a failure.
            raise RunError(
                f"the run failed: its {process.name} process exited with {event.returncode}"
            )
        return [Shutdown(reason="the run is over")]

    return react
