"""Between Gazebo's topics and lines of text. It runs in Gazebo's own Python, without uavmec.

Out: `UAV TIME EAST NORTH UP`. In: `UAV EAST NORTH UP` for a velocity, or `UAV` to stop the motors.
"""

import importlib
import importlib.util
import os
import sys
from functools import partial
from typing import Any

# Harmonic has versions in its modules' names, and Jetty has none.
_HARMONIC = importlib.util.find_spec("gz.transport") is None
transport = importlib.import_module("gz.transport13" if _HARMONIC else "gz.transport")


def _message(name: str) -> Any:
    package = "gz.msgs10" if _HARMONIC else "gz.msgs"
    return getattr(importlib.import_module(f"{package}.{name.lower()}_pb2"), name)


def _in_body_frame(vector: list[float], turn: Any) -> list[float]:
    """The controller takes a velocity along the tilted body's axes."""

    def cross(one: list[float], other: list[float]) -> list[float]:
        return [one[i - 2] * other[i - 1] - one[i - 1] * other[i - 2] for i in range(3)]

    axis = [-turn.x, -turn.y, -turn.z]
    once = cross(axis, vector)
    return [
        v + 2.0 * (turn.w * a + b) for v, a, b in zip(vector, once, cross(axis, once), strict=True)
    ]


def main(models: list[str]) -> None:
    node, wanted = transport.Node(), [list[float]() for _ in models]
    boolean, twist, odometry = map(_message, ("Boolean", "Twist", "Odometry"))

    def on_odometry(uav: int, enable: Any, steer: Any, message: Any) -> None:
        stamp, at = message.header.stamp, message.pose.position
        os.write(1, f"{uav} {stamp.sec + stamp.nsec / 1e9} {at.x} {at.y} {at.z}\n".encode())
        velocity = wanted[uav]
        enable.publish(boolean(data=bool(velocity)))
        if velocity:
            x, y, z = _in_body_frame(velocity, message.pose.orientation)
            steer.publish(twist(linear={"x": x, "y": y, "z": z}))

    for uav, model in enumerate(models):
        outs = node.advertise(f"/{model}/enable", boolean), node.advertise(f"/{model}/twist", twist)
        node.subscribe(odometry, f"/model/{model}/odometry", partial(on_odometry, uav, *outs))
    for line in sys.stdin:
        number, *velocity = line.split()
        wanted[int(number)] = [float(one) for one in velocity]
    os._exit(0)  # its threads would hang the interpreter's exit


if __name__ == "__main__":
    main(sys.argv[1:])
