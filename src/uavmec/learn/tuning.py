"""Fine-tuning a live swarm's terminal actor on its recorded slots. It needs no torch.

A correction behind the actor follows paired episodes, as in the last stage of `matd3-any`.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from uavmec.arrays import Floats
from uavmec.learn.correction import Correction
from uavmec.learn.pairing import paired_gaps
from uavmec.physics import layout
from uavmec.policy.actors import Actor, Policy
from uavmec.policy.inference import OnnxGraph, columns_of
from uavmec.rollout.lesson import Lesson, Proposal
from uavmec.rollout.package import digest_of, release_actor, unpack
from uavmec.worlds.access import AccessWorld
from uavmec.worlds.evaluation import play_slot
from uavmec.worlds.figures import TERM_NAMES, Terms, edge_cost
from uavmec.worlds.hindsight import RecordedDemand, edge_world

_EPISODE_SLOTS = 60
_HELD_OUT = 0.25  # the newest slots
_TERMINALS_PER_STEP = 640
_LEAST_PAIRS = 4
_SCENARIO_STEPS = 4  # one in so many is on the scenario as written, which the gate will use
_NUDGE, _RATE, _AVERAGING = 0.03, 0.02, 0.05


def tune(lesson: Lesson) -> Proposal:
    scenario, recorded = lesson.scenario, lesson.transitions
    random, (header, graph) = np.random.default_rng(lesson.seed), unpack(lesson.package)
    columns = columns_of(header.entry.inputs, layout.TERMINAL_FIELDS)
    rows = recorded.fields[..., columns].reshape(-1, len(header.entry.inputs))
    correction = Correction.of(graph, rows, random)
    stable = Policy(
        release_actor(lesson.package, "terminal", scenario),
        release_actor(lesson.flight, "uav", scenario) if lesson.flight else None,
    )

    def policy(by_crew: list[Floats]) -> Policy:
        session = OnnxGraph(correction.graph(by_crew), rows.shape[1], 2, "it", len(by_crew[0]))
        return replace(stable, terminal=Actor("", lambda fields: session(fields[:, columns])))

    slots = len(recorded.gains)
    split = round(slots * (1.0 - _HELD_OUT))
    seen, unseen = (
        edge_world(scenario, RecordedDemand(scenario, recorded.between(*span), _EPISODE_SLOTS))
        for span in ((0, split), (split, slots))
    )
    written = edge_world(scenario, None)
    pairs = max(_TERMINALS_PER_STEP // scenario.terminals.count // 2, _LEAST_PAIRS)
    weights, averages = correction.weights, correction.weights
    for step in range(lesson.steps):
        halves = [random.normal(size=(pairs, *one.shape)) for one in weights]
        nudged = [
            w + _NUDGE * np.concatenate([h, -h]) for w, h in zip(weights, halves, strict=True)
        ]
        world = seen if (step + 1) % _SCENARIO_STEPS else written
        episodes = [*range(step * pairs, (step + 1) * pairs)] * 2
        gaps = paired_gaps(_costs(world, policy(nudged), lesson.seed, episodes))
        rate = _RATE * (1.0 - step / lesson.steps) / np.sqrt(pairs)
        weights = [
            w - rate * np.tensordot(gaps, h, 1) for w, h in zip(weights, halves, strict=True)
        ]
        averages = [a + _AVERAGING * (w - a) for a, w in zip(averages, weights, strict=True)]

    tuned = [one[np.newaxis] for one in averages]
    cost, stable_cost = (
        _costs(unseen, one, lesson.seed, range(8 * pairs)).sum() for one in (policy(tuned), stable)
    )
    content = correction.graph(tuned)
    digest = digest_of(content)
    named = {"sha256": digest, "file": f"terminal-{digest[:12]}.onnx"}
    header = header.model_copy(update={"entry": header.entry.model_copy(update=named)})
    return Proposal(header.encoded() + b"\n" + content, float(1.0 - cost / max(stable_cost, 1e-12)))


def _costs(world: AccessWorld, policy: Policy, seed: int, episodes: Sequence[int]) -> Floats:
    world.reset(seed, episodes)
    totals = np.zeros((len(episodes), len(TERM_NAMES)))
    for _ in range(_EPISODE_SLOTS):
        play_slot(world, policy)
        totals += world.slot_terms()
    terms = Terms(*totals.T)
    costs: Floats = edge_cost(world.scenario, terms.backlog_mb, terms.energy_j)
    return costs
