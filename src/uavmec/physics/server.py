"""The server problem: maximise Σ w·y - V·c·y³ with y ≤ Q and Σ y ≤ capacity."""

import math

import numpy as np

from uavmec.arrays import Floats
from uavmec.physics.bracket import MAX_STEPS, Bracket, narrow, probe
from uavmec.physics.compiled import compiled
from uavmec.physics.constants import Server


@compiled
def solve_server(server: Server, backlog_mb: Floats, weight: Floats) -> Floats:
    """Mb served per queue, by a search on the price of capacity."""
    served_mb = np.empty(len(backlog_mb))
    low_mb = _serve_at(server, backlog_mb, weight, 0.0, served_mb)
    if low_mb <= server.capacity_mb:
        return served_mb
    high_mb = 0.0
    # Not numpy's max: to load that, numba imports all of scipy.linalg.
    bracket = Bracket(0.0, server.capacity_mb - low_mb, max(weight), server.capacity_mb, 0)
    for _ in range(MAX_STEPS):
        mismatch_mb = min(low_mb - server.capacity_mb, server.capacity_mb - high_mb)
        if mismatch_mb * (bracket.high - bracket.low) <= 1e-13 * server.capacity_mb * bracket.high:
            break
        price = probe(bracket)
        total_mb = _serve_at(server, backlog_mb, weight, price, served_mb)
        bracket = narrow(bracket, price, server.capacity_mb - total_mb)
        if bracket.last_moved == 1:
            high_mb = total_mb
        else:
            low_mb = total_mb
    # Blending the two ends fills the capacity exactly, even where free computing makes a jump.
    at_high_mb = np.empty(len(backlog_mb))
    _serve_at(server, backlog_mb, weight, bracket.low, served_mb)
    _serve_at(server, backlog_mb, weight, bracket.high, at_high_mb)
    part = (server.capacity_mb - high_mb) / (low_mb - high_mb)
    for i in range(len(served_mb)):
        served_mb[i] = min(at_high_mb[i] + part * (served_mb[i] - at_high_mb[i]), backlog_mb[i])
    return served_mb


@compiled
def _serve_at(
    server: Server, backlog_mb: Floats, weight: Floats, price: float, out: Floats
) -> float:
    curvature = 3.0 * server.energy_weight * server.cpu_j_per_mb3
    total_mb = 0.0
    for i in range(len(backlog_mb)):
        worth = weight[i] - price
        out[i] = min(math.sqrt(worth / curvature), backlog_mb[i]) if worth > 0.0 else 0.0
        total_mb += out[i]
    return total_mb
