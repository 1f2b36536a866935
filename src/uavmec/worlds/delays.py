"""Each task's delay, by following its pieces through FIFO queues that move as the world's did.

A task is finished when its last piece is computed, wherever that is.
"""

from typing import NamedTuple

import numpy as np

from uavmec.arrays import Floats, Ints, Records
from uavmec.physics.compiled import compiled
from uavmec.physics.queues import DUST_MB
from uavmec.worlds.access import AccessWorld
from uavmec.worlds.edge_slot import EdgeState

# A cell is a piece in a queue's linked list, a task, or free.
_CELL = np.dtype(
    [
        ("next", np.int32),
        ("task", np.int32),
        ("mb", np.float64),
        ("born_slot", np.int64),
        ("pieces", np.int32),
        ("dropped", np.int32),
    ]
)
_NONE, _COMPUTED, _DROPPED = -1, -2, -3


class _Pool(NamedTuple):
    cells: Records
    free: Ints  # the first free cell, and how many there are
    ends: Ints  # each queue's head and tail, by episode, terminal and place
    tasks_by_delay: Ints


class DelayTracker:
    """Make one after the world's `reset`, and call `follow` after each `step`."""

    def __init__(self, world: AccessWorld) -> None:
        self._world = world
        places = (*world.state.terminals.shape, world.server_count + 1)
        ends = np.full((*places, 2), _NONE)
        self._pool = _Pool(np.zeros(0, _CELL), np.array([_NONE, 0]), ends, np.zeros(0, np.int64))

    def follow(self) -> None:
        world, pool = self._world, self._pool
        counts, task_mb = world.arrivals
        # Each arrival takes two cells, and each flow may split one piece.
        missing = 2 * len(task_mb) + pool.ends.size - pool.free[1]
        if missing > 0:
            cells = np.concatenate([pool.cells, np.zeros(len(pool.cells) + missing, _CELL)])
            _release_from(cells, pool.free, len(pool.cells))
            pool = pool._replace(cells=cells)
        if len(pool.tasks_by_delay) < world.slot:
            pool = pool._replace(tasks_by_delay=np.pad(pool.tasks_by_delay, (0, world.slot + 256)))
        self._pool = pool
        _follow(pool, world.state, *world.forwarded(), counts, task_mb, world.slot - 1)

    def tasks_by_delay(self) -> dict[int, int]:
        counts = self._pool.tasks_by_delay
        return {int(delay): int(counts[delay]) for delay in np.flatnonzero(counts)}


@compiled
def _follow(
    pool: _Pool,
    state: EdgeState,
    targets: Ints,
    forwarded_mb: Floats,
    counts: Ints,
    task_mb: Floats,
    slot: int,
) -> None:
    cells, free, all_ends, delays = pool
    servers, cloud = state.held_mb.shape[1], 1 + state.admitting.shape[1]
    flows = np.empty((servers + targets.shape[1] + 4, 2), np.int64)
    flow_mb = np.empty(len(flows))
    arrived = 0
    for episode, i in np.ndindex(counts.shape[0], counts.shape[1]):
        ends, own = all_ends[episode, i], state.terminals[episode, i]
        row = 0
        for server in range(servers):
            flows[row, 0], flows[row, 1] = server, _COMPUTED
            flow_mb[row] = state.served_mb[episode, server, i]
            row += 1
        for uav, target in enumerate(targets[episode]):
            flows[row, 0], flows[row, 1] = 1 + uav, _COMPUTED if target == cloud else target
            flow_mb[row] = forwarded_mb[episode, uav, i]
            row += 1
        for target, mb in (
            (_COMPUTED, own.computed_mb),
            (0, own.to_bs_mb),
            (1 + own.sent_to_uav, own.to_uav_mb),
            (_DROPPED, state.terms[episode, i].dropped_mb),
        ):
            flows[row, 0], flows[row, 1], flow_mb[row] = servers, target, mb
            row += 1
        for row in range(len(flows)):
            if flow_mb[row] > 0.0:
                _move(cells, free, ends, delays, flows[row, 0], flows[row, 1], flow_mb[row], slot)
        for mb in task_mb[arrived : arrived + counts[episode, i]]:
            task, piece = _claim(cells, free), _claim(cells, free)
            cells[task].born_slot, cells[task].pieces, cells[task].dropped = slot, 1, 0
            cells[piece].task, cells[piece].mb = task, mb
            _append(cells, ends, servers, piece)
        arrived += int(counts[episode, i])


@compiled
def _move(
    cells: Records,
    free: Ints,
    ends: Ints,
    tasks_by_delay: Ints,
    source: int,
    target: int,
    mb: float,
    slot: int,
) -> None:
    while mb > 0.0 and ends[source, 0] != _NONE:
        piece = ends[source, 0]
        index = cells[piece].task
        task = cells[index]
        if cells[piece].mb <= mb + DUST_MB:
            ends[source, 0] = cells[piece].next
        elif mb <= DUST_MB:
            break
        else:
            cells[piece].mb -= mb
            piece = _claim(cells, free)
            cells[piece].task, cells[piece].mb = index, mb
            task.pieces += 1
        mb -= cells[piece].mb
        if target >= 0:
            _append(cells, ends, target, piece)
            continue
        _release(cells, free, piece)
        task.pieces -= 1
        task.dropped |= target == _DROPPED
        if task.pieces == 0:
            tasks_by_delay[slot - task.born_slot] += not task.dropped
            _release(cells, free, index)


@compiled
def _append(cells: Records, ends: Ints, place: int, piece: int) -> None:
    cells[piece].next = _NONE
    if ends[place, 0] == _NONE:
        ends[place, 0] = piece
    else:
        cells[ends[place, 1]].next = piece
    ends[place, 1] = piece


@compiled
def _claim(cells: Records, free: Ints) -> int:
    cell: int = free[0]
    free[0] = cells[cell].next
    free[1] -= 1
    return cell


@compiled
def _release(cells: Records, free: Ints, cell: int) -> None:
    cells[cell].next = free[0]
    free[0] = cell
    free[1] += 1


@compiled
def _release_from(cells: Records, free: Ints, first: int) -> None:
    for cell in range(len(cells) - 1, first - 1, -1):
        _release(cells, free, cell)
