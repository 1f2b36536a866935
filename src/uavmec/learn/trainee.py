"""A learner with the worlds that it explores. The other kind of agent acts there without noise."""

from typing import Any

import numpy as np
import torch

from uavmec.arrays import Floats
from uavmec.learn.learner import Learner
from uavmec.learn.matd3 import Matd3
from uavmec.learn.mfac import Mfac
from uavmec.learn.settings import Settings
from uavmec.policy.actors import Actor, Policy
from uavmec.policy.bundle import Role
from uavmec.scenario.schema import Scenario
from uavmec.worlds.base import World
from uavmec.worlds.evaluation import make_world, play_slot
from uavmec.worlds.swarm import SwarmWorld

# The learner of each role, and the name of its settings.
LEARNERS: dict[Role, tuple[Any, str]] = {"terminal": (Matd3, "matd3"), "uav": (Mfac, "mfac")}
_FIRST_EPISODE = 2**40
_SAMPLE_EPISODES = 32
_SAMPLE_SLOTS = 400
_SAMPLE_ROWS = 50_000
_WARM_START_UPDATES = 1_500
_WARM_START_BATCH = 256


class Trainee:
    def __init__(
        self, role: Role, scenario: Scenario, settings: Settings, seed: int, device: torch.device
    ) -> None:
        kind, section = LEARNERS[role]
        self.learner: Learner = kind(scenario, getattr(settings, section), device)
        self._world = make_world(scenario)
        self._seed, self._random = seed, np.random.default_rng(seed)
        self._low_battery_fraction = settings.low_battery_fraction
        self._episodes = range(_FIRST_EPISODE, _FIRST_EPISODE)
        self._next_episodes()

    def step(self, policy: Policy, progress: float) -> None:
        world, learner = self._world, self.learner
        if learner.converged:
            return
        if world.slot >= world.scenario.episode_slots:
            self._next_episodes()
        own = learner.explore(world, progress)
        if learner.role == "terminal":
            world.step(own, None if world.uav_fields is None else policy.steer(world.uav_fields))
        else:
            fields = world.terminal_fields
            world.step(None if fields is None else policy.score(fields), own)
        learner.learn(world, progress)

    def warm_start(self, fields: Floats, teacher: Policy) -> None:
        """Fit the actor to a rule (line 3 of Huo's algorithm)."""
        actions = (
            teacher.score(fields) if self.learner.role == "terminal" else teacher.steer(fields)
        )
        for _ in range(_WARM_START_UPDATES):
            rows = self._random.integers(len(fields), size=_WARM_START_BATCH)
            self.learner.imitate(fields[rows], actions[rows])

    def _next_episodes(self) -> None:
        world, first = self._world, self._episodes.stop
        self._episodes = range(first, first + self.learner.settings.worlds)
        world.reset(self._seed, self._episodes)
        if isinstance(world, SwarmWorld):
            # An episode ends before a battery does, but a live run goes on.
            battery_j = world.flight.sorties["battery_j"]
            low = self._random.random(len(battery_j)) < self._low_battery_fraction
            level = self._random.uniform(world.scenario.uavs.reserve_fraction, 1.0, (low.sum(), 1))
            battery_j[low] *= level * self._random.uniform(0.8, 1.0, battery_j[low].shape)
            world.observe_uavs()


def torch_actor(learner: Learner) -> Actor:
    """The learner's deployed actor, which goes on changing as it learns."""
    deployed = learner.deployed()

    @torch.no_grad()
    def act(fields: Floats) -> Floats:
        actions: Floats = deployed(learner.tensor(learner.inputs_of(fields))).cpu().numpy()
        return actions

    return Actor("training", act)


def sample_fields(world: World, policy: Policy, seed: int) -> dict[Role, Floats]:
    """Rows that each kind of agent really sees under a policy."""
    seen: dict[Role, list[Floats]] = {"terminal": [], "uav": []}
    random, slots = np.random.default_rng(seed), min(world.scenario.episode_slots, _SAMPLE_SLOTS)
    world.reset(seed, range(_FIRST_EPISODE, _FIRST_EPISODE + _SAMPLE_EPISODES))
    for _ in range(slots):
        for rows, fields in zip(
            seen.values(), (world.terminal_fields, world.uav_fields), strict=True
        ):
            if fields is not None:
                flat = fields.reshape(-1, fields.shape[-1])
                rows.append(random.permutation(flat)[: _SAMPLE_ROWS // slots])
        play_slot(world, policy)
    return {role: np.concatenate(rows) for role, rows in seen.items() if rows}
