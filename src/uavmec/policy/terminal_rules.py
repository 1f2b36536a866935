"""Rule-based scores for terminals. Each measure is squeezed into [0, 1], keeping its order."""

from collections.abc import Callable
from functools import partial

import numpy as np

from uavmec.arrays import Floats
from uavmec.physics import layout
from uavmec.physics.channel import rate_mbps
from uavmec.physics.compiled import compiled
from uavmec.physics.constants import Access, Uplink
from uavmec.physics.terminal import local_weight, uav_price
from uavmec.scenario import derived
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
    weigh = partial(_weighted_mb, derived.access(scenario))
    return lambda fields: _squeezed(weigh(fields), scenario.lyapunov.queue_threshold_mb**2)


@compiled
def _weighted_mb(access: Access, fields: Floats) -> Floats:
    weighted = np.empty((len(fields), 2))
    for i in range(len(fields)):
        backlog_mb = fields[i, layout.BACKLOG]
        worth = local_weight(access, backlog_mb, fields[i, layout.VIRTUAL_LOCAL])
        price = uav_price(access, fields[i, layout.UAV_BACKLOG], fields[i, layout.VIRTUAL_UAV])
        uav_mb = _reach_mb(
            access, access.uav_uplink, access.uav_admissions, fields[i, layout.UAV_GAIN]
        )
        bs_mb = _reach_mb(access, access.bs_uplink, access.bs_admissions, fields[i, layout.BS_GAIN])
        weighted[i, 0] = (worth - price) * min(backlog_mb, uav_mb)
        weighted[i, 1] = (worth - fields[i, layout.BS_BACKLOG]) * min(backlog_mb, bs_mb)
    return weighted


@compiled
def _reach_mb(access: Access, uplink: Uplink, admissions: int, gain: float) -> float:
    """What a slot carries at full power on an even share of the band."""
    share_mhz = uplink.bandwidth_mhz / max(admissions, 1)
    return uplink.slot_s * rate_mbps(access.link, gain, uplink.max_power_w, share_mhz)
