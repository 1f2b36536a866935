"""The two solvers as public functions that check their input."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from uavmec.arrays import Floats
from uavmec.errors import UserError
from uavmec.physics.constants import Server, Uplink
from uavmec.physics.server import solve_server
from uavmec.physics.uplink import solve_uplink


@dataclass(frozen=True)
class UplinkAllocation:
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
    problem = _table(
        backlog_mb=backlog_mb,
        local_weight=local_weight,
        offload_weight=offload_weight,
        snr_per_w_mhz=snr_per_w_mhz,
    )
    uplink = Uplink(
        _positive("bandwidth_mhz", bandwidth_mhz),
        _not_negative("max_power_w", max_power_w),
        _not_negative("max_local_mb", max_local_mb),
        _not_negative("cpu_j_per_mb3", cpu_j_per_mb3),
        _positive("energy_weight", energy_weight),
        _positive("slot_s", slot_s),
    )
    return UplinkAllocation(*solve_uplink(uplink, np.ascontiguousarray(problem.T)).T)


def allocate_server(
    *,
    backlog_mb: ArrayLike,
    weight: ArrayLike,
    capacity_mb: float,
    cpu_j_per_mb3: float,
    energy_weight: float,
) -> Floats:
    """The Mb that a server computes from each of its queues, at the optimum."""
    server = Server(
        _not_negative("capacity_mb", capacity_mb),
        _not_negative("cpu_j_per_mb3", cpu_j_per_mb3),
        _not_negative("energy_weight", energy_weight),
    )
    return solve_server(server, *_table(backlog_mb=backlog_mb, weight=weight))


def _table(**rows: ArrayLike) -> Floats:
    try:
        table = np.array(list(rows.values()), dtype=np.float64)
    except (TypeError, ValueError):
        table = np.empty(0)
    if table.ndim != 2:
        raise UserError(f"{', '.join(rows)} must be lists of numbers, all of one length")
    for name, row in zip(rows, table.tolist(), strict=True):
        if not math.isfinite(sum(row)):
            raise UserError(f"{name} must hold finite numbers")
        if not name.endswith("weight"):
            _not_negative(name, min(row, default=0.0))
    return table


def _not_negative(name: str, value: float) -> float:
    if not 0.0 <= value < math.inf:
        raise UserError(f"{name} is {value}; it must be finite and at least 0")
    return float(value)


def _positive(name: str, value: float) -> float:
    if not 0.0 < value < math.inf:
        raise UserError(f"{name} is {value}; it must be finite and above 0")
    return float(value)
