"""The access slot for a batch of episodes, compiled. Steps are numbered as in docs/model.md.

Servers are listed with the BS first, then the UAVs, then (in `swarm`) the cloud and the GBSs.
Nodes do the same arithmetic in the same order, which keeps them equal to the last bit.
"""

from typing import NamedTuple

import numpy as np

from uavmec.arrays import Flags, Floats, Ints, Records
from uavmec.physics import layout, queues
from uavmec.physics.admission import Room, grant_at_bs, grant_at_uav, serve_at_uav, uav_energy_j
from uavmec.physics.compiled import compiled, compiled_in_place
from uavmec.physics.constants import Access
from uavmec.physics.terminal import follow_grants, observe_terminal
from uavmec.physics.uplink import POWER_W

TERMINAL = np.dtype(
    [
        ("backlog_mb", np.float64),
        ("virtual_local_mb", np.float64),
        ("virtual_uav_mb", np.float64),
        ("serving", np.int64),
        # This slot's flows.
        ("computed_mb", np.float64),
        ("to_bs_mb", np.float64),
        ("to_uav_mb", np.float64),
        ("sent_to_uav", np.int64),
    ]
)


class EdgeState(NamedTuple):
    """Every array leads with the episode."""

    keys: Ints
    terminals: Records  # TERMINAL by terminal
    history_mb: Floats  # by terminal and slot
    radios_m: Floats  # the places of the BS and the UAVs
    admitting: Flags  # by UAV
    held_mb: Floats  # by server and terminal
    served_mb: Floats
    fields: Floats  # by terminal and column
    bids: Records  # BID by terminal: to the BS, then to the serving UAV
    heard: Flags  # by radio and terminal
    terms: Records  # TERMS by terminal, including what its work causes at servers
    uav_energy_j: Floats


class Answers(NamedTuple):
    """What the servers tell the terminals of one episode."""

    granted: Flags  # by link and terminal
    grants: Floats  # by terminal, link and column of the uplink's answer
    violations: Floats


def make_answers(terminals: int) -> Answers:
    return Answers(
        np.zeros((2, terminals), np.bool_), np.zeros((terminals, 2, 4)), np.zeros(terminals)
    )


@compiled_in_place
def observe(access: Access, state: EdgeState, gains: Floats, slot: int) -> None:
    """Step 1."""
    for episode in range(len(state.keys)):
        admitting = state.admitting[episode]
        for i in range(state.terminals.shape[1]):
            own = state.terminals[episode, i]
            held_mb = state.held_mb[episode, :, i]
            queue_mb = own.backlog_mb, own.virtual_local_mb, own.virtual_uav_mb
            history_mb, out = state.history_mb[episode, i], state.fields[episode, i]
            own.serving = observe_terminal(
                access, slot, queue_mb, history_mb, gains[episode, i], held_mb, admitting, out
            )


@compiled_in_place
def bid_and_serve(
    access: Access,
    state: EdgeState,
    positions_m: Floats,
    scores: Floats,
    slot: int,
    granted_w: Floats | None,
    room: Room,
    answers: Answers,
) -> None:
    """Steps 2 to 4. `granted_w` is filled in, as `Demand` has it."""
    count = state.terminals.shape[1]
    granted, grants, violations = answers
    for episode in range(len(state.keys)):
        terminals, terms = state.terminals[episode], state.terms[episode]
        bids, heard, held_mb = state.bids[episode], state.heard[episode], state.held_mb[episode]
        _bid(terminals, state.fields[episode], positions_m[episode], scores[episode], bids, heard)
        _grant(access, bids, heard, held_mb, state.keys[episode], slot, room, answers)
        for i in range(count):
            own, term = terminals[i], terms[i]
            own_granted = granted[0, i], granted[1, i]
            if granted_w is not None:
                granted_w[episode, i, 0] = granted[0, i] * grants[i, 0, POWER_W]
                granted_w[episode, i, 1 + own.serving] += granted[1, i] * grants[i, 1, POWER_W]
            own.computed_mb, own.to_bs_mb, own.to_uav_mb, term.energy_j = follow_grants(
                access, own.backlog_mb, own.virtual_local_mb, own_granted, grants[i]
            )
            sent_mb = own.to_bs_mb + own.to_uav_mb
            term.completed_mb, term.throughput_mb = own.computed_mb, own.computed_mb + sent_mb
            term.estimated_delay_s = queues.estimated_terminal_delay_s(
                own.backlog_mb, own.computed_mb, sent_mb, access.slot_s
            )
            own.backlog_mb = own.backlog_mb - own.computed_mb - own.to_bs_mb - own.to_uav_mb
            term.violations = violations[i]
        served_mb = state.served_mb[episode]
        queues.fill_pro_rata(held_mb[0], access.bs_capacity_mb, served_mb[0])
        complete(served_mb[0], access.slot_s, held_mb[0], terms)
        for uav in range(state.admitting.shape[1]):
            serve_at_uav(access, bids[1], held_mb[1 + uav], room, served_mb[1 + uav])
            complete(served_mb[1 + uav], access.slot_s, held_mb[1 + uav], terms)
            spent_j = 0.0
            for i in range(count):
                received_mb = terminals[i].to_uav_mb if terminals[i].serving == uav else 0.0
                energy_j = uav_energy_j(access, served_mb[1 + uav, i], received_mb)
                terms[i].energy_j += energy_j
                spent_j += energy_j
            state.uav_energy_j[episode, uav] = spent_j


@compiled
def _bid(
    terminals: Records,
    fields: Floats,
    positions_m: Floats,
    scores: Floats,
    bids: Records,
    heard: Flags,
) -> None:
    for i in range(len(terminals)):
        for link in range(2):
            bid = bids[link, i]
            bid.backlog_mb = terminals[i].backlog_mb
            bid.virtual_local_mb = terminals[i].virtual_local_mb
            bid.virtual_uav_mb = terminals[i].virtual_uav_mb
            bid.east_m, bid.north_m = positions_m[i, 0], positions_m[i, 1]
        bids[0, i].score, bids[0, i].gain = scores[i, 1], fields[i, layout.BS_GAIN]
        bids[1, i].score, bids[1, i].gain = scores[i, 0], fields[i, layout.UAV_GAIN]
        for radio in range(len(heard)):
            heard[radio, i] = radio == 0 or radio == 1 + terminals[i].serving


@compiled
def _grant(
    access: Access,
    bids: Records,
    heard: Flags,
    held_mb: Floats,
    key: int,
    slot: int,
    room: Room,
    answers: Answers,
) -> None:
    granted, grants, violations = answers
    granted[:], violations[:] = False, 0.0
    for radio in range(1, len(heard)):
        admitted, answer = grant_at_uav(
            access, bids[1], heard[radio], held_mb[radio], key, slot, room
        )
        _note_grants(1, admitted, answer, granted, grants)
    admitted, answer = grant_at_bs(
        access, bids[0], heard[0], granted[1], held_mb[0], key, slot, room, violations
    )
    _note_grants(0, admitted, answer, granted, grants)


@compiled
def _note_grants(link: int, admitted: Ints, answer: Floats, granted: Flags, grants: Floats) -> None:
    for row, i in enumerate(admitted):
        granted[link, i] = True
        for column in range(answer.shape[1]):
            grants[i, link, column] = answer[row, column]


@compiled
def complete(served_mb: Floats, slot_s: float, held_mb: Floats, terms: Records) -> None:
    """Take what one server computed off its queues."""
    for i in range(len(held_mb)):
        terms[i].completed_mb += served_mb[i]
        terms[i].estimated_delay_s += queues.estimated_delay_s(held_mb[i], served_mb[i], slot_s)
        held_mb[i] -= served_mb[i]


@compiled_in_place
def close(access: Access, state: EdgeState, counts: Ints, task_mb: Floats, slot: int) -> None:
    """Step 5."""
    first_task, uavs = 0, state.admitting.shape[1]
    for episode in range(len(state.keys)):
        held_mb = state.held_mb[episode]
        for i in range(counts.shape[1]):
            own, term = state.terminals[episode, i], state.terms[episode, i]
            history_mb = state.history_mb[episode, i]
            held_mb[0, i] += own.to_bs_mb
            own.sent_to_uav = own.serving
            held_mb[1 + own.serving, i] += own.to_uav_mb
            term.dropped_mb = queues.overdue_mb(access, own.backlog_mb, history_mb, slot)
            term.arrived_mb = queues.total(task_mb[first_task : first_task + counts[episode, i]])
            first_task += counts[episode, i]
            history_mb[slot % len(history_mb)] = term.arrived_mb
            own.backlog_mb = own.backlog_mb - term.dropped_mb + term.arrived_mb
            at_uavs_mb = 0.0
            term.backlog_mb = own.backlog_mb
            for server in range(len(held_mb)):
                term.backlog_mb += held_mb[server, i]
                at_uavs_mb += held_mb[server, i] if 1 <= server <= uavs else 0.0
            own.virtual_local_mb = queues.virtual_backlog_mb(
                access, own.virtual_local_mb, own.backlog_mb
            )
            own.virtual_uav_mb = queues.virtual_backlog_mb(access, own.virtual_uav_mb, at_uavs_mb)
