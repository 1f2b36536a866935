"""Times each interface in one run, and prints a Markdown table. Run it on an idle machine."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

import uavmec

UAVMEC = str(Path(sys.executable).with_name("uavmec"))


def per_second(work: Callable[[], object], seconds: float = 2.0) -> float:
    work()
    count, started_s = 0, time.perf_counter()
    while (spent_s := time.perf_counter() - started_s) < seconds:
        work()
        count += 1
    return count / spent_s


def command_rate(words: str) -> float:
    output = subprocess.run([UAVMEC, *words.split(), "--json"], capture_output=True, check=True)
    return json.loads(output.stdout)["slots_per_s"]


def pettingzoo_rate(kind: str) -> float:
    env = uavmec.parallel_env(kind)
    actions = {name: env.action_space(name).sample() for name in env.possible_agents}
    return per_second(lambda: env.step(actions) if env.agents else env.reset(seed=1))


def uplink_rates() -> tuple[float, float]:
    """Ours and SciPy's general SLSQP, on the same 50 problems of two terminals."""
    random = np.random.default_rng(7)
    fixed = {"bandwidth_mhz": 4, "max_power_w": 0.2, "max_local_mb": 3, "cpu_j_per_mb3": 0.01}
    cases = [
        (random.uniform(2, 30, 2), random.uniform(0, 8, 2), 10 ** random.uniform(1, 4, 2))
        for _ in range(50)
    ]

    def ours() -> None:
        for backlog, price, snr in cases:
            weights = {"local_weight": backlog + 1.2, "offload_weight": backlog + 1.2 - price}
            uavmec.allocate_uplink(
                backlog_mb=backlog,
                snr_per_w_mhz=snr,
                energy_weight=120,
                slot_s=1,
                **weights,
                **fixed,
            )

    def general(backlog: np.ndarray, price: np.ndarray, snr: np.ndarray) -> None:
        def loss(values: np.ndarray) -> float:
            x, u, p, _ = values.reshape(4, 2)
            return (120 * (p + 0.01 * x**3) - (backlog + 1.2) * (x + u) + price * u).sum() / 100

        def slack(values: np.ndarray) -> np.ndarray:
            x, u, p, b = values.reshape(4, 2)
            carried = 4 * b * np.log2(1 + snr * p / (4 * b))
            return np.r_[backlog - x - u, carried - u, 1 - b.sum()]

        bounds = np.repeat([(0, 3), (0, 99), (0, 0.2), (1e-6, 1)], 2, axis=0)
        start = np.repeat([1, 1, 0.1, 0.5], 2)
        minimize(loss, start, bounds=bounds, constraints={"type": "ineq", "fun": slack})

    return 50 * per_second(ours), 50 * per_second(lambda: [general(*case) for case in cases])


def main() -> None:
    large = "--set terminals.count=200 --set uavs.count=40 --set area_m=2200"
    site = "--set channel.shadowing_distance_m=50 --set channel.line_of_sight=suburban"
    rows = {
        f"`{words}`": command_rate(words)
        for words in (
            "simulate access --policy max-weight --episodes 500",
            "simulate access --episodes 500",
            "simulate access --episodes 1 --slots 5000",
            f"simulate access --episodes 12 {large}",
            "simulate fleet --episodes 1000",
            "simulate fleet --episodes 100 --set uavs.count=200 --set area_m=3162",
            "simulate fleet --episodes 10 --set uavs.count=2000 --set area_m=10000",
            "simulate swarm --episodes 200",
            f"simulate swarm --episodes 100 {site}",
            "up access --speed max --slots 400",
            "up fleet --speed max --slots 100",
            "up swarm --speed max",
        )
    }
    rows |= {
        f"`parallel_env` {kind}": pettingzoo_rate(kind) for kind in ("access", "fleet", "swarm")
    }
    first = next(iter(rows.values()))
    print("| Interface | Slots/s | Of the first |\n|---|---|---|")
    for name, rate in rows.items():
        print(f"| {name} | {rate:,.0f} | {rate / first:.2g} |")
    ours, general = uplink_rates()
    print(f"\n`allocate_uplink`: {ours:,.0f} calls/s, {ours / general:,.0f} times SciPy's SLSQP.")


if __name__ == "__main__":
    main()
