"""A server's part of a slot: whom it admits, what it grants them, and what it computes."""

import math

import numpy as np

from uavmec.arrays import Flags, Floats, Ints, Records
from uavmec.physics import draws
from uavmec.physics.compiled import compiled
from uavmec.physics.constants import Access
from uavmec.physics.server import solve_server
from uavmec.physics.terminal import local_weight, uav_price
from uavmec.physics.uplink import BACKLOG, LOCAL_WEIGHT, OFFLOAD_WEIGHT, SNR, solve_uplink

# One terminal's bid as one server hears it.
BID_FIELDS = (
    "score",
    "gain",
    "backlog_mb",
    "virtual_local_mb",
    "virtual_uav_mb",
    "east_m",
    "north_m",
)
BID = np.dtype([(name, np.float64) for name in BID_FIELDS])


@compiled
def top_k(bids: Records, heard: Flags, count: int, episode: int, purpose: int, slot: int) -> Ints:
    """The terminals with the highest scores (H11). Keyed draws break ties, and NaN ranks last."""
    best = np.empty(min(count, len(bids)), np.int64)
    size = 0
    for terminal in range(len(bids)):
        if not heard[terminal]:
            continue
        place = size
        while place > 0 and _outranks(bids, terminal, best[place - 1], episode, purpose, slot):
            if place < len(best):
                best[place] = best[place - 1]
            place -= 1
        if place < len(best):
            best[place] = terminal
            size = min(size + 1, len(best))
    return best[:size]


@compiled
def _outranks(bids: Records, one: int, other: int, episode: int, purpose: int, slot: int) -> bool:
    score = -math.inf if math.isnan(bids[one].score) else bids[one].score
    rival = -math.inf if math.isnan(bids[other].score) else bids[other].score
    if score != rival:
        return bool(score > rival)
    lot = draws.entity_key(episode, purpose, slot, one)
    return lot > draws.entity_key(episode, purpose, slot, other)


@compiled
def grant_at_uav(
    access: Access, bids: Records, heard: Flags, held_mb: Floats, episode: int, slot: int
) -> tuple[Ints, Floats]:
    """The admitted terminals, and a row of the uplink's answer for each."""
    admitted = top_k(bids, heard, access.uav_admissions, episode, draws.UAV_TIE, slot)
    problem = uplink_problem(access, bids, admitted, held_mb, True)
    return admitted, solve_uplink(access.uav_uplink, problem)


@compiled
def grant_at_bs(
    access: Access,
    bids: Records,
    heard: Flags,
    at_uav: Flags,
    held_mb: Floats,
    episode: int,
    slot: int,
) -> tuple[Ints, Floats, Ints]:
    """As `grant_at_uav`, and the terminals in both top-K lists before the repair (H60)."""
    admitted = top_k(bids, heard, access.bs_admissions, episode, draws.BS_TIE, slot)
    doubled = admitted[:0] if access.dual_link else admitted[at_uav[admitted]]
    if len(doubled):
        admitted = top_k(bids, heard & ~at_uav, access.bs_admissions, episode, draws.BS_TIE, slot)
    problem = uplink_problem(access, bids, admitted, held_mb, False)
    return admitted, solve_uplink(access.bs_uplink, problem), doubled


@compiled
def uplink_problem(
    access: Access, bids: Records, admitted: Ints, held_mb: Floats, at_uav: bool
) -> Floats:
    problem = np.empty((len(admitted), 4))
    for row, i in enumerate(admitted):
        bid = bids[i]
        weight = local_weight(access, bid.backlog_mb, bid.virtual_local_mb)
        problem[row, BACKLOG] = bid.backlog_mb
        price = uav_price(access, held_mb[i], bid.virtual_uav_mb) if at_uav else held_mb[i]
        problem[row, LOCAL_WEIGHT], problem[row, OFFLOAD_WEIGHT] = weight, weight - price
        problem[row, SNR] = bid.gain / access.link.noise_w_per_mhz
    return problem


@compiled
def serve_at_uav(access: Access, bids: Records, held_mb: Floats) -> Floats:
    """Mb computed for each terminal. Only the bids' Z_uav is read."""
    weight = np.empty(len(held_mb))
    for i in range(len(held_mb)):
        weight[i] = held_mb[i] + bids[i].virtual_uav_mb if held_mb[i] > 0.0 else 0.0
    return solve_server(access.uav_server, held_mb, weight)


@compiled
def uav_energy_j(access: Access, served_mb: Floats, received_mb: Floats) -> Floats:
    """H24 and H25, for each terminal's queue."""
    energy_j = np.empty(len(served_mb))
    for i in range(len(served_mb)):
        computing_j = access.uav_server.cpu_j_per_mb3 * served_mb[i] ** 3
        energy_j[i] = computing_j + access.receive_j_per_mb * received_mb[i]
    return energy_j
