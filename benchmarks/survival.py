"""The swarm in one process under faults: survival.py [loss] [uav] [ground] [memory] [schedules]"""

import gc
import random
import sys
from collections import Counter
from contextlib import suppress
from statistics import fmean

import psutil

from uavmec import JobError, load_scenario
from uavmec.agents.local import LocalSwarm
from uavmec.agents.messages import Bid, Grant, Work
from uavmec.agents.run import Run
from uavmec.study.faults import digest, run_schedule

SEEDS = range(10)


def swarm_of(kind, seed, slots, *changes, **more):
    return LocalSwarm(Run(load_scenario(kind, changes), seed, slots), "shipped", **more)


def losing_control(seed):
    lots = random.Random(seed)
    return lambda name, message: (0,) if isinstance(message, Work) or lots.random() >= 0.2 else ()


def loss():
    for kind in ("access", "swarm"):
        whole = [swarm_of(kind, seed, 400).run_to_end() for seed in SEEDS]
        for what, swarms in (
            ("control", (swarm_of(kind, seed, 400, air=losing_control(seed)) for seed in SEEDS)),
            ("all", (swarm_of(kind, seed, 400, "channel.loss=0.2") for seed in SEEDS)),
        ):
            pairs = list(zip((swarm.run_to_end() for swarm in swarms), whole, strict=True))
            done = [one["completed_mb"] / other["completed_mb"] for one, other in pairs]
            cost = fmean(one["cost"] / other["cost"] for one, other in pairs)
            ledgers = [list(one["ledger"].values()) for one, _ in pairs]
            gap = max(abs(sum(fates) / arrived - 1) for arrived, *fates in ledgers)
            print(
                f"{kind}, 20% of {what} messages lost: completed {fmean(done):.3f} "
                f"(least {min(done):.3f}), cost {cost:.2f}, ledger off by {gap:.0e}"
            )


def after_a_kill(kind, seed):
    """For each terminal of a UAV at slot 40: the slots until it bids elsewhere, and is granted."""
    log, uav = [], f"uav_{seed % 2}"
    script = f"failures=[{{nodes: [{uav}], from_slot: 40}}]"
    swarm_of(kind, seed, 55, script, air=lambda to, one: log.append((to, one)) or (0,)).run_to_end()
    bids = [(one.stamp.slot - 39, one.stamp.sender, to) for to, one in log if type(one) is Bid]
    grants = [(one.stamp.slot - 39, to) for to, one in log if type(one) is Grant]
    for terminal in (sender for slot, sender, to in bids if (slot, to) == (0, uav)):
        moved = (n for n, by, to in bids if n > 0 and by == terminal and to not in (uav, "bs"))
        granted = (n for n, to in grants if n > 0 and to == terminal)
        yield min(moved, default=99), min(granted, default=99)


def uav():
    for kind in ("access", "swarm"):
        waits = [one for seed in range(30) for one in after_a_kill(kind, seed)]
        moved, granted = (max(column) for column in zip(*waits, strict=True))
        print(
            f"{kind}, {len(waits)} terminals of a killed UAV: all bid for another by slot {moved}; "
            f"{fmean(one <= 3 for _, one in waits):.1%} granted by slot 3, all by slot {granted}"
        )


def ground():
    script = "failures=[{nodes: [ground], from_slot: 50}]"
    for changes in ((), ("channel.loss=0.2",)):
        same = 0
        for seed in SEEDS:
            one, other = (
                swarm_of("swarm", seed, 200, *changes, *more).run_to_end()
                for more in ((), [script])
            )
            same += (one["cost"], one["ledger"]) == (other["cost"], other["ledger"])
        print(f"ground killed, {changes}: cost and ledger equal in {same} of {len(SEEDS)} runs")


def memory():
    """With a lossy air, a job in each slot, and a node restarted every 500 slots."""
    changes = "channel.loss=0.05", "channel.jitter_s=0.02", "terminals.arrival_mb=4"
    swarm, lots = swarm_of("swarm", 0, 0, *changes, handlers={"digest": digest}), random.Random(0)
    for slot in range(1, 100_001):
        with suppress(JobError):
            swarm.submit(lots.choice(swarm.run.roster.terminals), "digest", bytes(20_000))
        swarm.run_slots(1)
        if slot % 500 == 0:
            swarm.boot(lots.choice(swarm.run.roster.workers))
        if slot % 10_000 == 0:
            gc.collect()
            resident_mb, blocks = psutil.Process().memory_info().rss / 1e6, sys.getallocatedblocks()
            print(f"slot {slot:,}: {resident_mb:.1f} MB, {blocks:,} Python objects", flush=True)
    print(swarm.ground.summary(ended=False)["ledger"])


def schedules():
    counts, broken = Counter(), 0
    for seed in range(1000):
        aftermath = run_schedule(seed)
        counts += aftermath.counts
        if aftermath.broken:
            broken += 1
            print(f"schedule {seed}: {aftermath.broken[0]}", flush=True)
    print(f"{broken} of 1,000 schedules broke something; {dict(counts)}")


PARTS = {one.__name__: one for one in (loss, uav, ground, memory, schedules)}
for name in sys.argv[1:] or PARTS:
    PARTS[name]()
