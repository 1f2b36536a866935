"""Gains and rates."""

import math

from uavmec.arrays import Floats
from uavmec.physics import draws
from uavmec.physics.compiled import compiled
from uavmec.physics.constants import Link, Terrain
from uavmec.physics.efficiency import nats_of
from uavmec.physics.terrain import (
    is_blocked,
    logged_at_range_db,
    logged_in_time_db,
    sight_chance,
    smooth_normal,
)

Draw = tuple[int, int, int, int]  # an episode's key, the purpose, the slot and the node
_NEPERS_PER_DB = math.log(10.0) / 10.0


@compiled
def path_gain(
    link: Link, east_m: float, north_m: float, up_m: float, loss_db: float = 0.0
) -> float:
    """Path loss over a 3-D offset, and `loss_db` more. It holds from its 1 m reference outwards."""
    squared_m2 = max(east_m * east_m + north_m * north_m + up_m * up_m, 1.0)
    nepers = 0.5 * link.exponent * math.log(squared_m2) + _NEPERS_PER_DB * loss_db
    return link.gain_at_1m * math.exp(-nepers)


@compiled
def _rician(k: float, key: int, peer: int) -> float:
    spread, direct = math.sqrt(0.5 / (k + 1.0)), math.sqrt(k / (k + 1.0))
    in_phase = direct + spread * draws.normal(key, 3 * peer + 1)
    quadrature = spread * draws.normal(key, 3 * peer + 2)
    return in_phase * in_phase + quadrature * quadrature


@compiled
def measure_gains(
    link: Link, terrain: Terrain | None, draw: Draw, node_m: Floats, peers_m: Floats, out: Floats
) -> None:
    """One node's gain to each peer in one slot. Interference counts as a lower gain.

    On open ground it is path loss, log-normal shadowing (H15) and Rician fading of mean power 1.
    """
    key = draws.entity_key(*draw)
    for peer in range(len(peers_m)):
        if terrain is None:
            loss_db = -link.shadowing_db * draws.normal(key, 3 * peer) if link.shadowing_db else 0.0
            out[peer] = _path_gain_between(link, node_m, peers_m[peer], loss_db)
            if math.isfinite(link.rician_k):
                out[peer] *= _rician(link.rician_k, key, peer)
        else:
            gain = _logged_gain(link, terrain, draw, node_m, peers_m, peer)
            if math.isnan(gain):
                gain = _modelled_gain(link, terrain, draw, node_m, peers_m[peer], peer)
            out[peer] = gain / _noise_rise(link, terrain, draw, peers_m[peer])


@compiled
def _logged_gain(
    link: Link, terrain: Terrain, draw: Draw, node_m: Floats, peers_m: Floats, peer: int
) -> float:
    """NaN if the link was not measured."""
    loss_db = math.nan
    if terrain.logged_slots:
        loss_db = logged_in_time_db(terrain, draw[3] * len(peers_m) + peer, draw[2])
    elif len(terrain.logged_db):
        range_m = math.sqrt(((peers_m[peer] - node_m) ** 2).sum())
        lot = _chance(terrain, draw, draws.LOGGED_ROW, node_m, peers_m[peer], peer)
        loss_db = logged_at_range_db(terrain, link.exponent, range_m, lot)
    return math.exp(-_NEPERS_PER_DB * loss_db)


@compiled
def _modelled_gain(
    link: Link, terrain: Terrain, draw: Draw, node_m: Floats, peer_m: Floats, peer: int
) -> float:
    episode, purpose, slot, node = draw
    loss_db, direct = 0.0, True
    if link.shadowing_db > 0.0:
        loss_db -= link.shadowing_db * _normal(terrain, draw, draws.SHADOW, node_m, peer_m, peer)
    if terrain.sight_a > 0.0:
        lot = _chance(terrain, draw, draws.SIGHT, node_m, peer_m, peer)
        direct = lot < sight_chance(terrain, node_m, peer_m)
        loss_db += terrain.in_sight_db if direct else terrain.out_of_sight_db
    link_key = draws.entity_key(
        draws.entity_key(episode, purpose, 0, node), draws.BLOCKAGE, 0, peer
    )
    if is_blocked(terrain, link_key, slot, node_m, peer_m):
        loss_db, direct = loss_db + terrain.blockage_db, False
    gain = _path_gain_between(link, node_m, peer_m, loss_db)
    if math.isfinite(link.rician_k):
        gain *= _rician(link.rician_k if direct else 0.0, draws.entity_key(*draw), peer)
    return gain


@compiled
def _normal(
    terrain: Terrain, draw: Draw, use: int, node_m: Floats, peer_m: Floats, peer: int
) -> float:
    """As correlated as the shadowing. Nodes that are close share their field towards a peer."""
    episode, purpose, slot, node = draw
    if terrain.fade_per_m == terrain.fade_per_slot == 0.0:
        key = draws.entity_key(*draw)
        return draws.normal(
            key if use == draws.SHADOW else draws.entity_key(key, use, 0, 0), 3 * peer
        )
    key = draws.entity_key(episode, use, purpose, peer)
    if terrain.fade_per_m == 0.0:
        key = draws.entity_key(key, use, 0, node)
    return smooth_normal(terrain, key, slot, node_m, peer_m)


@compiled
def _chance(
    terrain: Terrain, draw: Draw, use: int, node_m: Floats, peer_m: Floats, peer: int
) -> float:
    """From 0 to below 1."""
    normal = _normal(terrain, draw, use, node_m, peer_m, peer)
    return min(0.5 * math.erfc(-normal / math.sqrt(2.0)), 1.0 - 1e-12)


@compiled
def _path_gain_between(link: Link, one_m: Floats, other_m: Floats, loss_db: float) -> float:
    return path_gain(
        link, other_m[0] - one_m[0], other_m[1] - one_m[1], other_m[2] - one_m[2], loss_db
    )


@compiled
def _noise_rise(link: Link, terrain: Terrain, draw: Draw, peer_m: Floats) -> float:
    """Noise and the outside senders at a receiver, over its noise alone."""
    rise, key = 1.0, draws.entity_key(draw[0], draws.INTERFERER, draw[2], draw[1])
    for index, interferer in enumerate(terrain.interferers):
        if draws.uniform(key, index) < interferer[4]:
            heard_w_per_mhz = interferer[3] * _path_gain_between(link, interferer, peer_m, 0.0)
            rise += heard_w_per_mhz / link.noise_w_per_mhz
    return rise


@compiled
def interfere(link: Link, sent_w_per_mhz: Floats, gains: Floats) -> None:
    """Lower the gains to each radio by what it hears of the terminals that send to the others.

    Both arrays are by terminal and radio.
    """
    all_w_per_mhz = sent_w_per_mhz.sum(axis=1)
    for radio in range(gains.shape[1]):
        heard_w_per_mhz = ((all_w_per_mhz - sent_w_per_mhz[:, radio]) * gains[:, radio]).sum()
        gains[:, radio] /= 1.0 + heard_w_per_mhz / link.noise_w_per_mhz


@compiled
def rate_mbps(link: Link, gain: float, power_w: float, bandwidth_mhz: float) -> float:
    """H16, G4, G5."""
    snr = power_w * gain / (link.noise_w_per_mhz * bandwidth_mhz)
    return bandwidth_mhz * nats_of(snr) / math.log(2.0)
