"""Running uavmec's commands and the peers, each in a process of its own."""

import json
import resource
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parents[2]
UAVMEC = str(Path(sys.executable).with_name("uavmec"))
_ROUNDS = 3


class Ran(NamedTuple):
    output: str
    seconds: float
    cpu_s: float


def run(command: list[str], **more: Any) -> Ran:
    def children_cpu_s() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    started_s, cpu_s = time.perf_counter(), children_cpu_s()
    done = subprocess.run(command, capture_output=True, text=True, **more)
    if done.returncode:
        sys.exit(f"{shlex.join(command)} failed:\n{done.stderr}")
    return Ran(done.stdout, time.perf_counter() - started_s, children_cpu_s() - cpu_s)


def uavmec(words: str) -> Ran:
    return run([UAVMEC, *shlex.split(words)])


def figures(words: str) -> dict[str, Any]:
    return json.loads(uavmec(f"{words} --json").output)


def peer(module: str, environment: str = "", given: object = None, **more: Any) -> dict[str, Any]:
    """`environment` is one of those that `make bench` sets up, or else this one."""
    python = Path(sys.prefix, "peers", environment, "bin/python") if environment else sys.executable
    command = [str(python), "-m", f"benchmarks.speed.peers.{module}"]
    output = run(command, input=json.dumps(given), cwd=ROOT, **more).output
    return json.loads(output.splitlines()[-1])


def in_turn(measures: Mapping[str, Callable[[], float]]) -> dict[str, float]:
    """The median of each, taken in turns so that a slow spell of the machine falls on all."""
    rounds = [[measure() for measure in measures.values()] for _ in range(_ROUNDS)]
    return dict(zip(measures, map(statistics.median, zip(*rounds, strict=True)), strict=True))


def sized(terminals: int | None, uavs: int, side_m: float) -> str:
    counts = f"--set terminals.count={terminals} " * (terminals is not None)
    return f"{counts}--set uavs.count={uavs} --set area_m={side_m:.0f}"
