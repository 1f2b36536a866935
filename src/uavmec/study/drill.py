"""The drill: whole rollouts on the in-process swarm, with the simulator gate off."""

import multiprocessing
import statistics
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from uavmec.agents.local import LocalSwarm
from uavmec.agents.messages import Bid, Message
from uavmec.agents.run import Run
from uavmec.rollout.package import pack_bundle
from uavmec.rollout.settings import trial_settings
from uavmec.scenario.loading import load_scenario
from uavmec.study.drill_cases import CASES, Case, write_case
from uavmec.study.orphans import end_with_parent
from uavmec.worlds.evaluation import evaluate, make_world

_WARM_UP_SLOTS = 50
_OUTCOMES = ("promoted", "rolled back", "inconclusive")


def drill(
    names: Sequence[str], seeds: range, folder: Path, jobs: int | None, show: Callable[[str], None]
) -> dict[str, dict[str, Any]]:
    found = {}
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), end_with_parent) as pool:
        for name in names:
            gap = write_case(CASES[name], folder / name)
            show(f"{name}: its cost is {gap:+.1%} in the simulator; {len(seeds):,} rollouts")
            runs = list(pool.map(partial(roll_out, CASES[name], folder / name), seeds))
            found[name] = {"gap": gap, **_summary(runs)}
    return found


def roll_out(case: Case, folder: Path, seed: int) -> dict[str, Any]:
    """Its excess cost is over that of the stable version alone, on the same seed."""
    scenario, bad_actions = load_scenario(case.kind), 0

    def air(name: str, message: Message) -> tuple[int]:
        nonlocal bad_actions
        bad_actions += isinstance(message, Bid) and not 0.0 <= message.score <= 1.0
        return (0,)

    swarm = LocalSwarm(Run(scenario, seed, 0), str(folder / "stable"), air)
    swarm.run_slots(_WARM_UP_SLOTS)
    assert swarm.ground.rollouts
    stages, slots = swarm.ground.rollouts.stages, 0
    package = pack_bundle(folder / "candidate")[case.role]
    stages.start(case.role, package, trial_settings(case.role, ["gate=false"]), "the drill", "")
    while stages.state.rollout:
        swarm.run_slots(1)
        slots += 1
    figures = swarm.ground.summary(ended=False)
    frozen = evaluate(make_world(scenario), swarm.policy, seed, [0], figures["slots"], False)
    excess_cost = (figures["cost"] - frozen["cost"]) * figures["slots"]
    return {
        "outcome": figures["rollouts"][-1]["what"],
        "slots": slots,
        "excess_cost": excess_cost,
        "excess_slots": excess_cost / frozen["cost"],
        "bad_actions": bad_actions,
    }


def _summary(runs: Sequence[dict[str, Any]]) -> dict[str, Any]:
    outcomes, summary = [run["outcome"] for run in runs], dict[str, Any](runs=len(runs))
    summary |= {name.replace(" ", "_"): outcomes.count(name) for name in _OUTCOMES}
    for key in ("slots", "excess_cost", "excess_slots"):
        values = [run[key] for run in runs]
        summary |= {f"median_{key}": statistics.median(values), f"max_{key}": max(values)}
    return summary | {"bad_actions": sum(run["bad_actions"] for run in runs)}


def as_text(found: dict[str, dict[str, Any]]) -> str:
    lines = []
    for name, one in found.items():
        counts = ", ".join(f"{key} {one[key.replace(' ', '_')]}" for key in _OUTCOMES)
        lines += [
            f"{name} ({one['gap']:+.1%} in the simulator), {one['runs']} runs: {counts}",
            f"  slots to a verdict: median {one['median_slots']:,.0f}, most {one['max_slots']:,}",
            f"  excess cost, in slots' worth: median {one['median_excess_slots']:.1f}, "
            f"most {one['max_excess_slots']:.1f}; actions out of range: {one['bad_actions']}",
        ]
    return "\n".join(lines)
