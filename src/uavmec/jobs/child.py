"""A process that runs one handler, a job at a time: python -m uavmec.jobs.child SOURCE FD PARENT"""

import os
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

from uavmec.jobs.handlers import load_handler
from uavmec.jobs.runner import Ran, failure, run_handler
from uavmec.stopping import die_with_parent

_NICENESS = 10  # slots go first


def main() -> None:
    source, descriptor, parent = sys.argv[1:]
    die_with_parent(int(parent))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # its node ends it
    os.nice(_NICENESS)
    os.set_inheritable(int(descriptor), False)
    node = Connection(int(descriptor))
    try:
        handler = load_handler(source)
    except (Exception, SystemExit) as error:
        node.send(failure(error))
        return
    node.send(Ran())
    with suppress(EOFError, OSError):
        while True:
            node.send(run_handler(handler, node.recv_bytes()))


if __name__ == "__main__":
    main()
