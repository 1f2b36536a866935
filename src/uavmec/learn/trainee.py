"""A learner with the worlds that it explores. The other kind of agent acts there without noise."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch

from uavmec.arrays import Floats
from uavmec.learn.any_size import AnySize
from uavmec.learn.cuda_graphs import Repeater
from uavmec.learn.dsac import Dsac
from uavmec.learn.learner import Learner
from uavmec.learn.maac import Maac
from uavmec.learn.matd3 import Matd3
from uavmec.learn.mfac import Mfac
from uavmec.learn.mfdqn import Mfdqn
from uavmec.learn.settings import Settings
from uavmec.learn.variants import Variants
from uavmec.policy.actors import Actor, Policy
from uavmec.policy.bundle import Role
from uavmec.scenario.schema import Scenario
from uavmec.worlds.base import World
from uavmec.worlds.evaluation import make_world, play_slot
from uavmec.worlds.swarm import SwarmWorld

# By the `learner` of a role's settings.
LEARNERS: dict[str, Callable[..., Learner]] = {
    "matd3": Matd3,
    "dsac": Dsac,
    "any": AnySize,
    "mfac": Mfac,
    "maac": Maac,
    "mfdqn": Mfdqn,
}
_FIRST_EPISODE = 2**40
_LANES = 4  # variants explored side by side, so that the replay soon has a mix
_SAMPLE_EPISODES = 32
_SAMPLE_SLOTS = 400
_SAMPLE_ROWS = 50_000
_WARM_START_UPDATES = 1_500
_WARM_START_BATCH = 256


class _Lane(NamedTuple):
    round: int
    variant: int
    world: World


class Trainee:
    def __init__(
        self,
        role: Role,
        scenario: Scenario,
        variants: Variants,
        settings: Settings,
        seed: int,
        device: torch.device,
    ) -> None:
        own = settings.matd3 if role == "terminal" else settings.mfac
        self.learner = LEARNERS[own.learner](scenario, variants, own, device)
        self._seed, self._random = seed, np.random.default_rng(seed)
        self._low_battery_fraction = settings.low_battery_fraction
        # A UAV's move in `swarm` spans slots, and a learner follows one such world at a time.
        lanes = 1 if scenario.kind == "swarm" else min(len(variants.scenarios), own.worlds, _LANES)
        self._worlds = cache(lambda lane, variant: make_world(variants.scenarios[variant]))
        self._copies = 2 if self.learner.twin_episodes else 1
        self._each = max(own.worlds // lanes // self._copies, 1) * self._copies
        self._lanes = [self._begin_round(lane, lane) for lane in range(lanes)]
        self.episodes = 0.0  # explored so far, with those under way by their part

    @property
    def between_transitions(self) -> bool:
        """False while a UAV's move is under way. Only then is there state that is not saved."""
        world = self._lanes[0].world
        over = world.slot >= world.scenario.episode_slots or self.learner.converged
        return over or self.learner.role == "terminal" or world.uav_fields is not None

    def step(self, policy_for: Callable[[int], Policy], progress: float) -> None:
        """`policy_for` gives the policy as it stands for a variant's index."""
        learner = self.learner
        for index, lane in enumerate([] if learner.converged else self._lanes):
            if lane.world.slot >= lane.world.scenario.episode_slots:
                following = 1 + max(one.round for one in self._lanes)
                lane = self._lanes[index] = self._begin_round(index, following)
            world, policy = lane.world, policy_for(lane.variant)
            learner.lane, learner.variant = index, lane.variant
            own = learner.explore(world, progress)
            if learner.role == "terminal":
                fields = world.uav_fields
                world.step(own, None if fields is None else policy.steer(fields))
            else:
                fields = world.terminal_fields
                world.step(None if fields is None else policy.score(fields), own)
            learner.learn(world, progress, 1.0 / len(self._lanes))
            self.episodes += self._each / world.scenario.episode_slots

    def warm_start(self, fields: Floats, teacher: Policy) -> None:
        """Fit the actor to a rule (line 3 of Huo's algorithm)."""
        actions = (
            teacher.score(fields) if self.learner.role == "terminal" else teacher.steer(fields)
        )
        batch = _WARM_START_BATCH * (self.learner.joint_agents or 1)
        for _ in range(_WARM_START_UPDATES):
            rows = self._random.integers(len(fields), size=batch)
            self.learner.imitate(fields[rows], actions[rows])

    def state(self) -> dict[str, Any]:
        lanes = [
            [number, world.slot, [torch.tensor(one.view(np.uint8)) for one in world.arrays()]]
            for number, _, world in self._lanes
        ]
        return {
            "learner": self.learner.state(),
            "lanes": lanes,
            "episodes": self.episodes,
            "random": self._random.bit_generator.state,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.learner.restore(state["learner"])
        for index, (number, slot, arrays) in enumerate(state["lanes"]):
            self._lanes[index] = self._begin_round(index, number)
            self._lanes[index].world.resume(slot, [one.numpy() for one in arrays])
        self.episodes, self._random.bit_generator.state = state["episodes"], state["random"]

    def _begin_round(self, lane: int, number: int) -> _Lane:
        """A round is a batch of episodes of one variant. Each cycle has all, in a new order."""
        count = len(self.learner.variants.scenarios)
        cycle, place = divmod(number, count)
        variant = int(np.random.default_rng([self._seed, cycle]).permutation(count)[place])
        world, first = self._worlds(lane, variant), _FIRST_EPISODE + number * self._each
        world.reset(self._seed, [*range(first, first + self._each // self._copies)] * self._copies)
        if isinstance(world, SwarmWorld):
            # An episode ends before a battery does, but a live run goes on.
            battery_j = world.flight.sorties["battery_j"]
            low = self._random.random(len(battery_j)) < self._low_battery_fraction
            level = self._random.uniform(world.scenario.uavs.reserve_fraction, 1.0, (low.sum(), 1))
            battery_j[low] *= level * self._random.uniform(0.8, 1.0, battery_j[low].shape)
            world.observe_uavs()
        return _Lane(number, variant, world)


def torch_actor(learner: Learner, deployed: torch.nn.Module) -> Actor:
    repeater = Repeater(learner.device)

    @torch.no_grad()
    def act(fields: Floats) -> Floats:
        rows = learner.tensor(learner.inputs_of(fields))
        actions: Floats = repeater.run("act", deployed, rows).cpu().numpy()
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
