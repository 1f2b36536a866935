"""Rule-based scores for terminals. Each measure is squeezed into [0, 1], keeping its order."""

from collections.abc import Callable

import numpy as np

from uavmec.arrays import Floats
from uavmec.physics import layout
from uavmec.scenario.schema import EdgeScenario

Rule = Callable[[Floats], Floats]
_AGE_SCALE_SLOTS = 10.0


def _squeezed(measure: Floats, scale: float) -> Floats:
    return 0.5 + 0.5 * measure / (np.abs(measure) + scale)


def random(scenario: EdgeScenario) -> Rule:
    """All tie, so the servers' keyed draws decide: the same as independent uniform scores."""
    return lambda fields: np.full((len(fields), 2), 0.5)


def best_channel(scenario: EdgeScenario) -> Rule:
    gains = [layout.UAV_GAIN, layout.BS_GAIN]
    return lambda fields: _squeezed(np.log10(fields[:, gains] + 1e-300) + 10.0, 3.0)


def longest_queue(scenario: EdgeScenario) -> Rule:
    scale_mb = scenario.lyapunov.queue_threshold_mb
    return lambda fields: _squeezed(fields[:, [layout.BACKLOG, layout.BACKLOG]], scale_mb)


def priority(scenario: EdgeScenario) -> Rule:
    """Huo's overflow-aware score (section 3.1.3): Z and Q over Q_th, plus age, less slack."""
    threshold_mb = scenario.lyapunov.queue_threshold_mb
    scale_s, deadline_s = _AGE_SCALE_SLOTS * scenario.slot_s, scenario.terminals.deadline_s

    def rule(fields: Floats) -> Floats:
        age_s = fields[:, layout.WAIT]
        slack_s = deadline_s - age_s if deadline_s else 0.0
        pressure_mb = fields[:, layout.VIRTUAL_LOCAL] + fields[:, layout.BACKLOG]
        score = _squeezed(pressure_mb / threshold_mb + (age_s - slack_s) / scale_s, 1.0)
        return np.column_stack([score, score])

    return rule


def max_weight(scenario: EdgeScenario) -> Rule:
    weights, scale = [layout.UAV_WEIGHT, layout.BS_WEIGHT], scenario.lyapunov.queue_threshold_mb**2
    return lambda fields: _squeezed(fields[:, weights], scale)
