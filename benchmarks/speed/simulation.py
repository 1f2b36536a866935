"""The simulator, by command and through PettingZoo, and how it grows."""

import itertools
import math
import sys
from collections.abc import Iterator
from functools import partial
from tempfile import NamedTemporaryFile

import uavmec
from benchmarks.speed import programs
from benchmarks.speed.rows import Row, faster, number
from benchmarks.speed.timing import per_second

_SITE = "--set channel.shadowing_distance_m=50 --set channel.line_of_sight=suburban"
_BATCHED, _ONE_WORLD = (180, 360), (30, 65)
_COMMANDS = {
    "`simulate access`": ("access --episodes 1500", _BATCHED),
    "`simulate access --policy max-weight`": (
        "access --policy max-weight --episodes 1500",
        _BATCHED,
    ),
    "`simulate access`, one long episode": ("access --episodes 1 --slots 20000", None),
    "`simulate fleet`": ("fleet --episodes 500", None),
    "`simulate swarm`": ("swarm --episodes 300", None),
    "`simulate swarm`, with a site's shadowing and sight": (f"swarm --episodes 100 {_SITE}", None),
}
# Linux starts a child's peak at its parent's size, so a small parent is put in between.
_PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[2:], check=True); "
    "open(sys.argv[1], 'w').write(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))"
)


def simulation() -> Iterator[Row]:
    measures = {what: partial(_command_rate, words) for what, (words, _) in _COMMANDS.items()}
    targets = {what: target for what, (_, target) in _COMMANDS.items()}
    for kind in ("access", "fleet", "swarm"):
        measures[f'`parallel_env("{kind}")`'] = partial(_pettingzoo_rate, kind)
    targets['`parallel_env("access")`'] = _ONE_WORLD
    rates = programs.in_turn(
        measures | {"peer": lambda: programs.peer("mobile_env_steps", "simulators")["per_s"]}
    )
    for what in measures:
        yield faster(what, "slots/s", rates[what], "mobile-env", rates["peer"], targets.get(what))


def growth() -> Iterator[Row]:
    """Fields stay as dense. Every link has its own shadowing, so `access` grows with the links."""
    yield from _grown(
        "access",
        "terminal",
        {
            f"{count:,} terminals, 2 UAVs": (
                count,
                f"--set terminals.count={count} --set terminals.arrival_mb={87.4 / count}",
            )
            for count in (10, 100, 1000)
        },
        units=12_800,
    )
    fields = {count: (count // 5, 500 * math.sqrt(count / 10)) for count in (10, 100, 1000)}
    yield from _grown(
        "access",
        "link",
        {
            f"{count:,} terminals, {uavs} UAVs": (
                count * (1 + uavs),
                programs.sized(count, uavs, side_m),
            )
            for count, (uavs, side_m) in fields.items()
        },
        units=40_000,
    )
    fleets = {count: 1000 * math.sqrt(count / 20) for count in (20, 200, 2000)}
    yield from _grown(
        "fleet",
        "UAV",
        {f"{n:,} UAVs": (n, programs.sized(None, n, side_m)) for n, side_m in fleets.items()},
        units=12_000,
    )


def _grown(kind: str, unit: str, sizes: dict[str, tuple[int, str]], units: int) -> Iterator[Row]:
    """Each size has its count of the unit and its options, and runs `units` episodes of one."""
    smallest_ns = None
    for size, (count, options) in sizes.items():
        words = f"{kind} {options} --episodes {max(units // count, 1)}"
        each_ns = 1e9 / count / programs.in_turn({size: partial(_command_rate, words)})[size]
        smallest_ns = smallest_ns or each_ns
        ours = f"{number(each_ns)} ns a {unit} and slot; {number(_peak_mb(words))} MB"
        yield Row(f"`simulate {kind}`, {size}", ours, "the smallest", number(smallest_ns / each_ns))


def _command_rate(words: str) -> float:
    return programs.figures(f"simulate {words} --seed 77")["slots_per_s"]


def _peak_mb(words: str) -> float:
    with NamedTemporaryFile() as file:
        command = programs.UAVMEC, "simulate", *words.split()
        programs.run([sys.executable, "-c", _PEAK, file.name, *command])
        return int(file.read()) * 1024 / 1e6


def _pettingzoo_rate(kind: str) -> float:
    env = uavmec.parallel_env(kind)
    env.reset(seed=77)
    drawn = [{name: env.action_space(name).sample() for name in env.agents} for _ in range(97)]
    actions = itertools.cycle(drawn)
    return per_second(lambda: env.step(next(actions)) if env.agents else env.reset(), 0.3)
