"""Gains and rates."""

import math

from uavmec.arrays import Floats
from uavmec.physics import draws
from uavmec.physics.compiled import compiled
from uavmec.physics.constants import Link

_NEPERS_PER_DB = math.log(10.0) / 10.0


@compiled
def path_gain(link: Link, east_m: float, north_m: float, up_m: float) -> float:
    """Path loss over a 3-D offset. The model holds from its 1 m reference outwards."""
    squared_m2 = max(east_m * east_m + north_m * north_m + up_m * up_m, 1.0)
    return link.gain_at_1m * math.pow(squared_m2, -0.5 * link.exponent)


@compiled
def fading(link: Link, key: int, peer: int) -> float:
    """Log-normal shadowing (H15) times Rician fading of mean power 1."""
    factor = 1.0
    if link.shadowing_db > 0.0:
        factor = math.exp(_NEPERS_PER_DB * link.shadowing_db * draws.normal(key, 3 * peer))
    if math.isfinite(link.rician_k):
        spread = math.sqrt(0.5 / (link.rician_k + 1.0))
        direct = math.sqrt(link.rician_k / (link.rician_k + 1.0))
        in_phase = direct + spread * draws.normal(key, 3 * peer + 1)
        quadrature = spread * draws.normal(key, 3 * peer + 2)
        factor *= in_phase * in_phase + quadrature * quadrature
    return factor


@compiled
def measure_gains(link: Link, key: int, position_m: Floats, peers_m: Floats, out: Floats) -> None:
    """One node's gain to each peer in one slot; `key` is the node's `entity_key`."""
    for peer in range(len(peers_m)):
        out[peer] = fading(link, key, peer) * path_gain(
            link,
            peers_m[peer, 0] - position_m[0],
            peers_m[peer, 1] - position_m[1],
            peers_m[peer, 2] - position_m[2],
        )


@compiled
def rate_mbps(link: Link, gain: float, power_w: float, bandwidth_mhz: float) -> float:
    """H16, G4, G5."""
    snr = power_w * gain / (link.noise_w_per_mhz * bandwidth_mhz)
    return bandwidth_mhz * math.log1p(snr) / math.log(2.0)
