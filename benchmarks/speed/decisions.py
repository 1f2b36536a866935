"""One decision as a node makes it, with its watchdog, beside the same network in eager torch."""

import itertools
import time
from collections.abc import Iterator

import numpy as np
import torch

from benchmarks.speed import programs
from benchmarks.speed.learning import learner
from benchmarks.speed.rows import Row, costs, faster
from benchmarks.speed.timing import in_window
from uavmec import load_scenario
from uavmec.learn.trainee import sample_fields
from uavmec.policy.bundle import Role
from uavmec.policy.loading import load_policy
from uavmec.rollout.host import Host
from uavmec.rollout.keeper import Keeper
from uavmec.worlds.evaluation import make_world


def decisions() -> Iterator[Row]:
    yield from _compared("a terminal of `swarm`", "swarm", "terminal", None)
    yield from _compared("a terminal of `access`", "access", "terminal", "matd3-any")
    yield from _compared("a UAV of `swarm`", "swarm", "uav", None)


def _compared(who: str, kind: str, role: Role, algorithm: str | None) -> Iterator[Row]:
    scenario = load_scenario(kind)
    policy = load_policy("shipped", scenario)
    keeper = Keeper(who, role, scenario, getattr(policy, role), Host(clock_s=time.thread_time), 1.0)
    seen = sample_fields(make_world(scenario), policy, 77)[role]
    own = learner(kind, algorithm, role=int(role == "uav"))
    network, inputs = own.deployed(scenario), own.inputs_of(seen).astype(np.float32)
    fields, rows = itertools.cycle(seen), itertools.cycle(inputs[:, np.newaxis])

    def decide() -> None:
        keeper.decide(0, next(fields))

    def eager_rate() -> float:
        with torch.inference_mode():
            return in_window(lambda: network(torch.from_numpy(next(rows))).numpy(), 0.1)

    measures = {"ours": lambda: in_window(decide, 0.1), "eager": eager_rate}
    rates = programs.in_turn(measures, programs.SHORT_ROUNDS)
    what = f"Decisions of {who}"
    yield faster(what, "a second", rates["ours"], "eager torch", rates["eager"], (3, 5))
    marks_s = [(decide(), time.perf_counter())[1] for _ in range(20_000)]
    yield costs(f"{what}, p99", 1e6 * np.quantile(np.diff(marks_s), 0.99), "µs", (200, None))
