"""Judging a policy during training, always on the same episodes."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from uavmec.learn.rewards import terminal_rewards
from uavmec.learn.settings import Matd3Settings
from uavmec.policy.actors import Policy
from uavmec.policy.baselines import REFERENCE, baseline
from uavmec.scenario.schema import Scenario
from uavmec.worlds.access import AccessWorld
from uavmec.worlds.base import World
from uavmec.worlds.evaluation import evaluate, make_world

Weights = list[dict[str, torch.Tensor]]  # by actor
# Training episodes start at 2^40. Both are far from those that `simulate` runs under any seed.
_FIRST_EPISODE = 2**41
_FIGURES = ("throughput_mb", "queue_mb", "power_w", "violations", "energy_j", "delay_s")


class Validation:
    """The episodes are shared out over the variants, and each variant counts alike."""

    def __init__(self, scenarios: Sequence[Scenario], seed: int, episodes: int) -> None:
        self._worlds, self._seed = [make_world(scenario) for scenario in scenarios], seed
        self._each = max(episodes // len(scenarios), 1)
        rules = [baseline(REFERENCE[one.kind], one) for one in scenarios]
        costs = np.array([self._run(index, rule)["cost"] for index, rule in enumerate(rules)])
        self.baseline_cost = float(costs.mean())
        # So that dear variants do not outweigh cheap ones.
        self._weights = np.divide(costs.mean(), costs, out=np.ones(len(costs)), where=costs > 0.0)
        self._last: tuple[torch.Tensor, dict[str, float]] | None = None

    def figures(self, policy_for: Callable[[int], Policy], weights: Weights) -> dict[str, float]:
        """`weights` are the policy's. They stay as they are through a critic's head start."""
        flat = torch.cat([one.flatten() for actor in weights for one in actor.values()])
        if self._last is None or not torch.equal(flat, self._last[0]):
            self._last = flat, self._judged(policy_for)
        return self._last[1]

    def _judged(self, policy_for: Callable[[int], Policy]) -> dict[str, float]:
        runs = [self._run(index, policy_for(index)) for index in range(len(self._worlds))]
        means = {key: float(np.mean([run[key] for run in runs])) for key in runs[0]}
        return means | {"cost": float(np.mean(self._weights * [run["cost"] for run in runs]))}

    def _run(self, index: int, policy: Policy) -> dict[str, float]:
        world, first = self._worlds[index], _FIRST_EPISODE + index * self._each
        episodes, slots = range(first, first + self._each), world.scenario.episode_slots
        reward = HuoReward()
        found = evaluate(world, policy, self._seed, episodes, slots, False, reward.watch)
        figures = {key: found[key] for key in ("cost", *_FIGURES) if found.get(key) is not None}
        if isinstance(world, AccessWorld):
            figures["reward"] = reward.total / (slots * self._each)
        return figures


class HuoReward:
    """H63 with the default weights and β at its floor, whatever a learner was trained on.

    With each method's own β, annealing would seem to earn reward by itself.
    """

    def __init__(self) -> None:
        self.total, self._settings = 0.0, Matd3Settings()

    def watch(self, world: World) -> None:
        if isinstance(world, AccessWorld):
            terms = world.state.terms
            shares = terminal_rewards(world.scenario, self._settings, terms)
            penalty = self._settings.penalty_floor * terms["violations"].sum()
            self.total += float(shares.mean(axis=1).sum() - penalty)
