"""The swarm's description as `ros2 launch` actions."""

from collections.abc import Callable, Sequence
from typing import Any

from launch.actions import ExecuteProcess, Shutdown

from uavmec.errors import RunError
from uavmec.ros.description import Process, loopback_environment


def launch_actions(processes: Sequence[Process]) -> list[Any]:
    return [
        ExecuteProcess(
            cmd=process.command,
            name=process.name,
            env=loopback_environment(),
            output="screen",
            on_exit=_on_exit(process, ends_run=process is processes[0]),
        )
        for process in processes
    ]


def _on_exit(process: Process, ends_run: bool) -> Callable[[Any, Any], list[Any]]:
    def react(event: Any, context: Any) -> list[Any]:
        if context.is_shutdown:
            return []
        if event.returncode != 0 or not ends_run:
            # Only an exception makes `ros2 launch` exit with a failure.
            raise RunError(
                f"the run failed: its {process.name} process exited with {event.returncode}"
            )
        return [Shutdown(reason="the run is over")]

    return react
