import json
import math

import numpy as np
import pytest
from scipy.optimize import minimize, minimize_scalar
from support import SHARED, needs

import uavmec

REFERENCE = SHARED / "reference" / "allocation.json"


def uplink_value(given, answer):
    """The objective, after checking every constraint."""
    x, u, p, b = answer.local_mb, answer.offload_mb, answer.power_w, answer.share
    band = np.maximum(b * given["bandwidth_mhz"], 1e-300)
    carried = given["slot_s"] * band * np.log1p(given["snr_per_w_mhz"] * p / band) / math.log(2)
    assert min(x.min(), u.min(), p.min(), b.min()) >= 0
    assert (x + u <= np.array(given["backlog_mb"]) * (1 + 1e-12)).all()
    assert x.max() <= given["max_local_mb"] and p.max() <= given["max_power_w"]
    assert b.sum() <= 1 + 1e-12
    assert (u <= carried * (1 + 1e-9) + 1e-12).all()
    energy = given["slot_s"] * p + given["cpu_j_per_mb3"] * x**3
    gains = given["local_weight"] * x + given["offload_weight"] * u
    return float((gains - given["energy_weight"] * energy).sum())


def server_value(given, y):
    assert y.min() >= 0 and (y <= given["backlog_mb"]).all()
    assert y.sum() <= given["capacity_mb"] * (1 + 1e-12)
    return float(
        (given["weight"] * y - given["energy_weight"] * given["cpu_j_per_mb3"] * y**3).sum()
    )


def random_uplink(random, count, wild=False):
    def spread(low, high, size=None):
        return np.exp(random.uniform(math.log(low), math.log(high), size))

    backlog = spread(1e-6 if wild else 0.1, 1e4 if wild else 40, count) * (
        random.random(count) > 0.1
    )
    local = backlog + spread(0.1, 30, count)
    return {
        "backlog_mb": backlog,
        "local_weight": local,
        "offload_weight": local - spread(0.01, 30, count) * random.choice([1, 1, 1, 0, -1], count),
        "snr_per_w_mhz": spread(1e-4 if wild else 1, 1e12 if wild else 1e5, count),
        "bandwidth_mhz": spread(0.01, 1000) if wild else spread(1, 20),
        "max_power_w": spread(0.02, 1),
        "max_local_mb": random.choice([0, 3, 100]) if wild else 3.0,
        "cpu_j_per_mb3": random.choice([0, 1e-6, 0.01]) if wild else 0.01,
        "energy_weight": spread(1e-3, 1e5) if wild else spread(10, 600),
        "slot_s": random.choice([0.5, 1.0]),
    }


def best_with_shares(given, shares):
    """The optimum for fixed shares: a concave search on each terminal's Mb sent."""
    total, weight, slot_s = 0.0, given["energy_weight"], given["slot_s"]
    for i, share in enumerate(shares):
        backlog, snr = given["backlog_mb"][i], given["snr_per_w_mhz"][i]
        band, worth = max(share, 1e-12) * given["bandwidth_mhz"], given["local_weight"][i]
        curvature = weight * given["cpu_j_per_mb3"]
        free = min(
            math.sqrt(worth / (3 * curvature)) if curvature else math.inf, given["max_local_mb"]
        )

        def loss(u, backlog=backlog, snr=snr, band=band, worth=worth, free=free, i=i, c=curvature):
            x, p = min(free, backlog - u), band / snr * math.expm1(math.log(2) * u / slot_s / band)
            return weight * slot_s * p + c * x**3 - worth * x - given["offload_weight"][i] * u

        most = min(
            backlog, slot_s * band * math.log1p(snr * given["max_power_w"] / band) / math.log(2)
        )
        found = minimize_scalar(loss, bounds=(0, most), options={"xatol": 1e-12})
        total -= min(found.fun, loss(0), loss(most), loss(min(max(backlog - free, 0), most)))
    return total


@needs(REFERENCE)
def test_solvers_reach_the_reference_optima():
    cases = json.loads(REFERENCE.read_text())
    assert cases["uplink"] and cases["server"]
    for case in cases["uplink"]:
        value = uplink_value(case["given"], uavmec.allocate_uplink(**case["given"]))
        assert value == pytest.approx(case["optimum"], rel=1e-5)
    for case in cases["server"]:
        value = server_value(case["given"], uavmec.allocate_server(**case["given"]))
        assert value == pytest.approx(case["optimum"], rel=1e-5)


@pytest.mark.parametrize("wild", [False, True])
def test_no_other_split_of_the_band_is_better(wild):
    random = np.random.default_rng(1)
    for _ in range(60):
        given = random_uplink(random, 2, wild)
        value = uplink_value(given, uavmec.allocate_uplink(**given))
        rival = minimize_scalar(
            lambda share, given=given: -best_with_shares(given, (share, 1 - share)),
            bounds=(0, 1),
            options={"xatol": 1e-9},
        )
        assert value >= -rival.fun * (1 - 1e-8) - 1e-12


@pytest.mark.parametrize("wild", [False, True])
def test_moving_band_between_many_terminals_never_helps(wild):
    random = np.random.default_rng(2)
    for _ in range(40):
        count = random.integers(1, 13)
        given = random_uplink(random, count, wild)
        answer = uavmec.allocate_uplink(**given)
        value = uplink_value(given, answer)
        for step in (1e-3, 0.1):
            other = (1 - step) * answer.share + step * np.eye(count)[random.integers(count)]
            assert value >= best_with_shares(given, other) * (1 - 1e-8) - 1e-12


def test_equal_terminals_are_served_at_the_optimum():
    given = random_uplink(np.random.default_rng(3), 1)
    given |= {"backlog_mb": [500.0] * 4, "local_weight": [9.0] * 4, "offload_weight": [8.0] * 4}
    given |= {"snr_per_w_mhz": [1e4] * 4}
    value = uplink_value(given, uavmec.allocate_uplink(**given))
    assert value == pytest.approx(best_with_shares(given, [0.25] * 4), rel=1e-9)


def test_server_matches_a_general_solver():
    random = np.random.default_rng(4)
    for _ in range(60):
        count = random.integers(1, 12)
        backlog, weight = random.uniform(0, 25, count), random.uniform(-2, 40, count)
        curvature, capacity = random.choice([0, 0.01, 0.12]), random.choice([0, 5, 40])
        given = {"backlog_mb": backlog, "weight": weight, "capacity_mb": capacity}
        given |= {"cpu_j_per_mb3": curvature / 120, "energy_weight": 120}
        rival = minimize(
            lambda y, w=weight, c=curvature: (c * y**3 - w * y).sum() / 100,
            np.zeros(count),
            bounds=[(0, most) for most in backlog],
            constraints={"type": "ineq", "fun": lambda y, most=capacity: most - y.sum()},
            tol=1e-13,
        )
        value = server_value(given, uavmec.allocate_server(**given))
        assert value == pytest.approx(-100 * rival.fun, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"backlog_mb": [1.0, -1.0]}, "backlog_mb"),
        ({"snr_per_w_mhz": [1.0, math.nan]}, "snr_per_w_mhz"),
        ({"local_weight": [1.0]}, "one length"),
        ({"bandwidth_mhz": 0}, "bandwidth_mhz is 0; it must be finite and above 0"),
        ({"offload_weight": [-math.inf, 1.0]}, "offload_weight must hold finite"),
        ({"max_power_w": math.nan}, "max_power_w is nan"),
        ({"slot_s": math.inf}, "slot_s is inf"),
    ],
)
def test_bad_input_is_named(change, named):
    with pytest.raises(uavmec.UserError, match=named):
        uavmec.allocate_uplink(**random_uplink(np.random.default_rng(5), 2) | change)
