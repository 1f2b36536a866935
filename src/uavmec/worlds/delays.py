"""Each task's delay, by following its pieces through FIFO queues that move as the world's did.

A task is finished when its last piece is computed, wherever that is.
"""

from typing import NamedTuple

import numpy as np

from uavmec.arrays import Floats, Ints, Records
from uavmec.physics.compiled import compiled, compiled_in_place
from uavmec.physics.queues import DUST_MB
from uavmec.worlds.access import AccessWorld
from uavmec.worlds.edge_slot import EdgeState

# A cell is a piece in a queue's linked list, a task that is in pieces, or free.
_CELL = np.dtype(
    [
        ("next", np.int32),
        ("task", np.int32),  # _NONE for a piece that is a run of whole, equal tasks
        ("mb", np.float64),  # of each task in a run
        ("born_slot", np.int64),
        ("count", np.int32),  # of a run's tasks, or of a task's pieces
        ("dropped", np.int32),
    ]
)
_NONE, _COMPUTED, _DROPPED = -1, -2, -3
_CELLS_PER_FLOW = 4  # it may cut a run, begin a task and cut that

_CELLS_AT_ONCE = 128


class _Pool(NamedTuple):
    cells: Records
    unused: Ints  # the first cell that no episode has had
    # By episode, so that its cells lie together in the processor's cache: its first free cell, and
    # how many there are.
    free: Ints
    ends: Ints  # each queue's head and tail, by episode, terminal and place
    tasks_by_delay: Ints
    flows: Ints  # room for one terminal's: the source and the target of each
    flow_mb: Floats


class DelayTracker:
    """Make one after the world's `reset`, and call `follow` after each `step`."""

    def __init__(self, world: AccessWorld) -> None:
        self._world = world
        places = (*world.state.terminals.shape, world.server_count + 1)
        ends = np.full((*places, 2), _NONE)
        flows = world.server_count + world.forwarded()[0].shape[1] + 4
        room = np.zeros(0, np.int64), np.empty((flows, 2), np.int64), np.empty(flows)
        free = np.tile([_NONE, 0], (len(ends), 1))
        self._pool = _Pool(np.zeros(0, _CELL), np.zeros(1, np.int64), free, ends, *room)

    def follow(self) -> None:
        world, pool, done = self._world, self._pool, 0
        if len(pool.tasks_by_delay) < world.slot:
            pool = pool._replace(tasks_by_delay=np.pad(pool.tasks_by_delay, (0, world.slot + 256)))
        flows = world.state, *world.forwarded(), *world.arrivals, world.slot - 1
        while (done := _follow(pool, *flows, done)) < world.state.terminals.size:
            cells = np.concatenate([pool.cells, np.zeros(len(pool.cells) + 1024, _CELL)])
            pool = pool._replace(cells=cells)
        self._pool = pool

    def tasks_by_delay(self) -> dict[int, int]:
        counts = self._pool.tasks_by_delay
        return {int(delay): int(counts[delay]) for delay in np.flatnonzero(counts)}


@compiled_in_place
def _follow(
    pool: _Pool,
    state: EdgeState,
    targets: Ints,
    forwarded_mb: Floats,
    counts: Ints,
    task_mb: Floats,
    slot: int,
    done: int,
) -> int:
    """Goes on after `done` terminals, and returns how many are done when cells run short."""
    cells, unused, all_free, all_ends, delays, flows, flow_mb = pool
    servers, cloud = state.held_mb.shape[1], 1 + state.admitting.shape[1]
    arrived = 0
    for episode, i in np.ndindex(counts.shape[0], counts.shape[1]):
        if episode * counts.shape[1] + i < done:
            arrived += int(counts[episode, i])
            continue
        free = all_free[episode]
        while free[1] < _CELLS_PER_FLOW * len(flows) + counts[episode, i]:
            if unused[0] + _CELLS_AT_ONCE > len(cells):
                return done
            for cell in range(unused[0], unused[0] + _CELLS_AT_ONCE):
                _release(cells, free, cell)
            unused[0] += _CELLS_AT_ONCE
        ends, own = all_ends[episode, i], state.terminals[episode, i]
        rows = 0
        for server in range(servers):
            flows[rows, 0], flows[rows, 1] = server, _COMPUTED
            flow_mb[rows] = state.served_mb[episode, server, i]
            rows += flow_mb[rows] > 0.0
        for uav in range(targets.shape[1]):
            target = targets[episode, uav]
            flows[rows, 0], flows[rows, 1] = 1 + uav, _COMPUTED if target == cloud else target
            flow_mb[rows] = forwarded_mb[episode, uav, i]
            rows += flow_mb[rows] > 0.0
        for target, mb in (
            (_COMPUTED, own.computed_mb),
            (0, own.to_bs_mb),
            (1 + own.sent_to_uav, own.to_uav_mb),
            (_DROPPED, state.terms[episode, i].dropped_mb),
        ):
            flows[rows, 0], flows[rows, 1], flow_mb[rows] = servers, target, mb
            rows += mb > 0.0
        for row in range(rows):
            _move(cells, free, ends, delays, flows[row, 0], flows[row, 1], flow_mb[row], slot)
        first, last = arrived, arrived + counts[episode, i]
        while arrived < last:
            arrived += 1
            if arrived == last or task_mb[arrived] != task_mb[first]:
                run = _new(cells, free, _NONE, task_mb[first], slot, arrived - first)
                _append(cells, ends, servers, run)
                first = arrived
        done += 1
    return done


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
        head = cells[piece]
        if head.mb * head.count <= mb + DUST_MB:
            ends[source, 0] = head.next
        elif mb <= DUST_MB:
            break
        elif head.mb <= mb + DUST_MB:
            whole = min(int((mb + DUST_MB) / head.mb), head.count - 1)
            head.count -= whole
            piece = _new(cells, free, _NONE, head.mb, head.born_slot, whole)
        else:
            if head.count > 1:  # the first task leaves its run
                head.count -= 1
                first = _new(cells, free, _NONE, head.mb, head.born_slot, 1)
                cells[first].next, ends[source, 0] = piece, first
                head = cells[first]
            if head.task == _NONE:
                head.task = _new(cells, free, _NONE, 0.0, head.born_slot, 1)
            head.mb -= mb
            cells[head.task].count += 1
            piece = _new(cells, free, head.task, mb, head.born_slot, 1)
        moved = cells[piece]
        mb -= moved.mb * moved.count
        if target >= 0:
            _append(cells, ends, target, piece)
            continue
        finished, dropped = moved.count, target == _DROPPED
        if moved.task != _NONE:
            task = cells[moved.task]
            task.count -= 1
            task.dropped |= dropped
            finished, dropped = task.count == 0, task.dropped != 0
            if finished:
                _release(cells, free, moved.task)
        tasks_by_delay[slot - moved.born_slot] += 0 if dropped else finished
        _release(cells, free, piece)


@compiled
def _append(cells: Records, ends: Ints, place: int, piece: int) -> None:
    cells[piece].next = _NONE
    if ends[place, 0] == _NONE:
        ends[place, 0] = piece
    else:
        cells[ends[place, 1]].next = piece
    ends[place, 1] = piece


@compiled
def _new(cells: Records, free: Ints, task: int, mb: float, born_slot: int, count: int) -> int:
    index: int = free[0]
    cell = cells[index]
    free[0] = cell.next
    free[1] -= 1
    cell.task, cell.mb, cell.born_slot, cell.count, cell.dropped = task, mb, born_slot, count, 0
    return index


@compiled
def _release(cells: Records, free: Ints, cell: int) -> None:
    cells[cell].next = free[0]
    free[0] = cell
    free[1] += 1
