"""The monitor's process, with the page: python -m uavmec.dashboard monitor --ros-args ..."""

import sys
from typing import Any

from uavmec.ros.host import main


def _node_class(name: str) -> Any:
    from uavmec.dashboard.node import DashboardNode  # slow, so only once signals are handled

    return DashboardNode


sys.exit(main(_node_class))
