"""The `search` yardstick: in each slot, the admissions with the best drift-plus-penalty.

It sees all terminals at once, which no node does. It looks no further than the slot.
"""

import math

import numpy as np

from uavmec.arrays import Flags, Floats, Ints
from uavmec.physics import layout, uplink
from uavmec.physics.compiled import compiled
from uavmec.physics.constants import Access, Uplink
from uavmec.physics.terminal import local_weight, uav_price
from uavmec.policy.actors import Actor
from uavmec.worlds.access import AccessWorld

# A server with more ways to admit tries only the terminals that would gain most alone.
MAX_SETS = 256


def searching_actor(world: AccessWorld) -> Actor:
    def act(rows: Floats) -> Floats:
        serving = np.ascontiguousarray(world.state.terminals["serving"])
        fields, uavs = rows.reshape(*serving.shape, -1), world.scenario.uavs.count
        return _search(world.access, fields, serving, uavs).reshape(-1, 2)

    return Actor("search", act)


@compiled
def _search(access: Access, fields: Floats, serving: Ints, uavs: int) -> Floats:
    scores = np.zeros((*serving.shape, 2))
    for episode in range(len(serving)):
        _admit(access, fields[episode], serving[episode], uavs, scores[episode])
    return scores


@compiled
def _admit(access: Access, fields: Floats, serving: Ints, uavs: int, scores: Floats) -> None:
    """For each set at the BS, each UAV takes its best set of the rest. The winners score 1."""
    to_uav, to_bs = _problems(access, fields)
    choices, left = [], len(serving)
    for uav in range(uavs):
        members = np.flatnonzero(serving == uav)
        size = min(access.uav_admissions, len(members))
        choices.append(_ranked_sets(access.uav_uplink, to_uav, members, size))
        left -= size
    everyone = np.arange(len(serving))
    bs_sets, gains = _ranked_sets(
        access.bs_uplink, to_bs, everyone, min(access.bs_admissions, left)
    )
    taken = np.zeros(len(serving), np.bool_)
    for row in range(len(bs_sets)):
        taken[bs_sets[row]] = True
        for sets, uav_gains in choices:
            first = _first_free(sets, taken)
            gains[row] += uav_gains[first] if first >= 0 else -math.inf
        taken[bs_sets[row]] = False
    taken[bs_sets[np.argmax(gains)]] = True
    for i in np.flatnonzero(taken):
        scores[i, 1] = 1.0
    for sets, _ in choices:
        for i in sets[max(_first_free(sets, taken), 0)]:
            scores[i, 0] = 1.0


@compiled
def _problems(access: Access, fields: Floats) -> tuple[Floats, Floats]:
    """Each terminal's row of the uplink problem at its UAV, and at the BS."""
    to_uav, to_bs = np.empty((len(fields), 4)), np.empty((len(fields), 4))
    for i, own in enumerate(fields):
        weight = local_weight(access, own[layout.BACKLOG], own[layout.VIRTUAL_LOCAL])
        price = uav_price(access, own[layout.UAV_BACKLOG], own[layout.VIRTUAL_UAV])
        for row, cost, gain in (
            (to_uav[i], price, own[layout.UAV_GAIN]),
            (to_bs[i], own[layout.BS_BACKLOG], own[layout.BS_GAIN]),
        ):
            row[uplink.BACKLOG], row[uplink.LOCAL_WEIGHT] = own[layout.BACKLOG], weight
            row[uplink.OFFLOAD_WEIGHT] = weight - cost
            row[uplink.SNR] = gain / access.link.noise_w_per_mhz
    return to_uav, to_bs


@compiled
def _ranked_sets(link: Uplink, problems: Floats, members: Ints, size: int) -> tuple[Ints, Floats]:
    """The sets of `size` members with their gains, the best first."""
    count, ways = size, 1
    while count < len(members) and ways * (count + 1) // (count + 1 - size) <= MAX_SETS:
        count, ways = count + 1, ways * (count + 1) // (count + 1 - size)
    if count < len(members):
        alone = np.array([admission_gain(link, problems[i : i + 1]) for i in members])
        members = members[np.argsort(-alone)]
    sets, gains, places = np.empty((ways, size), np.int64), np.empty(ways), np.arange(size)
    for row in range(ways):
        sets[row] = members[places]
        gains[row] = admission_gain(link, problems[sets[row]])
        for last in range(size - 1, -1, -1):  # on to the next combination
            if places[last] < count - size + last:
                places[last:] = places[last] + 1 + np.arange(size - last)
                break
    order = np.argsort(-gains)
    return sets[order], gains[order]


@compiled
def admission_gain(link: Uplink, problem: Floats) -> float:
    """The uplink problem's optimum, less what its terminals would reach alone."""
    answer, gain = uplink.solve_uplink(link, problem, np.empty((len(problem), uplink.COLUMNS))), 0.0
    for i in range(len(problem)):
        weight, computed_mb = problem[i, uplink.LOCAL_WEIGHT], answer[i, uplink.LOCAL_MB]
        alone_mb = uplink.local_mb(link, problem[i, uplink.BACKLOG], weight)
        energy_j = link.cpu_j_per_mb3 * (computed_mb**3 - alone_mb**3)
        energy_j += link.slot_s * answer[i, uplink.POWER_W]
        gain += weight * (computed_mb - alone_mb) - link.energy_weight * energy_j
        gain += problem[i, uplink.OFFLOAD_WEIGHT] * answer[i, uplink.OFFLOAD_MB]
    return gain


@compiled
def _first_free(sets: Ints, taken: Flags) -> int:
    for row in range(len(sets)):
        free = True
        for i in sets[row]:
            free = free and not taken[i]
        if free:
            return row
    return -1
