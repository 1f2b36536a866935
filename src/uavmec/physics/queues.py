"""Queue arithmetic."""

import numpy as np

from uavmec.arrays import Floats
from uavmec.physics.compiled import compiled
from uavmec.physics.constants import Access

DUST_MB = 1e-7  # a tenth of a bit: what rounding may leave of a task that is done
_MIN_HISTORY_SLOTS = 64


@compiled
def total(values: Floats) -> float:
    """A left-to-right sum. numpy's and Python's differ from it, and each other, in the last bit."""
    result = 0.0
    for value in values:
        result += value
    return result


@compiled
def virtual_backlog_mb(access: Access, virtual_mb: float, backlog_mb: float) -> float:
    """H9, H10."""
    excess_mb = backlog_mb - access.queue_threshold_mb
    return max(virtual_mb + access.virtual_queue_rate * excess_mb, 0.0)


@compiled
def pro_rata_mb(backlog_mb: Floats, capacity_mb: float) -> Floats:
    taken_mb = np.empty(len(backlog_mb))
    fill_pro_rata(backlog_mb, capacity_mb, taken_mb)
    return taken_mb


@compiled
def fill_pro_rata(backlog_mb: Floats, capacity_mb: float, taken_mb: Floats) -> None:
    """The same fraction of every queue, up to the capacity."""
    held_mb = total(backlog_mb)
    fraction = 1.0 if held_mb <= capacity_mb else capacity_mb / held_mb
    for i in range(len(backlog_mb)):
        taken_mb[i] = backlog_mb[i] * fraction


def history_slots(access: Access) -> int:
    """The length of a terminal's ring of recent arrivals, which is indexed by slot."""
    return max(access.deadline_slots, _MIN_HISTORY_SLOTS)


@compiled
def oldest_wait_slots(backlog_mb: float, history_mb: Floats, slot: int) -> int:
    """The age of a FIFO queue's head as `slot` begins, up to the length of the history."""
    age, now = 0, slot % len(history_mb)
    while backlog_mb > DUST_MB and age < len(history_mb):
        age += 1
        backlog_mb -= history_mb[now - age]
    return age


@compiled
def overdue_mb(access: Access, backlog_mb: float, history_mb: Floats, slot: int) -> float:
    """What is past its deadline on the terminal as `slot` ends, before its arrivals join."""
    if access.deadline_slots == 0:
        return 0.0
    for age in range(1, access.deadline_slots):
        backlog_mb -= history_mb[(slot - age) % len(history_mb)]
    return backlog_mb if backlog_mb > DUST_MB else 0.0


@compiled
def estimated_delay_s(backlog_mb: float, served_mb: float, slot_s: float) -> float:
    """One queue's part of H21: its wait (H8) and its computing time (H20), which is the slot."""
    return slot_s * (backlog_mb / served_mb + 1.0) if served_mb > DUST_MB else 0.0


@compiled
def estimated_terminal_delay_s(
    backlog_mb: float, computed_mb: float, sent_mb: float, slot_s: float
) -> float:
    """The terminal's part of H21, which adds the sending time (H19): a grant fills the slot."""
    return estimated_delay_s(backlog_mb, computed_mb, slot_s) + (slot_s if sent_mb > 0.0 else 0.0)


@compiled
def estimated_server_delay_s(held_mb: Floats, served_mb: Floats, slot_s: float) -> float:
    delay_s = 0.0
    for i in range(len(held_mb)):
        delay_s += estimated_delay_s(held_mb[i], served_mb[i], slot_s)
    return delay_s
