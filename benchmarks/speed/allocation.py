"""`allocate_uplink`, on the same cases as CVXPY, whose optima it must reach."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

import uavmec
from benchmarks.speed import programs
from benchmarks.speed.rows import Row, faster
from benchmarks.speed.timing import per_second

_FIXED = {"bandwidth_mhz": 4.0, "max_power_w": 0.2, "max_local_mb": 3.0, "cpu_j_per_mb3": 0.01}
_FIXED |= {"energy_weight": 120.0, "slot_s": 1.0}


def allocation() -> Iterator[Row]:
    yield _compared(2, (200, 1000))
    yield _compared(50, None)


def _compared(terminals: int, target: tuple[float, float] | None) -> Row:
    random = np.random.default_rng(77)
    cases = [_case(random, terminals) for _ in range(50)]
    turns = itertools.cycle(cases)

    def general() -> float:
        found = programs.peer("cvxpy_uplink", "simulators", cases)
        np.testing.assert_allclose([*map(_optimum, cases)], found["optima"], rtol=1e-4)
        return found["per_s"]

    rates = programs.in_turn(
        {"ours": lambda: per_second(lambda: uavmec.allocate_uplink(**next(turns))), "peer": general}
    )
    what = f"`allocate_uplink`, {terminals} terminals"
    return faster(what, "calls/s", rates["ours"], "CVXPY, Clarabel", rates["peer"], target)


def _case(random: np.random.Generator, terminals: int) -> dict[str, Any]:
    backlog_mb = random.uniform(2, 30, terminals)
    return _FIXED | {
        "backlog_mb": backlog_mb.tolist(),
        "local_weight": (backlog_mb + 1.2).tolist(),
        "offload_weight": (backlog_mb + 1.2 - random.uniform(0, 8, terminals)).tolist(),
        "snr_per_w_mhz": (10 ** random.uniform(1, 4, terminals)).tolist(),
    }


def _optimum(case: dict[str, Any]) -> float:
    found = uavmec.allocate_uplink(**case)
    energy_j = case["slot_s"] * found.power_w + case["cpu_j_per_mb3"] * found.local_mb**3
    worth = found.local_mb @ case["local_weight"] + found.offload_mb @ case["offload_weight"]
    return worth - case["energy_weight"] * energy_j.sum()
