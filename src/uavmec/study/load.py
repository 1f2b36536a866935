"""Whether a scenario asks more than any policy could do."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from uavmec.arrays import Floats
from uavmec.policy.baselines import REFERENCE, baseline
from uavmec.scenario import derived
from uavmec.scenario.schema import EdgeScenario, FleetScenario, Scenario, SwarmScenario
from uavmec.worlds.demand import Demand, episode_keys
from uavmec.worlds.evaluation import make_world, play_slot
from uavmec.worlds.figures import TERM_NAMES, Terms

_MOST_LINK_SLOTS, _MOST_EPISODES, _MOST_SLOTS = 20_000_000, 16, 2_000
_FLEET_SLOTS, _MANY_MISSED = 20, 0.25
_KEEPING_UP = 0.95  # of the arrivals in an episode's second half


def judge_load(scenario: Scenario) -> dict[str, Any]:
    if isinstance(scenario, FleetScenario):
        part = _hopeless_tasks(scenario)
        return {"hopeless_tasks": part, "warnings": list(_fleet_warnings(scenario, part))}
    links = scenario.terminals.count * (1 + scenario.uavs.count)
    slots = max(min(scenario.episode_slots, _MOST_SLOTS, _MOST_LINK_SLOTS // links), 2)
    episodes = range(max(min(_MOST_LINK_SLOTS // (links * slots * 20), _MOST_EPISODES), 1))
    load_mb, limit_mb = _load_and_limit_mb(scenario, episodes, slots)
    warnings = list(_edge_warnings(scenario, load_mb, limit_mb, episodes, slots))
    return {"load_mb": load_mb, "limit_mb": limit_mb, "warnings": warnings}


def _edge_warnings(
    scenario: EdgeScenario, load_mb: float, limit_mb: float, episodes: range, slots: int
) -> Iterator[str]:
    remedy = "lower the arrivals, or add UAVs, bandwidth or processors"
    if load_mb > limit_mb:
        yield (
            f"{load_mb:,.1f} Mb arrive in a slot, and no policy can compute over {limit_mb:,.1f}, "
            f"so queues grow without end; {remedy}"
        )
        return
    rule, terms = REFERENCE[scenario.kind], _rules_second_half(scenario, episodes, slots)
    arrived_mb, done_mb = terms.arrived_mb, terms.completed_mb
    if slots >= 20 and done_mb < _KEEPING_UP * arrived_mb:
        yield (
            f"{rule} computes only {done_mb / arrived_mb:.0%} of what arrives, and a learned "
            f"policy is unlikely to do much more; {remedy}"
        )


def _fleet_warnings(scenario: FleetScenario, hopeless: float) -> Iterator[str]:
    remedy = "raise tasks.deadline_s, or lower tasks.size_mb or tasks.work_gcycles"
    if hopeless >= 0.01:
        yield f"{hopeless:.0%} of tasks miss their deadline under any policy; {remedy}"
        return
    missed = _rules_second_half(scenario, range(1), _FLEET_SLOTS).missed_deadlines
    if (part := missed / (scenario.uavs.count * _FLEET_SLOTS / 2)) > _MANY_MISSED:
        yield f"{REFERENCE['fleet']}, which never moves, misses {part:.0%} of deadlines; {remedy}"


def _rules_second_half(scenario: Scenario, episodes: range, slots: int) -> Terms:
    world, policy = make_world(scenario), baseline(REFERENCE[scenario.kind], scenario)
    totals = np.zeros(len(TERM_NAMES))
    world.reset(0, episodes)
    for slot in range(slots):
        play_slot(world, policy)
        totals += world.slot_terms().sum(axis=0) * (slot >= slots // 2)
    return Terms(*totals.tolist())


def _load_and_limit_mb(scenario: EdgeScenario, episodes: range, slots: int) -> tuple[float, float]:
    """The limit has every processor at full speed, and each radio's best terminals at full power.

    UAVs that fly are taken to be above every terminal at once, and to forward without limit.
    """
    terminals, uavs, bs = scenario.terminals, scenario.uavs, scenario.bs
    demand, flies = Demand(scenario), isinstance(scenario, SwarmScenario)
    demand.reset(episode_keys(0, episodes))
    radios_m = np.tile(derived.radios_m(scenario), (len(episodes), 1, 1))
    arrived_mb, sent_mb = 0.0, np.zeros(1 + uavs.count)
    for slot in range(slots):
        arrived_mb += float(demand.tasks(slot)[1].sum())
        offsets_m = demand.positions_m(slot)[:, :, np.newaxis] - radios_m[:, np.newaxis, 1:]
        gains = demand.gains(slot, radios_m)
        if flies:
            nearer = np.linalg.norm(offsets_m, axis=-1).clip(min=1.0) / max(uavs.height_m, 1.0)
            gains[..., 1:] *= nearer**scenario.channel.exponent
        sent_mb[:1] += _most_sent_mb(scenario, gains[..., :1], bs.admissions, bs.bandwidth_mhz)
        sent_mb[1:] += _most_sent_mb(scenario, gains[..., 1:], uavs.admissions, uavs.bandwidth_mhz)
    uav_mb = math.inf if flies else derived.capacity_mb(scenario, uavs.cpu_ghz)
    capacities_mb = [derived.capacity_mb(scenario, bs.cpu_ghz), *[uav_mb] * uavs.count]
    remote_mb = float(np.minimum(sent_mb / slots, capacities_mb).sum())
    local_mb = terminals.count * derived.capacity_mb(scenario, terminals.cpu_ghz)
    return arrived_mb / (slots * len(episodes)), local_mb + remote_mb


def _most_sent_mb(
    scenario: EdgeScenario, gains: Floats, admissions: int, band_mhz: float
) -> Floats:
    """To each radio, over the episodes' mean. A shared band carries as much as the powers' sum."""
    heard = np.sort(gains, axis=1)[:, ::-1][:, :admissions].sum(axis=1)
    noise_w = derived.link(scenario.channel).noise_w_per_mhz * band_mhz
    bits = np.log2(1.0 + scenario.terminals.max_power_w * heard / noise_w).mean(axis=0)
    sent_mb: Floats = scenario.slot_s * band_mhz * bits
    return sent_mb


def _hopeless_tasks(scenario: FleetScenario) -> float:
    """The part that is late even right above a station that it has to itself, without fading."""
    fleet, backhaul, tasks = derived.fleet(scenario), derived.backhaul(scenario), scenario.tasks
    mb, gcycles = np.meshgrid(np.linspace(*tasks.size_mb, 50), np.linspace(*tasks.work_gcycles, 50))
    link, shares = backhaul.link, scenario.uavs.count if fleet.shared else 1
    heard_w = (
        backhaul.power_w * link.gain_at_1m * max(scenario.uavs.height_m, 1.0) ** -link.exponent
    )
    best_s = gcycles / fleet.uav_ghz
    for band_mhz, ghz in (
        (shares * backhaul.gbs_bandwidth_mhz, shares * fleet.gbs_ghz),
        (shares * backhaul.cloud_bandwidth_mhz, shares * fleet.cloud_ghz),
    ):
        mbps = band_mhz * math.log2(1.0 + heard_w / (link.noise_w_per_mhz * band_mhz))
        best_s = np.minimum(best_s, mb / max(mbps, 1e-12) + gcycles / ghz)
    return float((best_s > tasks.deadline_s).mean())
