"""A server's part of a slot: whom it admits, what it grants them, and what it computes."""

import math
from typing import NamedTuple, TypeVar

import numpy as np

from uavmec.arrays import Flags, Floats, Ints, Records
from uavmec.physics import draws
from uavmec.physics.compiled import compiled
from uavmec.physics.constants import Access
from uavmec.physics.server import solve_server
from uavmec.physics.terminal import local_weight, uav_price
from uavmec.physics.uplink import BACKLOG, COLUMNS, LOCAL_WEIGHT, OFFLOAD_WEIGHT, SNR, solve_uplink

Amounts = TypeVar("Amounts", float, Floats)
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


class Room(NamedTuple):
    """What a server works in, with a row for each terminal. Its answers last until the next."""

    admitted: Ints
    eligible: Flags
    problem: Floats
    answer: Floats
    weight: Floats


def make_room(terminals: int) -> Room:
    lists = np.empty(terminals, np.int64), np.empty(terminals, np.bool_)
    tables = np.empty((terminals, SNR + 1)), np.empty((terminals, COLUMNS))
    return Room(*lists, *tables, np.empty(terminals))


@compiled
def top_k(bids: Records, heard: Flags, best: Ints, episode: int, purpose: int, slot: int) -> Ints:
    """The terminals with the highest scores (H11), as many as fit in `best`.

    Keyed draws break ties, and NaN ranks last.
    """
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
    access: Access,
    bids: Records,
    heard: Flags,
    held_mb: Floats,
    episode: int,
    slot: int,
    room: Room,
) -> tuple[Ints, Floats]:
    """The admitted terminals, and a row of the uplink's answer for each."""
    places = room.admitted[: access.uav_admissions]
    admitted = top_k(bids, heard, places, episode, draws.UAV_TIE, slot)
    problem = uplink_problem(access, bids, admitted, held_mb, True, room)
    return admitted, solve_uplink(access.uav_uplink, problem, room.answer)


@compiled
def grant_at_bs(
    access: Access,
    bids: Records,
    heard: Flags,
    at_uav: Flags,
    held_mb: Floats,
    episode: int,
    slot: int,
    room: Room,
    violations: Floats,
) -> tuple[Ints, Floats]:
    """As `grant_at_uav`. Those in both top-K lists before the repair (H60) get a violation."""
    places, repairs = room.admitted[: access.bs_admissions], False
    admitted = top_k(bids, heard, places, episode, draws.BS_TIE, slot)
    for i in admitted:
        if at_uav[i] and not access.dual_link:
            violations[i], repairs = 1.0, True
    if repairs:
        for i in range(len(heard)):
            room.eligible[i] = heard[i] & ~at_uav[i]
        admitted = top_k(bids, room.eligible, places, episode, draws.BS_TIE, slot)
    problem = uplink_problem(access, bids, admitted, held_mb, False, room)
    return admitted, solve_uplink(access.bs_uplink, problem, room.answer)


@compiled
def uplink_problem(
    access: Access, bids: Records, admitted: Ints, held_mb: Floats, at_uav: bool, room: Room
) -> Floats:
    problem = room.problem[: len(admitted)]
    for row, i in enumerate(admitted):
        bid = bids[i]
        weight = local_weight(access, bid.backlog_mb, bid.virtual_local_mb)
        problem[row, BACKLOG] = bid.backlog_mb
        price = uav_price(access, held_mb[i], bid.virtual_uav_mb) if at_uav else held_mb[i]
        problem[row, LOCAL_WEIGHT], problem[row, OFFLOAD_WEIGHT] = weight, weight - price
        problem[row, SNR] = bid.gain / access.link.noise_w_per_mhz
    return problem


@compiled
def serve_at_uav(access: Access, bids: Records, held_mb: Floats, room: Room, out: Floats) -> None:
    """Mb computed for each terminal. Only the bids' Z_uav is read."""
    for i in range(len(held_mb)):
        room.weight[i] = held_mb[i] + bids[i].virtual_uav_mb if held_mb[i] > 0.0 else 0.0
    solve_server(access.uav_server, held_mb, room.weight, out)


@compiled
def uav_energy_j(access: Access, served_mb: Amounts, received_mb: Amounts) -> Amounts:
    """H24 and H25, for one terminal's queue or for each."""
    computing_j = access.uav_server.cpu_j_per_mb3 * (served_mb * (served_mb * served_mb))
    return computing_j + access.receive_j_per_mb * received_mb
