"""Live training against a frozen swarm, after a shift that the ground is not told of."""

import argparse
from concurrent.futures import Future
from dataclasses import replace

from uavmec import load_scenario
from uavmec.agents.emulator import ChannelEmulator
from uavmec.agents.local import LocalSwarm
from uavmec.agents.run import Run
from uavmec.learn.tuning import tune
from uavmec.rollout.settings import LiveSettings

SHIFTS = ("terminals.arrival_mb=4", "channel.exponent=2.3")
SHIFT_SLOT, SLOTS, LAST_SLOTS = 100, 3000, 600
TRAINING_SLOTS = 30  # a lesson's time, when a slot lasts a second


def costs(shift, seed, train):
    """Of the whole run, and of its last slots."""
    swarm, pending = LocalSwarm(Run(load_scenario("access"), seed, 0), "shipped"), {}

    def trainer(lesson):
        pending[lesson.seed + TRAINING_SLOTS] = (future := Future()), tune(lesson)
        return future

    if train:
        swarm.ground.train(LiveSettings(), trainer, str)
    totals = []
    for slot in range(1, SLOTS + 1):
        swarm.run_slots(1)
        if slot == SHIFT_SLOT:
            shifted = replace(swarm.run, scenario=load_scenario("access", [shift]))
            swarm.emulator = ChannelEmulator(shifted, 1)
        if slot in pending:
            future, proposal = pending.pop(slot)
            future.set_result(proposal)
        if slot in (SLOTS - LAST_SLOTS, SLOTS):
            summary = swarm.ground.summary(ended=False)
            totals.append(summary["cost"] * summary["slots"])
    verdicts = [f"{one['what']} at {one['slot']}" for one in summary["rollouts"]]
    return totals[1], totals[1] - totals[0], verdicts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    for shift in SHIFTS:
        for seed in range(parser.parse_args().seeds):
            (whole, last, verdicts), frozen = (costs(shift, seed, one) for one in (True, False))
            ratios = f"whole run {whole / frozen[0]:.3f}, last slots {last / frozen[1]:.3f}"
            print(f"{shift}, seed {seed}: {ratios}; {', '.join(verdicts)}", flush=True)
