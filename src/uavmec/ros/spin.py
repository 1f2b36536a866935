"""Builds a process's nodes and runs them."""

import sys
from collections.abc import Callable, Sequence

import rclpy
from rclpy.experimental import EventsExecutor
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from uavmec.ros.base_node import SwarmNode
from uavmec.scenario.roster import EMULATOR, GROUND

_STOP_CHECK_S = 0.1


def spin(names: Sequence[str], should_stop: Callable[[], bool]) -> None:
    rclpy.init(args=sys.argv, signal_handler_options=SignalHandlerOptions.NO)
    executor, over = EventsExecutor(), Future()
    nodes: list[SwarmNode] = []
    try:
        for name in names:
            if not should_stop():
                nodes.append(_node_class(name)(name, over))
                executor.add_node(nodes[-1])
        # This executor's spin() without a timeout runs no callback.
        while not (should_stop() or over.done()):
            executor.spin_until_future_complete(over, timeout_sec=_STOP_CHECK_S)
        for node in nodes:
            node.conclude()
    finally:
        executor.shutdown()
        for node in nodes:
            node.destroy_node()
        rclpy.shutdown()


def _node_class(name: str) -> type[SwarmNode]:
    """Imported when needed: each kind of node loads only the libraries that it uses."""
    if name == GROUND:
        from uavmec.ros.ground_node import GroundNode

        return GroundNode
    if name == EMULATOR:
        from uavmec.ros.emulator_node import EmulatorNode

        return EmulatorNode
    from uavmec.ros.worker_node import WorkerNode

    return WorkerNode
