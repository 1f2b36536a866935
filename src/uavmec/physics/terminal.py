"""A terminal's part of a slot."""

from uavmec.arrays import Flags, Floats
from uavmec.physics import layout
from uavmec.physics.channel import rate_mbps
from uavmec.physics.compiled import compiled
from uavmec.physics.constants import Access, Uplink
from uavmec.physics.queues import oldest_wait_slots
from uavmec.physics.uplink import LOCAL_MB, OFFLOAD_MB, POWER_W, local_mb

NO_UAV = -1


@compiled
def observe_terminal(
    access: Access,
    slot: int,
    queue_mb: tuple[float, float, float],
    history_mb: Floats,
    gains: Floats,
    held_mb: Floats,
    admitting: Flags,
    out: Floats,
) -> int:
    """Write the terminal's fields, and return its serving UAV: the strongest that admits.

    `queue_mb` is Q, Z_loc and Z_uav. `gains` and `held_mb` list the BS first, then the UAVs.
    """
    serving, best_gain = NO_UAV, 0.0
    for uav in range(len(admitting)):
        if admitting[uav] and gains[1 + uav] > best_gain:
            serving, best_gain = uav, gains[1 + uav]
    out[layout.UAV_GAIN], out[layout.BS_GAIN] = best_gain, gains[0]
    out[layout.BACKLOG], out[layout.VIRTUAL_LOCAL], out[layout.VIRTUAL_UAV] = queue_mb
    out[layout.UAV_BACKLOG] = 0.0 if serving == NO_UAV else held_mb[1 + serving]
    out[layout.BS_BACKLOG] = held_mb[0]
    out[layout.WAIT] = oldest_wait_slots(queue_mb[0], history_mb, slot) * access.slot_s
    worth = local_weight(access, queue_mb[0], queue_mb[1])
    price = uav_price(access, out[layout.UAV_BACKLOG], queue_mb[2])
    uav_mb = _reach_mb(access, access.uav_uplink, access.uav_admissions, best_gain)
    bs_mb = _reach_mb(access, access.bs_uplink, access.bs_admissions, gains[0])
    out[layout.UAV_WEIGHT] = (worth - price) * min(queue_mb[0], uav_mb)
    out[layout.BS_WEIGHT] = (worth - held_mb[0]) * min(queue_mb[0], bs_mb)
    out[layout.BS_PLACES] = access.bs_places
    return serving


@compiled
def _reach_mb(access: Access, uplink: Uplink, admissions: int, gain: float) -> float:
    """What a slot carries at full power on an even share of the band."""
    share_mhz = uplink.bandwidth_mhz / max(admissions, 1)
    return uplink.slot_s * rate_mbps(access.link, gain, uplink.max_power_w, share_mhz)


@compiled
def local_weight(access: Access, backlog_mb: float, virtual_local_mb: float) -> float:
    """The drift-plus-penalty worth of a Mb that leaves the terminal's queue."""
    return (
        backlog_mb + virtual_local_mb + access.uav_uplink.energy_weight * access.throughput_weight
    )


@compiled
def uav_price(access: Access, held_mb: float, virtual_uav_mb: float) -> float:
    """What a Mb that joins a UAV's queue takes back of that worth."""
    return held_mb + virtual_uav_mb + access.uav_uplink.energy_weight * access.receive_j_per_mb


@compiled
def follow_grants(
    access: Access,
    backlog_mb: float,
    virtual_local_mb: float,
    granted: tuple[bool, bool],
    grants: Floats,
) -> tuple[float, float, float, float]:
    """Mb computed, sent to the BS and sent to the UAV, and the joules that the terminal spends.

    `granted` and `grants` have an entry for the BS and one for the UAV. With both, each gets half
    of the slot (H19).
    """
    links = int(granted[0]) + int(granted[1])
    bs_time = 1.0 / links if granted[0] else 0.0
    uav_time = 1.0 / links if granted[1] else 0.0
    if links:
        computed_mb = bs_time * grants[0, LOCAL_MB] + uav_time * grants[1, LOCAL_MB]
    else:
        weight = local_weight(access, backlog_mb, virtual_local_mb)
        computed_mb = local_mb(access.uav_uplink, backlog_mb, weight)
    computed_mb = min(computed_mb, backlog_mb)
    to_bs_mb = min(bs_time * grants[0, OFFLOAD_MB], backlog_mb - computed_mb)
    to_uav_mb = min(uav_time * grants[1, OFFLOAD_MB], backlog_mb - computed_mb - to_bs_mb)
    radio_j = access.slot_s * (bs_time * grants[0, POWER_W] + uav_time * grants[1, POWER_W])  # H22
    cpu_j = access.uav_uplink.cpu_j_per_mb3 * (computed_mb * computed_mb * computed_mb)  # H23
    return computed_mb, to_bs_mb, to_uav_mb, radio_j + cpu_j
