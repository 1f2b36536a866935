"""What every node shares: declared parameters, and its part in the end of its process."""

import itertools
import sys
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.task import Future

from uavmec.errors import UserError

# Reliable, but of bounded depth: a reader that died must never block a writer.
QOS = QoSProfile(depth=1000)
AIR_QOS = QoSProfile(depth=20_000)  # every node writes to one reader
LATEST_QOS = QoSProfile(depth=10)
KEPT_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
HISTORY_QOS = QoSProfile(depth=600, durability=DurabilityPolicy.TRANSIENT_LOCAL)
FRAME = "map"  # east, north and up from the square's south-west corner
# Of a process. They are two thirds of a node's endpoints, of which every process keeps a record.
_NODES_WITH_SERVICES = 20
_built = itertools.count()


class PlainNode(Node):  # type: ignore[misc]
    def __init__(self, name: str, over: Future) -> None:
        """Completing `over` ends the process."""
        services = next(_built) < _NODES_WITH_SERVICES
        without = [Parameter("start_type_description_service", value=False)] * (not services)
        super().__init__(
            name,
            enable_rosout=False,
            start_parameter_services=services,
            parameter_overrides=without,
        )
        self.over = over
        self.steady = Clock(clock_type=ClockType.STEADY_TIME)

    def setting(self, name: str, default: Any, description: str) -> Any:
        descriptor = ParameterDescriptor(description=description, read_only=True)
        try:
            return self.declare_parameter(name, default, descriptor).value
        except InvalidParameterTypeException:
            raise UserError(f"the parameter {name} must be of the type of {default!r}") from None

    def may_stop(self) -> bool:
        """Asked again and again, once a signal has come."""
        return True

    def conclude(self) -> None:
        """The process is about to end."""


def tell(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
