"""The operator's link to the ground controller's service."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from uavmec.errors import RunError
from uavmec.rollout.signing import Signed
from uavmec.ros.description import dds_settings, require_ros

_FIND_S, _ANSWER_S = 10.0, 60.0


@contextmanager
def ground_link(namespace: str, network: bool) -> Iterator[Callable[[bytes], Signed]]:
    """Only with `network` does DDS use the caller's own settings, which may leave this machine."""
    require_ros()
    with dds_settings(network):
        import rclpy
        from rclpy.signals import SignalHandlerOptions

        words = ["--ros-args", "--disable-external-lib-logs"]
        rclpy.init(args=words, signal_handler_options=SignalHandlerOptions.NO)
        node = rclpy.create_node(f"operator_{os.getpid()}", enable_rosout=False)
    try:
        yield exchange_through(node, namespace, partial(rclpy.spin_until_future_complete, node))
    finally:
        rclpy.shutdown()


def exchange_through(
    node: Any, namespace: str, spin: Callable[..., object] | None = None
) -> Callable[[bytes], Signed]:
    """Without `spin`, another thread must be spinning the node."""
    from uavmec_msgs.srv import Order

    client = node.create_client(Order, f"{namespace}/ground/order")

    def exchange(request: bytes) -> Signed:
        if not client.wait_for_service(_FIND_S):
            raise RunError(f"no ground controller answers in {namespace}; is the swarm running?")
        if spin:
            spin(call := client.call_async(Order.Request(request=request)), timeout_sec=_ANSWER_S)
            answer = call.result()
        else:
            answer = client.call(Order.Request(request=request), _ANSWER_S)
        if answer is None:
            raise RunError("the ground did not answer; `uavmec rollout status` says what holds")
        return Signed(bytes(answer.content), bytes(answer.successions))

    return exchange
