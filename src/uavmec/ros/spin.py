"""Builds a process's nodes and runs them."""

import gc
import sys
from collections.abc import Callable, Sequence

import rclpy
from rclpy.experimental import EventsExecutor
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from uavmec.errors import UserError
from uavmec.ros.plain_node import PlainNode
from uavmec.scenario.roster import EMULATOR, GROUND

_STOP_CHECK_S = 0.1


def spin(
    names: Sequence[str],
    should_stop: Callable[[], bool],
    node_class: Callable[[str], type[PlainNode]] | None,
) -> None:
    try:
        rclpy.init(args=sys.argv, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # rclpy's errors share no narrower base
        raise UserError(
            f"ROS did not start: {str(error).partition(', at /')[0]}. In a parameter's list, put "
            "quotes round each text"
        ) from None
    executor, over = EventsExecutor(), Future()
    nodes: list[PlainNode] = []
    try:
        for name in names:
            if not should_stop():
                nodes.append((node_class or _node_class)(name)(name, over))
                executor.add_node(nodes[-1])
        gc.freeze()  # so that no collection in a slot searches the libraries
        gc.enable()
        # This executor's spin() without a timeout runs no callback.
        while not (over.done() or (should_stop() and all(one.may_stop() for one in nodes))):
            executor.spin_until_future_complete(over, timeout_sec=_STOP_CHECK_S)
        for node in nodes:
            node.conclude()
    finally:
        executor.shutdown()
        for node in nodes:
            node.destroy_node()
        rclpy.shutdown()


def _node_class(name: str) -> type[PlainNode]:
    """Imported when needed: each kind of node loads only the libraries that it uses."""
    if name == GROUND:
        from uavmec.ros.ground_node import GroundNode

        return GroundNode
    if name == EMULATOR:
        from uavmec.ros.emulator_node import EmulatorNode

        return EmulatorNode
    if name.startswith("uav_"):
        from uavmec.ros.uav_node import UavNode

        return UavNode
    from uavmec.ros.worker_node import WorkerNode

    return WorkerNode
