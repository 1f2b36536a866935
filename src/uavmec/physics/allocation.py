"""The two solvers as public functions that check their input."""

import math

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from uavmec.arrays import Floats
from uavmec.errors import UserError
from uavmec.physics.compiled import compiled
from uavmec.physics.constants import Server, Uplink
from uavmec.physics.server import solve_server
from uavmec.physics.uplink import COLUMNS, solve_uplink

# The least value of each argument. They are checked in compiled code: in Python that would take
# longer than the solving.
_ANY, _ABOVE_0 = -math.inf, math.ulp(0.0)
_UPLINK_LISTS = {
    "backlog_mb": 0.0,
    "local_weight": _ANY,
    "offload_weight": _ANY,
    "snr_per_w_mhz": 0.0,
}
_UPLINK = _UPLINK_LISTS | Uplink(_ABOVE_0, 0.0, 0.0, 0.0, _ABOVE_0, _ABOVE_0)._asdict()
_SERVER_LISTS = {"backlog_mb": 0.0, "weight": _ANY}
_SERVER = _SERVER_LISTS | Server(0.0, 0.0, 0.0)._asdict()
_UPLINK_LEAST, _SERVER_LEAST = np.array([*_UPLINK.values()]), np.array([*_SERVER.values()])


class UplinkAllocation(Struct, frozen=True, gc=False):
    local_mb: Floats
    offload_mb: Floats
    power_w: Floats
    share: Floats


def allocate_uplink(
    *,
    backlog_mb: ArrayLike,
    local_weight: ArrayLike,
    offload_weight: ArrayLike,
    snr_per_w_mhz: ArrayLike,
    bandwidth_mhz: float,
    max_power_w: float,
    max_local_mb: float,
    cpu_j_per_mb3: float,
    energy_weight: float,
    slot_s: float,
) -> UplinkAllocation:
    """Split one receiver's band, and each terminal's work and power, at the optimum."""
    lists = backlog_mb, local_weight, offload_weight, snr_per_w_mhz
    numbers = bandwidth_mhz, max_power_w, max_local_mb, cpu_j_per_mb3, energy_weight, slot_s
    table = _table(_UPLINK_LISTS, lists)
    if (unfit := _solve_in_place(table, *map(float, numbers))) >= 0:
        raise _refusal(_UPLINK, unfit, table, numbers)
    return UplinkAllocation(table[0], table[1], table[2], table[3])


def allocate_server(
    *,
    backlog_mb: ArrayLike,
    weight: ArrayLike,
    capacity_mb: float,
    cpu_j_per_mb3: float,
    energy_weight: float,
) -> Floats:
    """The Mb that a server computes from each of its queues, at the optimum."""
    table = _table(_SERVER_LISTS, (backlog_mb, weight))
    server = Server(float(capacity_mb), float(cpu_j_per_mb3), float(energy_weight))
    if (unfit := _first_unfit(table, tuple(server), _SERVER_LEAST)) >= 0:
        raise _refusal(_SERVER, unfit, table, server)
    solve_server(server, table[0], table[1], served_mb := np.empty(table.shape[1]))
    return served_mb


def _table(names: dict[str, float], rows: tuple[ArrayLike, ...]) -> Floats:
    try:
        table = np.array(rows, np.float64)
    except (TypeError, ValueError):
        table = np.empty(0)
    if table.ndim != 2:
        raise UserError(f"{', '.join(names)} must be lists of numbers, all of one length")
    return table


@compiled
def _solve_in_place(table: Floats, *numbers: float) -> int:
    """The answer replaces the table, unless an argument is unfit."""
    unfit = _first_unfit(table, numbers, _UPLINK_LEAST)
    if unfit < 0:
        answer = solve_uplink(Uplink(*numbers), table.T, np.empty((table.shape[1], COLUMNS)))
        for row, terminal in np.ndindex(table.shape[0], table.shape[1]):
            table[row, terminal] = answer[terminal, row]
    return unfit


@compiled
def _first_unfit(table: Floats, numbers: tuple[float, ...], least: Floats) -> int:
    """Of the table's rows and then the numbers, or -1."""
    for index, row in enumerate(table):
        for value in row:
            if not (least[index] <= value and math.isfinite(value)):
                return index
    for index, value in enumerate(numbers, len(table)):
        if not least[index] <= value < math.inf:
            return index
    return -1


def _refusal(
    least: dict[str, float], index: int, table: Floats, numbers: tuple[float, ...]
) -> UserError:
    name = [*least][index]
    if index < len(table) and not np.isfinite(table[index]).all():
        return UserError(f"{name} must hold finite numbers")
    value = [*table.min(axis=1, initial=0.0), *numbers][index]
    bound = "above 0" if least[name] > 0.0 else "at least 0"
    return UserError(f"{name} is {value}; it must be finite and {bound}")
