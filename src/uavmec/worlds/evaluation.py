"""Running a policy through episodes."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from uavmec.policy.actors import Policy
from uavmec.scenario.schema import AccessScenario, FleetScenario, Scenario
from uavmec.worlds.access import AccessWorld
from uavmec.worlds.base import World
from uavmec.worlds.delays import DelayTracker
from uavmec.worlds.figures import TERM_NAMES, Terms, summarise
from uavmec.worlds.fleet import FleetWorld
from uavmec.worlds.swarm import SwarmWorld

# Enough to spread each call's overhead, and few enough to stay in the processor's cache.
_AGENTS_PER_BATCH = 640
_TASKS_PER_BATCH = 10_000_000  # under overload most of them stay in memory


def make_world(scenario: Scenario) -> World:
    if isinstance(scenario, FleetScenario):
        return FleetWorld(scenario)
    return AccessWorld(scenario) if isinstance(scenario, AccessScenario) else SwarmWorld(scenario)


def play_slot(world: World, policy: Policy) -> None:
    world.step(
        None if world.terminal_fields is None else policy.score(world.terminal_fields),
        None if world.uav_fields is None else policy.steer(world.uav_fields),
    )


def evaluate(
    world: World,
    policy: Policy,
    seed: int,
    episodes: Sequence[int],
    slots: int,
    delays: bool = True,
    watch: Callable[[World], None] | None = None,
) -> dict[str, Any]:
    """The figures of a run. Without `delays` no task is followed, which is faster.

    `watch` sees the world after each slot of each batch of episodes.
    """
    scenario = world.scenario
    size = _batch_size(scenario, slots if delays else 0)
    _run_batch(world, policy, seed, episodes[:1], 1, delays, None)  # loads the compiled code

    started_s = time.perf_counter()
    totals, queued_mb, tasks_by_delay = Terms(), 0.0, Counter[int]()
    for first in range(0, len(episodes), size):
        terms, counts = _run_batch(
            world, policy, seed, episodes[first : first + size], slots, delays, watch
        )
        totals.add(terms)
        tasks_by_delay.update(counts)
        queued_mb += world.queued_mb()
    all_slots = slots * len(episodes)
    figures = summarise(scenario, totals, all_slots, (queued_mb, 0.0), tasks_by_delay)
    return figures | {"slots_per_s": all_slots / (time.perf_counter() - started_s)}


def _batch_size(scenario: Scenario, followed_slots: int) -> int:
    if isinstance(scenario, FleetScenario):
        return max(_AGENTS_PER_BATCH // scenario.uavs.count, 1)
    terminals = scenario.terminals
    tasks = terminals.count * followed_slots * terminals.arrival_mb / terminals.task_mb
    by_agents = _AGENTS_PER_BATCH // max(terminals.count, scenario.uavs.count)
    return max(min(by_agents, int(_TASKS_PER_BATCH / max(tasks, 1.0))), 1)


def _run_batch(
    world: World,
    policy: Policy,
    seed: int,
    episodes: Sequence[int],
    slots: int,
    delays: bool,
    watch: Callable[[World], None] | None,
) -> tuple[Terms, dict[int, int]]:
    world.reset(seed, episodes)
    tracker = DelayTracker(world) if delays and isinstance(world, AccessWorld) else None
    totals = np.zeros((len(episodes), len(TERM_NAMES)))
    for _ in range(slots):
        play_slot(world, policy)
        totals += world.slot_terms()
        if tracker:
            tracker.follow()
        if watch:
            watch(world)
    return Terms(*totals.sum(axis=0).tolist()), tracker.tasks_by_delay() if tracker else {}
