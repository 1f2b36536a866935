"""What the learners maximise."""

import math

import numpy as np

from uavmec.arrays import Flags, Floats, Records
from uavmec.learn.settings import LearnerSettings, Matd3Settings, MfacSettings
from uavmec.scenario.schema import EdgeScenario
from uavmec.worlds.access import AccessWorld
from uavmec.worlds.figures import edge_cost
from uavmec.worlds.fleet import FleetWorld
from uavmec.worlds.swarm import SwarmWorld

_SHARE_SOFTNESS = 0.01
_SHARE_ROUNDS = 40


def overload_weights(world: AccessWorld, settings: LearnerSettings) -> Floats:
    """By episode. Values grow with the queues, so a few overloaded slots would drown the rest."""
    longest_mb = world.state.terminals["backlog_mb"].max(axis=1, keepdims=True)
    scale_mb = settings.overload_ratio * world.access.queue_threshold_mb
    weights: Floats = 1.0 / np.hypot(1.0, longest_mb / scale_mb)
    return weights


def terminal_rewards(scenario: EdgeScenario, settings: Matd3Settings, terms: Records) -> Floats:
    """Each terminal's share of H63 without the penalty, scaled so that their mean is the team's."""
    count = scenario.terminals.count
    cost: Floats = count * edge_cost(scenario, terms["backlog_mb"], terms["energy_j"])
    # Discounting makes later energy look cheaper. Interest on the queued work takes that back.
    interest_j = (1.0 - settings.discount) * settings.deferred_j_per_mb * terms["backlog_mb"]
    cost += count * edge_cost(scenario, 0.0, interest_j)
    if settings.reward == "cost":
        return -cost
    throughput_mb = terms["throughput_mb"]
    own_gain = (  # H62
        settings.throughput_gain * np.tanh(throughput_mb / settings.throughput_scale_mb)
        - settings.queue_gain * terms["backlog_mb"]
        - settings.power_gain * np.log1p(terms["energy_j"] / scenario.slot_s)
    )
    objective = count * scenario.lyapunov.throughput_weight * throughput_mb - cost
    size = np.abs(objective.mean(axis=-1, keepdims=True)) / settings.compressed_cost_scale
    compressed = -settings.compressed_cost_gain * np.tanh(np.log1p(size))  # H59
    rewards: Floats = objective + own_gain + compressed
    return rewards


class FleetRewards:
    """Each UAV's own cost of the step."""

    def begin(self, world: FleetWorld) -> Flags:
        """Called as the UAVs decide. Says whose decisions take effect."""
        return np.ones(world.state.battery_j.shape, np.bool_)

    def of_slot(self, world: FleetWorld) -> Floats:
        rewards: Floats = -world.state.terms["task_cost"]
        return rewards


class SwarmRewards:
    """The cost of each UAV's own share of the terminals, and a bonus for closing on their centre.

    The team's cost is too noisy to learn flight from. The cost of the terminals that a UAV really
    serves would reward it for flying away from them; an even share stays its own wherever it goes.
    Under overload the cost gives way to the work completed, since a queue then takes far longer to
    drain than the critic looks ahead.
    """

    def __init__(self, settings: MfacSettings) -> None:
        self._settings = settings

    def begin(self, world: SwarmWorld) -> Flags:
        state = world.state
        uavs_m, terminals_m = state.radios_m[:, 1:, :2], world.positions_m[..., :2]
        self._shares = even_shares(uavs_m, terminals_m, state.admitting, world.scenario.area_m)
        weights = self._shares * (state.terminals["backlog_mb"][:, None] + 1.0) + 1e-12
        self._centres_m = weights @ terminals_m / weights.sum(axis=-1, keepdims=True)
        self._range_m = self._ranges_m(world)
        self._calm = overload_weights(world, self._settings)
        admitting: Flags = state.admitting.copy()
        return admitting

    def of_slot(self, world: SwarmWorld) -> Floats:
        terms, airspace = world.state.terms, world.airspace
        costs = self._calm * edge_cost(world.scenario, terms["backlog_mb"], terms["energy_j"])
        costs -= (
            (1.0 - self._calm) ** 2 * self._settings.overload_reward_per_mb * terms["completed_mb"]
        )
        own_cost = np.einsum("eut,et->eu", self._shares, costs) / airspace.move_slots
        before_m, self._range_m = self._range_m, self._ranges_m(world)
        approach = (before_m - self._range_m) / airspace.max_move_m
        rewards: Floats = self._settings.approach_bonus * approach - own_cost
        return rewards

    def _ranges_m(self, world: SwarmWorld) -> Floats:
        """From the air, so that the last few metres earn little."""
        offsets_m = world.state.radios_m[:, 1:, :2] - self._centres_m
        ranges_m: Floats = np.sqrt((offsets_m**2).sum(axis=-1) + world.airspace.height_m**2)
        return ranges_m


def even_shares(uavs_m: Floats, terminals_m: Floats, serving: Flags, side_m: float) -> Floats:
    """Each terminal split among near UAVs so that all get as many, by Sinkhorn's iteration."""
    squared = (((uavs_m[:, :, None] - terminals_m[:, None]) / side_m) ** 2).sum(axis=-1)
    shares: Floats = np.exp(-squared / _SHARE_SOFTNESS) * serving[..., None]
    for _ in range(_SHARE_ROUNDS):
        shares /= shares.sum(axis=2, keepdims=True) + 1e-300
        shares /= shares.sum(axis=1, keepdims=True) + 1e-300
    return shares


def penalty_weight(settings: Matd3Settings, progress: float) -> float:
    """β of H61, down to its floor."""
    if not settings.anneal_penalty:
        return settings.penalty_start
    decayed = settings.penalty_start * math.exp(-progress / settings.penalty_decay_fraction)
    return max(decayed, settings.penalty_floor)
