"""What it costs to keep jobs whole: the same arrivals as jobs, over the fluid model's figures."""

from statistics import fmean

import numpy as np

from uavmec import JobError, load_scenario
from uavmec.agents.local import LocalSwarm
from uavmec.agents.run import Run
from uavmec.worlds.demand import Demand

SLOTS, SEEDS, SIZES_MB = 400, (0, 1, 2), (0.25, 1, 4, 16, 32)
FIGURES = ("cost", "queue_mb", "power_w", "delay_s", "completed_mb")


def both(kind, size_mb, seed):
    fluid = Run(load_scenario(kind, {"terminals.task_mb": size_mb}), seed, SLOTS)
    idle = Run(load_scenario(kind, {"terminals.arrival_mb": 0}), seed, SLOTS)
    swarm = LocalSwarm(idle, "shipped", handlers={"nothing": lambda payload: b""})
    demand, payload, refused = Demand(fluid.scenario), bytes(round(size_mb * 125_000)), 0
    demand.reset(np.array([fluid.episode]))
    for slot in range(SLOTS):
        for terminal in np.repeat(idle.roster.terminals, demand.tasks(slot)[0][0]):
            try:
                swarm.submit(terminal, "nothing", payload)
            except JobError:
                refused += 1
        swarm.run_slots(1)
    whole = swarm.run_to_end()
    whole["refused"] = refused / (refused + whole["jobs_answered"])
    whole["resent"] = whole["jobs_resent"] / whole["jobs_answered"]
    return whole, LocalSwarm(fluid, "shipped").run_to_end()


print("| Scenario | Job, Mb | Cost | Queue | Power | Delay | Completed | Refused | Resent |")
print("|---" * 9 + "|")
for kind in ("access", "swarm"):
    for size_mb in SIZES_MB:
        runs = [both(kind, size_mb, seed) for seed in SEEDS]
        cells = [
            f"{fmean(whole[key] / fluid[key] for whole, fluid in runs):.2f}" for key in FIGURES
        ]
        cells += [f"{fmean(whole[key] for whole, _ in runs):.1%}" for key in ("refused", "resent")]
        print(f"| {kind} | {size_mb} | {' | '.join(cells)} |", flush=True)
