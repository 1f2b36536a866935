"""A scenario's numbers in the units of the equations, as tuples that compiled code can take."""

from typing import NamedTuple

from uavmec.arrays import Floats, Ints


class Link(NamedTuple):
    gain_at_1m: float
    exponent: float
    shadowing_db: float
    rician_k: float  # infinite without fading
    noise_w_per_mhz: float


class Terrain(NamedTuple):
    fade_per_m: float  # of shadowing's correlation. 0 if links share none
    fade_per_slot: float  # 0 if it changes with place alone. With both at 0 each draw is new
    sight_a: float  # 0 for a line of sight everywhere
    sight_b: float
    in_sight_db: float
    out_of_sight_db: float
    blocked_fraction: float
    spell_slots: float
    blockage_db: float
    buildings_m: Floats  # west, south, east, north, height
    interferers: Floats  # east, north, up, W per MHz, the fraction of slots in which it sends
    logged_links: Ints  # sender times peers plus peer, of each row; none for a log by distance
    logged_at: Floats  # the slot or the metres of each row, rising
    logged_db: Floats
    logged_slots: int  # before a log in time repeats


class Uplink(NamedTuple):
    bandwidth_mhz: float
    max_power_w: float
    max_local_mb: float
    cpu_j_per_mb3: float
    energy_weight: float
    slot_s: float


class Server(NamedTuple):
    capacity_mb: float
    cpu_j_per_mb3: float
    energy_weight: float


class Access(NamedTuple):
    link: Link
    uav_uplink: Uplink
    bs_uplink: Uplink
    uav_server: Server
    uav_admissions: int
    bs_admissions: int
    bs_places: float  # its admissions for each terminal, up to 1
    dual_link: bool
    bs_capacity_mb: float
    receive_j_per_mb: float
    throughput_weight: float
    queue_threshold_mb: float
    virtual_queue_rate: float
    deadline_slots: int  # 0 without a deadline
    slot_s: float


class Airspace(NamedTuple):
    side_m: float
    height_m: float
    max_move_m: float
    move_slots: int
    slot_s: float
    separation_m: float
    neighbour_m: float
    headings: int
    distances: int
    margin_m: float  # that each UAV keeps from walls, and adds to the separation
    walls_m: Floats  # east and north of each end. None are listed for the bare square
    corners_m: Floats  # east, north, and the shortest clear way to each other corner


class Backhaul(NamedTuple):
    link: Link
    power_w: float
    gbs_bandwidth_mhz: float  # each UAV's own part
    cloud_bandwidth_mhz: float
    gbs_reach_m: float


class Airframe(NamedTuple):
    battery_j: float
    reserve_j: float
    swap_slots: int
    blade_power_w: float
    induced_power_w: float
    tip_speed_mps: float
    induced_speed_mps: float
    drag_w_per_mps3: float


class Fleet(NamedTuple):
    min_task_mb: float
    max_task_mb: float
    min_task_gcycles: float
    max_task_gcycles: float
    deadline_s: float
    uav_ghz: float
    uav_j_per_gcycle: float
    gbs_ghz: float  # each UAV's own part
    cloud_ghz: float  # infinite when the cloud's time is ignored
    shared: bool
    mass_kg: float
    cost_per_s: float
    cost_per_j: float
    miss_cost: float
