"""Running uavmec's commands and the peers, each in a process of its own."""

import json
import resource
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.speed.timing import ANSWER

ROOT = Path(__file__).parents[2]
UAVMEC = str(Path(sys.executable).with_name("uavmec"))
_ROUNDS = 3
SHORT_ROUNDS = 41  # of one window each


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
    output = run(_peer(module, environment), input=json.dumps(given), cwd=ROOT, **more).output
    return json.loads(output.splitlines()[-1])


@contextmanager
def resident_peer(module: str, environment: str, *words: str) -> Iterator[Callable[[], float]]:
    """It sleeps until it is asked for one window's rate."""
    command, pipe = [*_peer(module, environment), *words], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=ROOT) as process:

        def rate() -> float:
            print(file=process.stdin, flush=True)
            answer = next((line for line in process.stdout if line.startswith(ANSWER)), None)
            return float((answer or sys.exit(f"{shlex.join(command)} failed")).removeprefix(ANSWER))

        rate()
        yield rate


def _peer(module: str, environment: str) -> list[str]:
    """`environment` is one of those that `make bench` sets up, or else this one."""
    python = Path(sys.prefix, "peers", environment, "bin/python") if environment else sys.executable
    return [str(python), "-m", f"benchmarks.speed.peers.{module}"]


def in_turn(measures: Mapping[str, Callable[[], float]], count: int = _ROUNDS) -> dict[str, float]:
    """The median of each, taken in turns so that a slow spell of the machine falls on all."""
    rounds = [[measure() for measure in measures.values()] for _ in range(count)]
    return dict(zip(measures, map(statistics.median, zip(*rounds, strict=True)), strict=True))


def sized(terminals: int | None, uavs: int, side_m: float) -> str:
    counts = f"--set terminals.count={terminals} " * (terminals is not None)
    return f"{counts}--set uavs.count={uavs} --set area_m={side_m:.0f}"
