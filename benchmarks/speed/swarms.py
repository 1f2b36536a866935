"""Swarms over DDS: as fast as they go, as large as real time allows, and their memory."""

import json
import math
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

import uavmec
from benchmarks.speed import programs
from benchmarks.speed.rows import Row, costs, faster, number
from uavmec.agents.emulator import ChannelEmulator
from uavmec.agents.run import Run
from uavmec.agents.schedule import PHASES, has_turn
from uavmec.ros.description import loopback_environment
from uavmec.scenario.roster import GROUND, MONITOR

_REAL_TIME_SLOTS, _JOBS = 60, 2000


class Swarm(NamedTuple):
    process: subprocess.Popen[str]
    namespace: str
    start_s: float  # until its first slot


@contextmanager
def running(words: str) -> Iterator[Swarm]:
    started_s, said = time.perf_counter(), ""
    command = [programs.UAVMEC, "up", *shlex.split(words), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as up:
        try:
            while "nodes are running in" not in (line := up.stderr.readline()):
                said += line or sys.exit(f"{shlex.join(command)} failed:\n{said}")
            yield Swarm(up, line.split()[-1], time.perf_counter() - started_s)
        finally:
            up.terminate()
            up.communicate()


def lock_step() -> Iterator[Row]:
    measures = {}
    for kind, slots in (("swarm", 400), ("access", 400), ("fleet", 200)):
        measures[kind] = partial(_lock_step_rate, f"{kind} --slots {slots}")
        measures[f"bare {kind}"] = partial(_bare_rate, kind)
    rates = programs.in_turn(measures | {"recorded": _recorded_rate})
    for what, own, kind, target in (
        ("`up swarm --speed max`", "swarm", "swarm", (0.5, 0.8)),
        ("`up swarm --speed max --record`", "recorded", "swarm", None),
        ("`up access --speed max`", "access", "access", None),
        ("`up fleet --speed max`", "fleet", "fleet", None),
    ):
        yield faster(what, "slots/s", rates[own], "bare rclpy", rates[f"bare {kind}"], target)


def real_time() -> Iterator[Row]:
    for terminals, uavs in ((200, 20), (500, 50)):
        options = programs.sized(terminals, uavs, 2000 * math.sqrt(terminals / 200))
        with running(f"swarm {options} --slots {_REAL_TIME_SLOTS} --seed 77") as swarm:
            processes = [launcher := psutil.Process(swarm.process.pid), *launcher.children(True)]
            used = []
            with suppress(psutil.Error):  # they end with the run
                while swarm.process.poll() is None:
                    used.append(sum(one.memory_full_info().pss for one in processes))
                    time.sleep(5.0)
            found = json.loads(swarm.process.stdout.read())
        what = f"`up swarm` in real time, {terminals} terminals and {uavs} UAVs"
        # Each terminal sends a bid and a report at least, so the true share is lower.
        late_percent = 100 * found["late_messages"] / (2 * terminals * _REAL_TIME_SLOTS)
        more = (
            f"; {number(found['slots_per_s'])} slots/s; {len(found['silent_nodes'])} nodes silent"
        )
        yield costs(what, late_percent, "% late", (1, None), more)
        more = f"; first slot after {number(swarm.start_s)} s"
        yield costs("Its memory", max(used) / 1e9, "GB", (2, None), more)


def terminal_memory() -> Iterator[Row]:
    for what, count in (("one terminal", 1), ("the default swarm's 12 terminals", 12)):
        with running(f"swarm --set terminals.count={count} --slots 0 --speed 10") as swarm:
            time.sleep(10.0)
            children = psutil.Process(swarm.process.pid).children()
            (host,) = (one for one in children if "terminal_0" in one.cmdline())
            yield costs(f"The process of {what}", host.memory_info().rss / 1e6, "MB", (200, 120))


def jobs() -> Iterator[Row]:
    handler = "--handler digest=uavmec.study.faults:digest --set terminals.arrival_mb=0"
    with (
        running(f"access {handler} --slots 0 --speed 20") as swarm,
        uavmec.JobClient(namespace=swarm.namespace) as client,
    ):
        client.run("digest", b"")
        for count, size in ((_JOBS, 1000), (_JOBS // 10, 1_000_000)):
            started_s = time.perf_counter()
            for job in [client.submit("digest", bytes(size)) for _ in range(count)]:
                job.result()
            rate = count / (time.perf_counter() - started_s)
            yield Row(f"`JobClient`, jobs of {size // 1000:,} kB", f"{number(rate)} a second")


def _lock_step_rate(words: str) -> float:
    return programs.figures(f"up {words} --speed max --seed 77")["slots_per_s"]


def _recorded_rate() -> float:
    with TemporaryDirectory() as folder:
        return _lock_step_rate(f"swarm --record {folder}")


def _bare_rate(kind: str) -> float:
    """One message for each reading, and one each way for each turn of each node."""
    run = Run(uavmec.load_scenario(kind), 0, 0)
    roster = run.roster
    turns = (
        [name for name in roster.workers if has_turn(kind, roster.kinds[name], tick)]
        for tick in range(PHASES, 2 * PHASES)
    )
    rounds = [{"asked": names, "told": []} for names in turns]
    readers = [name for name, _ in ChannelEmulator(run, 0).readings()]
    rounds[0]["told"] = [*readers, GROUND, MONITOR, MONITOR]  # reports, the overview and /clock
    groups = roster.terminals, roster.uavs, roster.ground_servers, [GROUND], [MONITOR]
    plan = {"processes": [*filter(None, groups)], "rounds": rounds}
    return programs.peer("bare_rclpy", given=plan, env=loopback_environment())["per_s"]
