"""A swarm that `uavmec up` runs beside a test."""

import re
import subprocess
import time
from contextlib import contextmanager
from types import SimpleNamespace

from support import UAVMEC


@contextmanager
def running(*words, **more):
    """Gives its process, its namespace and its dashboard's address."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*UAVMEC, *map(str, words)], **pipes, **more) as process:
        try:
            said, stream = "", process.stdout if words[0] == "replay" else process.stderr
            while not (url := re.search(r"dashboard is at (\S+)", said)):
                line = stream.readline()
                assert line, said
                said += line
            namespace = re.search(r"running in (\S+)", said)
            yield SimpleNamespace(
                process=process, url=url[1], namespace=namespace and namespace[1], said=said
            )
        finally:
            process.terminate()
            process.communicate(timeout=60)


def wait_until(condition, rest=lambda: time.sleep(0.05), seconds=90):
    deadline_s = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline_s
        rest()
    return found
