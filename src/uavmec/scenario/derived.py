"""From a scenario's keys to the constants and places that the physics takes."""

import math
from typing import Any

import numpy as np

from uavmec.arrays import Floats
from uavmec.errors import UserError
from uavmec.physics import constants, layout
from uavmec.physics.moves import random_starts_m
from uavmec.scenario.channel import Propagation
from uavmec.scenario.schema import (
    AccessScenario,
    EdgeScenario,
    FleetScenario,
    FlyingScenario,
    Scenario,
    SwarmScenario,
)


def _linear(decibels: float) -> float:
    return math.pow(10.0, decibels / 10.0)


def link(channel: Propagation) -> constants.Link:
    return constants.Link(
        gain_at_1m=_linear(channel.gain_at_1m_db),
        exponent=channel.exponent,
        shadowing_db=channel.shadowing_db,
        rician_k=math.inf if channel.rician_k_db is None else _linear(channel.rician_k_db),
        noise_w_per_mhz=_linear(channel.noise_dbm_per_hz - 30.0) * 1e6,
    )


def capacity_mb(scenario: EdgeScenario, cpu_ghz: float) -> float:
    """H5 to H7."""
    return cpu_ghz * 1e3 * scenario.slot_s / scenario.cycles_per_bit


def _cpu_j_per_mb3(scenario: EdgeScenario, cpu_w_per_hz3: float) -> float:
    """H23 and H24, at the frequency that finishes the work in just one slot."""
    return cpu_w_per_hz3 * (scenario.cycles_per_bit * 1e6) ** 3 / scenario.slot_s**2


def access(scenario: EdgeScenario) -> constants.Access:
    terminals, uavs, lyapunov = scenario.terminals, scenario.uavs, scenario.lyapunov
    uplink = constants.Uplink(
        bandwidth_mhz=uavs.bandwidth_mhz,
        max_power_w=terminals.max_power_w,
        max_local_mb=capacity_mb(scenario, terminals.cpu_ghz),
        cpu_j_per_mb3=_cpu_j_per_mb3(scenario, terminals.cpu_w_per_hz3),
        energy_weight=lyapunov.energy_weight,
        slot_s=scenario.slot_s,
    )
    return constants.Access(
        link=link(scenario.channel),
        uav_uplink=uplink,
        bs_uplink=uplink._replace(bandwidth_mhz=scenario.bs.bandwidth_mhz),
        uav_server=constants.Server(
            capacity_mb=capacity_mb(scenario, uavs.cpu_ghz),
            cpu_j_per_mb3=_cpu_j_per_mb3(scenario, uavs.cpu_w_per_hz3),
            energy_weight=lyapunov.energy_weight,
        ),
        uav_admissions=uavs.admissions,
        bs_places=min(scenario.bs.admissions / scenario.terminals.count, 1.0),
        bs_admissions=scenario.bs.admissions,
        dual_link=terminals.dual_link,
        bs_capacity_mb=capacity_mb(scenario, scenario.bs.cpu_ghz),
        receive_j_per_mb=uavs.receive_j_per_bit * 1e6,
        throughput_weight=lyapunov.throughput_weight,
        queue_threshold_mb=lyapunov.queue_threshold_mb,
        virtual_queue_rate=lyapunov.virtual_queue_rate,
        deadline_slots=math.floor((terminals.deadline_s or 0.0) / scenario.slot_s + 1e-9),
        slot_s=scenario.slot_s,
    )


def airspace(scenario: FlyingScenario) -> constants.Airspace:
    move_slots = scenario.flight.move_slots if isinstance(scenario, SwarmScenario) else 1
    margin_m, walls_m, corners_m = (
        scenario.safety.margin_m or 0.0,
        np.zeros((0, 4)),
        np.zeros((0, 2)),
    )
    if margin_m or scenario.safety.fence_m or scenario.safety.no_fly_m:
        from uavmec.scenario.zones import walls_and_corners_m  # most scenarios need no shapely

        walls_m, corners_m = walls_and_corners_m(free_region(scenario), margin_m)
    return constants.Airspace(
        side_m=scenario.area_m,
        height_m=scenario.uavs.height_m,
        max_move_m=scenario.flight.max_speed_mps * move_slots * scenario.slot_s,
        move_slots=move_slots,
        slot_s=scenario.slot_s,
        separation_m=scenario.flight.separation_m,
        neighbour_m=scenario.flight.neighbour_m,
        headings=scenario.flight.headings,
        distances=scenario.flight.distances,
        margin_m=margin_m,
        walls_m=walls_m,
        corners_m=corners_m,
    )


def free_region(scenario: FlyingScenario) -> Any:
    """A shapely geometry."""
    from uavmec.scenario import zones

    return zones.free_region(scenario.area_m, scenario.safety.fence_m, scenario.safety.no_fly_m)


def backhaul_channel(scenario: FlyingScenario) -> Propagation:
    return scenario.backhaul if isinstance(scenario, SwarmScenario) else scenario.channel


def backhaul(scenario: FlyingScenario) -> constants.Backhaul:
    return constants.Backhaul(
        link=link(backhaul_channel(scenario)),
        power_w=scenario.uavs.transmit_power_w,
        gbs_bandwidth_mhz=scenario.gbs.bandwidth_mhz / scenario.uavs.count,
        cloud_bandwidth_mhz=scenario.cloud.bandwidth_mhz / scenario.uavs.count,
        gbs_reach_m=scenario.uavs.height_m * math.tan(math.radians(scenario.gbs.cone_deg)),
    )


def airframe(scenario: SwarmScenario) -> constants.Airframe:
    return constants.Airframe(
        battery_j=scenario.uavs.battery_j,
        reserve_j=scenario.uavs.battery_j * scenario.uavs.reserve_fraction,
        swap_slots=round(scenario.uavs.swap_s / scenario.slot_s),
        **scenario.propulsion.model_dump(),
    )


def fleet(scenario: FleetScenario) -> constants.Fleet:
    tasks, uavs, cost = scenario.tasks, scenario.uavs, scenario.cost
    return constants.Fleet(
        *tasks.size_mb,
        *tasks.work_gcycles,
        deadline_s=tasks.deadline_s,
        uav_ghz=uavs.cpu_ghz,
        uav_j_per_gcycle=uavs.cpu_w_per_hz3 * 1e9 * (uavs.cpu_ghz * 1e9) ** 2,
        gbs_ghz=scenario.gbs.cpu_ghz,
        cloud_ghz=scenario.cloud.cpu_ghz or math.inf,
        shared=scenario.gbs.contention == "shared",
        mass_kg=uavs.mass_kg,
        cost_per_s=cost.delay_weight / tasks.deadline_s,
        cost_per_j=cost.energy_weight / cost.energy_scale_j,
        miss_cost=cost.missed_deadline,
    )


def uav_fields(scenario: FlyingScenario) -> tuple[str, ...]:
    return layout.uav_fields(airspace(scenario), isinstance(scenario, SwarmScenario))


def stations_m(scenario: FlyingScenario) -> Floats:
    """The cloud, then the GBSs, all on the ground."""
    places = (scenario.cloud.position_m, *scenario.gbs.positions_m)
    return np.array([(*place, 0.0) for place in places])


def radios_m(scenario: EdgeScenario) -> Floats:
    """The BS, then the UAVs where they start."""
    return np.vstack([(*scenario.bs.position_m, scenario.bs.height_m), uav_starts_m(scenario, 0)])


def uav_starts_m(scenario: Scenario, episode: int) -> Floats:
    """`episode` is an episode's key."""
    uavs = scenario.uavs
    if uavs.positions_m is not None:
        places = uavs.positions_m
    elif isinstance(scenario, FleetScenario):
        starts_m = random_starts_m(airspace(scenario), uavs.count, episode)
        if np.isnan(starts_m).any():
            raise UserError(
                f"there is no room for {uavs.count} UAVs within the fence, at flight.separation_m "
                "and twice safety.margin_m apart; lower uavs.count, or give uavs.positions_m"
            )
        return starts_m
    elif isinstance(scenario, AccessScenario) or uavs.count != len(scenario.gbs.positions_m):
        places = _even_grid_m(uavs.count, scenario.area_m)
    else:
        places = scenario.gbs.positions_m
    return np.array([(*place, uavs.height_m) for place in places])


def _even_grid_m(count: int, side_m: float) -> tuple[tuple[float, float], ...]:
    rows = np.array_split(np.arange(count), round(math.sqrt(count)))
    return tuple(
        (side_m * (column + 0.5) / len(members), side_m * (row + 0.5) / len(rows))
        for row, members in enumerate(rows)
        for column in range(len(members))
    )
