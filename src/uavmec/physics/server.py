"""The server problem: maximise Σ w·y - V·c·y³ with y ≤ Q and Σ y ≤ capacity."""

import math

from uavmec.arrays import Floats
from uavmec.physics.bracket import MAX_STEPS, Bracket, narrow, probe
from uavmec.physics.compiled import compiled
from uavmec.physics.constants import Server


@compiled
def solve_server(server: Server, backlog_mb: Floats, weight: Floats, served_mb: Floats) -> None:
    """Fills in the Mb served per queue, by a search on the price of capacity."""
    low_mb = _serve_at(server, backlog_mb, weight, 0.0, served_mb)
    if low_mb <= server.capacity_mb:
        return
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
    part = (server.capacity_mb - high_mb) / (low_mb - high_mb)
    for i in range(len(served_mb)):
        at_low_mb = _wanted_mb(server, backlog_mb[i], weight[i] - bracket.low)
        at_high_mb = _wanted_mb(server, backlog_mb[i], weight[i] - bracket.high)
        served_mb[i] = min(at_high_mb + part * (at_low_mb - at_high_mb), backlog_mb[i])


@compiled
def _serve_at(
    server: Server, backlog_mb: Floats, weight: Floats, price: float, out: Floats
) -> float:
    total_mb = 0.0
    for i in range(len(backlog_mb)):
        out[i] = _wanted_mb(server, backlog_mb[i], weight[i] - price)
        total_mb += out[i]
    return total_mb


@compiled
def _wanted_mb(server: Server, backlog_mb: float, worth: float) -> float:
    curvature = 3.0 * server.energy_weight * server.cpu_j_per_mb3
    return min(math.sqrt(worth / curvature), backlog_mb) if worth > 0.0 else 0.0
