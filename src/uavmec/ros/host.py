"""A process that hosts some of a swarm's nodes."""

import argparse
import os
import signal
import sys
import threading
import time

from uavmec.errors import RunError, UserError
from uavmec.stopping import catch_stop_signals, ignore_stop_signals

_WATCH_S = 0.1
_GRACE_S = 3.0


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="uavmec-node",
        description="Run nodes of a swarm in one process. docs/protocol.md lists their parameters.",
        epilog="example: uavmec-node terminal_0 --ros-args -p scenario:=access -p epoch_s:=1.8e9",
    )
    parser.add_argument("nodes", nargs="+", help="names such as terminal_0, uav_1, bs or ground")
    parser.add_argument("--parent", type=int, metavar="PID", help="end when this parent does")
    own = sys.argv.index("--ros-args") if "--ros-args" in sys.argv else len(sys.argv)
    arguments = parser.parse_args(sys.argv[1:own])

    signals = catch_stop_signals()
    threading.Thread(target=_watch, args=(arguments.parent, signals), daemon=True).start()
    from uavmec.ros.spin import spin  # slow, so only once signals are handled

    try:
        spin(arguments.nodes, lambda: bool(signals))
    except (UserError, RunError) as error:
        print(f"uavmec-node: {error}", file=sys.stderr)
        return error.exit_code
    finally:
        ignore_stop_signals()
    return 0


def _watch(parent: int | None, signals: list[int]) -> None:
    """Stops the process when its launcher dies, and by force if it is too busy to stop."""
    while not signals and parent in (None, os.getppid()):
        time.sleep(_WATCH_S)
    signals.append(signal.SIGTERM)
    time.sleep(_GRACE_S)
    os._exit(1)


if __name__ == "__main__":
    sys.exit(main())
