"""Arrival traces: one task a row."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uavmec.arrays import Floats, Ints
from uavmec.errors import UserError
from uavmec.scenario.schema import EdgeScenario, Terminals
from uavmec.scenario.table import MICROSECONDS, TERMINAL, TIME, Table, column_key, in_natural_order

_SIZE = ("size_mb", "mb", "task_mb", "arrival_mb")
log = logging.getLogger("uavmec")  # `ros2 launch` shows this logger, but fills in no % arguments


@dataclass(frozen=True)
class Trace:
    """Tasks, ordered by slot, then terminal, then time."""

    slots: Ints
    terminals: Ints
    task_mb: Floats
    repeats: bool

    def rows_in(self, slot: int) -> slice:
        if self.repeats:
            slot %= int(self.slots[-1]) + 1
        return slice(*np.searchsorted(self.slots, (slot, slot + 1)))


def read_trace(path: Path, scenario: EdgeScenario, names: Sequence[str] | None) -> Trace:
    """`names` are the terminals' names in the position or track file, if it has any."""
    table = Table(path, TIME, "a time or timestamp column")
    times_us, clock_times = table.times_us(table.require(TIME))
    if clock_times:
        times_us -= times_us.min()
    by_time = np.argsort(times_us, kind="stable")
    count = scenario.terminals.count
    if (column := table.find(TERMINAL)) is None:
        terminals = np.arange(len(by_time)) % count
    else:
        terminals = terminal_numbers(table, column, count, names)[by_time]
    slots = times_us[by_time] // round(scenario.slot_s * MICROSECONDS)
    task_mb = _sizes_mb(table, scenario.terminals)[by_time]
    order = np.lexsort((terminals, slots))
    order = order[task_mb[order] > 0.0]
    if not len(order):
        raise UserError(f"{path}: every task's size is 0; check the size column")
    repeats = scenario.terminals.arrivals_repeat
    log.info(
        f"{path.name} has {len(order)} tasks, {task_mb.sum():.6g} Mb, in slots {slots[0]} to "
        f"{slots[-1]}; then it {'repeats' if repeats else 'stops'}"
    )
    return Trace(slots[order], terminals[order], task_mb[order], repeats)


def _sizes_mb(table: Table, terminals: Terminals) -> Floats:
    title, scale = terminals.arrivals_size_column, terminals.arrivals_mb_per_unit
    column = table.find(_SIZE) if title is None else table.require([column_key(title)])
    if column is None and scale is not None:
        raise UserError(
            f"terminals.arrivals_mb_per_unit is set, but {table.path} has no size_mb column; "
            f"set terminals.arrivals_size_column to one of {', '.join(table.titles)}"
        )
    if column is None:
        log.info(
            f"{table.path.name} has no size_mb column, so each row is a task of "
            f"{terminals.task_mb:g} Mb; terminals.arrivals_size_column names another"
        )
        return np.full(len(table.lines), terminals.task_mb)
    title = table.titles[column]
    maybe_bytes = "MB" in title and not title.isupper()
    if scale is None and (maybe_bytes or "mb" not in column_key(title).split("_")):
        raise UserError(
            f"{table.path}: the unit of {title} is unclear; "
            "set terminals.arrivals_mb_per_unit (1 for megabits, 8 for megabytes)"
        )
    return table.numbers(column, 0.0, 1e12) * (scale or 1.0)


def terminal_numbers(table: Table, column: int, count: int, names: Sequence[str] | None) -> Ints:
    labels = table.names(column)
    distinct = in_natural_order(labels)
    if names is not None:
        if len(names) > count:
            raise UserError(
                f"{table.path} names terminals, but only {count} of the {len(names)} that have a "
                f"place take part; set terminals.count to {len(names)}"
            )
        numbers = {name: index for index, name in enumerate(names)}
        for row, label in enumerate(labels):
            if label not in numbers:
                remedy = f"the places name no such terminal; they start {', '.join(names[:3])}"
                raise table.refuse(row, column, remedy)
    elif len(distinct) > count:
        raise UserError(
            f"{table.path} names {len(distinct)} terminals, but terminals.count is {count}; "
            "raise it"
        )
    else:
        matches = [re.fullmatch(r"(?:terminal_)?([0-9]{1,9})(?:\.0)?", label) for label in distinct]
        indices = [int(match[1]) for match in matches if match]
        if len(indices) < len(distinct) or max(indices) >= count:
            indices = list(range(len(distinct)))
        numbers = dict(zip(distinct, indices, strict=True))
    return np.array([numbers[label] for label in labels])
