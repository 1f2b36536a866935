"""A process that hosts some of a swarm's nodes."""

import argparse
import gc
import sys
from collections.abc import Callable
from typing import Any

from uavmec.errors import RunError, UserError
from uavmec.physics.compiled import interpret
from uavmec.stopping import ignore_stop_signals, stop_with_parent


def main(node_class: Callable[[str], Any] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="uavmec-node",
        description="Run nodes of a swarm in one process. docs/ros.md lists their parameters.",
        epilog="example: uavmec-node terminal_0 --ros-args -p scenario:=access -p epoch_s:=1.8e9",
    )
    parser.add_argument("nodes", nargs="+", help="names such as terminal_0, uav_1, bs or ground")
    parser.add_argument("--parent", type=int, metavar="PID", help="end when this parent does")
    own = sys.argv.index("--ros-args") if "--ros-args" in sys.argv else len(sys.argv)
    arguments = parser.parse_args(sys.argv[1:own])

    signals = stop_with_parent(arguments.parent)
    gc.disable()  # until the nodes are built: imports leave little garbage, and much to search
    if all(name.startswith(("terminal_", "monitor")) for name in arguments.nodes):
        interpret()
    from uavmec.ros.spin import spin  # slow, so only once signals are handled

    try:
        spin(arguments.nodes, lambda: bool(signals), node_class)
    except (UserError, RunError) as error:
        print(f"uavmec-node: {error}", file=sys.stderr)
        return error.exit_code
    finally:
        ignore_stop_signals()
    return 0


if __name__ == "__main__":
    sys.exit(main())
