"""Whether a swarm could start here: its messages are built and current, and DDS carries them."""

import os
import socket
import time
import typing

from uavmec.errors import RunError
from uavmec.ros.description import dds_settings, require_ros

_PATIENCE_S = 10.0


def round_trip() -> str:
    require_ros()
    try:
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.bind(("127.0.0.1", 0))
            probe.sendto(b"", probe.getsockname())
    except OSError as error:
        raise RunError(f"loopback is down ({error.strerror}); `ip link set lo up`") from None
    _check_messages()
    with dds_settings(network=False):
        import rclpy
        from uavmec_msgs import msg

        rclpy.init(args=["--ros-args", "--disable-external-lib-logs"])
        node = rclpy.create_node(f"doctor_{os.getpid()}", enable_rosout=False)
    heard: list[object] = []
    node.create_subscription(msg.Ack, "~/echo", heard.append, 1)
    publisher, deadline_s = (
        node.create_publisher(msg.Ack, "~/echo", 1),
        time.monotonic() + _PATIENCE_S,
    )
    while not heard and time.monotonic() < deadline_s:
        publisher.publish(msg.Ack())
        rclpy.spin_once(node, timeout_sec=0.1)
    rclpy.shutdown()
    if not heard:
        raise RunError("DDS started, but carried no message")
    return f"rclpy in {rclpy.__path__[0]} carries uavmec's messages"


def _check_messages() -> None:
    from uavmec_msgs import msg

    from uavmec.agents import messages
    from uavmec.agents.overview import Overview

    kinds = [
        one for one in vars(messages).values() if messages.Message in getattr(one, "__bases__", ())
    ]
    for kind in (*kinds, messages.Stamp, Overview):
        twin = getattr(msg, kind.__name__, None)
        if (
            not twin
            or twin.get_fields_and_field_types().keys() != typing.get_type_hints(kind).keys()
        ):
            raise RunError(f"uavmec_msgs was built from another version: {kind.__name__} differs")
