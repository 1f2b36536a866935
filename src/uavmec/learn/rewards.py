"""What the learners maximise."""

import math

import numpy as np

from uavmec.arrays import Floats, Records
from uavmec.learn.settings import Matd3Settings
from uavmec.scenario.schema import EdgeScenario
from uavmec.worlds.figures import edge_cost


def terminal_rewards(scenario: EdgeScenario, settings: Matd3Settings, terms: Records) -> Floats:
    """Each terminal's share of H63 without the penalty, scaled so that their mean is the team's."""
    count = scenario.terminals.count
    cost: Floats = count * edge_cost(scenario, terms["backlog_mb"], terms["energy_j"])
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


def penalty_weight(settings: Matd3Settings, progress: float) -> float:
    """β of H61, down to its floor."""
    if not settings.anneal_penalty:
        return settings.penalty_start
    decayed = settings.penalty_start * math.exp(-progress / settings.penalty_decay_fraction)
    return max(decayed, settings.penalty_floor)
