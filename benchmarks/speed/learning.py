"""The learners' updates, and the time from nothing to a good policy."""

import json
import math
import statistics
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.speed import programs
from benchmarks.speed.peers import shapes
from benchmarks.speed.rows import Row, costs, faster, number
from benchmarks.speed.timing import in_window
from uavmec import load_scenario
from uavmec.learn.algorithms import load_settings
from uavmec.learn.job import Budget, Job
from uavmec.learn.training import make_trainees
from uavmec.policy.actors import Policy

_SIZES = [f"matd3.{part}_layers={shapes.LAYERS}" for part in ("actor", "critic")]
_SIZES += [f"matd3.batch={shapes.BATCH}", f"matd3.policy_delay={shapes.POLICY_DELAY}"]
_SEEDS = range(71, 76)
_STEPS = (600, 800, 1100, 1500, 2000, 3000, 5000)


def learner(kind: str, algorithm: str | None, *pairs: str, role: int = 0) -> Any:
    """One whose replay has some thousand rows."""
    settings = load_settings(kind, algorithm, pairs)[1]
    trainee = make_trainees(Job(load_scenario(kind), settings, 77, Budget(), "cpu"))[role]
    for _ in range(0 if kind == "swarm" else 64):
        trainee.step(lambda variant: Policy(), 0.0)
    return trainee.learner


def updates() -> Iterator[Row]:
    ours = {
        "`matd3`, joint critic": learner("access", "matd3", *_SIZES, "matd3.critic=joint"),
        "`matd3-all`, joint critic": learner("access", "matd3-all", *_SIZES, "matd3.critic=joint"),
        "`matd3-all`, ranked critic": learner("access", "matd3-all", *_SIZES),
    }
    joint = [name for name in ours if "joint" in name]
    peers = {name: (f"{name.lower()}_updates", name.lower()) for name in ("XuanCe", "AgileRL")}
    peers |= {f"eager {name}": ("eager_updates", "", _sizes(ours[name])) for name in joint}
    with ExitStack() as running:
        measures = {
            name: running.enter_context(programs.resident_peer(*peer))
            for name, peer in peers.items()
        }
        measures |= {name: partial(_update_rate, one) for name, one in ours.items()}
        rates = programs.in_turn(measures, programs.SHORT_ROUNDS)
    slower, best = sorted(("XuanCe", "AgileRL"), key=rates.__getitem__)
    libraries = f"{slower}: {number(rates[slower])}; {best}"
    for name in ours:
        row = partial(faster, f"Updates of {name}", "a second", rates[name])
        yield row(libraries, rates[best], (5, 10) if name in joint else None)
        if name in joint:
            yield row("eager torch", rates[f"eager {name}"], (1.3, 2))


def training() -> Iterator[Row]:
    for kind, rule, goal, target in (
        ("access", "max-weight", 0.97, (25, 10)),
        ("fleet", "fupc", 0.65, (180, 60)),
    ):
        enough = goal * _cost(kind, rule)
        spent_s = [_cpu_s_to_reach(kind, enough, seed) for seed in _SEEDS]
        spread = f" ({number(min(spent_s))} to {number(max(spent_s))})"
        what = f"`train {kind}` to {goal} of `{rule}`'s cost"
        yield costs(what, statistics.median(spent_s), "CPU-s", target, spread)


def _update_rate(one: Any) -> float:
    one.updates = one.settings.critic_head_start
    return in_window(partial(one.update_once, 0.5))


def _sizes(one: Any) -> str:
    sizes = {
        "actor_inputs": one.actor.online[0].in_features,
        "critic_inputs": one.critic.online.body[0].weight.shape[1],
        "layer_norm": one.settings.layer_norm,
    }
    return json.dumps(sizes)


def _cpu_s_to_reach(kind: str, enough: float, seed: int) -> float:
    """Of the whole command, with the least budget that gets there."""
    for steps in _STEPS:
        with TemporaryDirectory() as out:
            words = f"train {kind} --steps {steps} --seed {seed} --device cpu --out {out}"
            cpu_s = programs.uavmec(words).cpu_s
            if _cost(kind, out) <= enough:
                return cpu_s
    return math.inf


def _cost(kind: str, policy: str) -> float:
    return programs.figures(f"simulate {kind} --policy {policy} --episodes 256 --seed 77")["cost"]
