"""The uplink cases on stdin, by CVXPY with Clarabel. It is compiled once, with parameters."""

import itertools
import json
import math
import sys

import cvxpy as cp
import numpy as np

from benchmarks.speed.timing import per_second

cases = json.load(sys.stdin)
fixed, count = cases[0], len(cases[0]["backlog_mb"])
given = {key: cp.Parameter(count) for key, value in fixed.items() if isinstance(value, list)}
local, sent, power, share = (cp.Variable(count, nonneg=True) for _ in range(4))
band = share * fixed["bandwidth_mhz"]
nats = -cp.rel_entr(band, band + cp.multiply(given["snr_per_w_mhz"], power))
energy = fixed["slot_s"] * cp.sum(power) + fixed["cpu_j_per_mb3"] * cp.sum(local**3)
worth = given["local_weight"] @ local + given["offload_weight"] @ sent
problem = cp.Problem(
    cp.Maximize(worth - fixed["energy_weight"] * energy),
    [
        local + sent <= given["backlog_mb"],
        local <= fixed["max_local_mb"],
        power <= fixed["max_power_w"],
        cp.sum(share) <= 1,
        sent <= fixed["slot_s"] * nats / math.log(2),
    ],
)
assert problem.is_dpp()


def solve(case):
    for key, parameter in given.items():
        parameter.value = np.array(case[key])
    return problem.solve(cp.CLARABEL)


optima, turns = [solve(case) for case in cases], itertools.cycle(cases)
print(json.dumps({"per_s": per_second(lambda: solve(next(turns))), "optima": optima}))
