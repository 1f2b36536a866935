"""What a run reports, whether the simulator or the ground controller gathered it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from uavmec.arrays import Floats, Records
from uavmec.scenario.schema import EdgeScenario, FleetScenario, Scenario, SwarmScenario


class Terms(Struct, gc=False):
    """Amounts that add up over nodes and slots. Each is counted where it happens."""

    backlog_mb: float = 0.0  # at the slot's end
    energy_j: float = 0.0
    throughput_mb: float = 0.0
    violations: float = 0.0
    estimated_delay_s: float = 0.0
    propulsion_j: float = 0.0
    shortened_moves: float = 0.0
    delay_s: float = 0.0
    missed_deadlines: float = 0.0
    task_cost: float = 0.0
    arrived_mb: float = 0.0
    completed_mb: float = 0.0
    dropped_mb: float = 0.0

    def add(self, other: "Terms") -> None:
        for name, amount in zip(TERM_NAMES, astuple(other), strict=True):
            if amount:
                setattr(self, name, getattr(self, name) + amount)


TERM_NAMES = Terms.__struct_fields__
TERMS = np.dtype([(name, np.float64) for name in TERM_NAMES])


def as_columns(terms: Records) -> Floats:
    """An array of `TERMS` as plain numbers, sharing its memory."""
    columns: Floats = terms.view((np.float64, len(TERM_NAMES)))
    return columns


def edge_cost(scenario: EdgeScenario, backlog_mb: Any, energy_j: Any) -> Any:
    """A slot's cost, or the part of it that some queues and some energy cause."""
    queue_mb, power_w = backlog_mb / scenario.terminals.count, energy_j / scenario.slot_s
    return scenario.cost.per_queue_mb * queue_mb + scenario.cost.per_power_w * power_w


def summarise(
    scenario: Scenario,
    totals: Terms,
    slots: int,
    held_mb: tuple[float, float],
    tasks_by_delay: Mapping[int, int],
) -> dict[str, Any]:
    """`slots` counts all episodes. `held_mb` is what is queued at the end, and what was lost."""
    slots = max(slots, 1)
    figures: dict[str, Any]
    if isinstance(scenario, FleetScenario):
        tasks = slots * scenario.uavs.count
        figures = {
            "cost": totals.task_cost / tasks,
            "delay_s": totals.delay_s / tasks,
            "energy_j": totals.energy_j / tasks,
            "missed_deadlines": totals.missed_deadlines / tasks,
            "shortened_moves": totals.shortened_moves / slots,
        }
    else:
        terminal_slots = slots * scenario.terminals.count
        figures = {
            "cost": edge_cost(scenario, totals.backlog_mb, totals.energy_j) / slots,
            "queue_mb": totals.backlog_mb / terminal_slots,
            "power_w": totals.energy_j / scenario.slot_s / slots,
            "throughput_mb": totals.throughput_mb / slots,
            "completed_mb": totals.completed_mb / slots,
            "violations": totals.violations / slots,
            **_task_delays(tasks_by_delay, scenario.slot_s),
            "estimated_delay_s": totals.estimated_delay_s / terminal_slots,
        }
    if isinstance(scenario, SwarmScenario):
        figures["propulsion_w"] = totals.propulsion_j / scenario.slot_s / slots
        figures["shortened_moves"] = totals.shortened_moves / slots
    figures["ledger"] = {
        "arrived_mb": totals.arrived_mb,
        "completed_mb": totals.completed_mb,
        "queued_mb": held_mb[0],
        "dropped_mb": totals.dropped_mb,
        "lost_mb": held_mb[1],
    }
    return figures


def _task_delays(tasks_by_delay: Mapping[int, int], slot_s: float) -> dict[str, float | None]:
    """Over the tasks that finished, from counts by whole slots of delay."""
    slots = np.array(sorted(tasks_by_delay), dtype=np.int64)
    counts = np.array([tasks_by_delay[delay] for delay in slots.tolist()], dtype=np.int64)
    finished = int(counts.sum())
    figures: dict[str, float | None] = {"tasks_finished": finished}
    figures["delay_s"] = slot_s * int(slots @ counts) / finished if finished else None
    for percent in (95, 99):
        rank = np.searchsorted(100 * np.cumsum(counts), percent * finished)
        figures[f"delay_p{percent}_s"] = slot_s * int(slots[rank]) if finished else None
    return figures
