"""Play a recorded run in the dashboard."""

import argparse
import time
from pathlib import Path

from uavmec.cli.arguments import declare_port
from uavmec.stopping import stop_signals

EXAMPLE = "uavmec replay flight-1"
_POLL_S = 0.1


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="as `up --record` wrote it")
    declare_port(parser)


def run(arguments: argparse.Namespace) -> int:
    from uavmec.dashboard.server import Dashboard
    from uavmec.study.recording import read_recording

    dashboard = Dashboard(read_recording(arguments.folder), arguments.port, None)
    with stop_signals() as received:
        print(f"the dashboard is at {dashboard.url} until Ctrl-C", flush=True)
        while not received:
            time.sleep(_POLL_S)
    return 0
