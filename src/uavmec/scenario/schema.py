"""The keys of a scenario and their limits. The defaults are the files in sim/scenarios."""

import math
from pathlib import Path
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, StrictBool, model_validator

from uavmec.scenario.channel import MAX_LISTED, Channel, Propagation, Spell, UplinkChannel
from uavmec.scenario.sections import NotNegative, Number, Positive, Section, WithOptions

MAX_TERMINALS = 10_000
MAX_UAVS = 5_000
MAX_QUEUES = 5_000_000
MAX_AREA_M = 200_000
MAX_TASKS_PER_SLOT = 10_000
MAX_DEADLINE_SLOTS = 10_000
MAX_CORNERS = 300

Count = Annotated[int, Field(strict=True, ge=0, le=MAX_TERMINALS)]
Place: TypeAlias = tuple[Number, Number]
Places = Annotated[tuple[Place, ...], Field(min_length=1, max_length=MAX_UAVS)]
Outline = Annotated[tuple[Place, ...], Field(min_length=3)]


class Hotspots(Section):
    count: Count
    spread_m: NotNegative
    speed_mps: float = Field(strict=True, ge=0, le=1000)
    roaming_fraction: float = Field(strict=True, ge=0.01, le=1)


class Terminals(Section):
    count: int = Field(strict=True, ge=1, le=MAX_TERMINALS)
    arrival_mb: NotNegative
    task_mb: float = Field(strict=True, ge=1e-6, le=1e9)
    deadline_s: Positive | None
    max_power_w: NotNegative
    dual_link: StrictBool
    cpu_ghz: NotNegative
    cpu_w_per_hz3: NotNegative
    hotspots: Hotspots
    positions: Path | None
    tracks: Path | None
    tracks_origin: Literal["auto", "own", "shared"]
    arrivals: Path | None
    arrivals_size_column: str | None
    arrivals_mb_per_unit: Positive | None
    arrivals_repeat: StrictBool


class Uavs(Section):
    count: int = Field(strict=True, ge=1, le=MAX_UAVS)
    positions_m: Places | None
    height_m: Positive
    cpu_ghz: Positive
    cpu_w_per_hz3: NotNegative


class AccessUavs(Uavs):
    bandwidth_mhz: Positive
    admissions: Count
    receive_j_per_bit: NotNegative


class SwarmUavs(AccessUavs):
    transmit_power_w: Positive
    battery_j: Positive
    reserve_fraction: float = Field(strict=True, ge=0, lt=1)
    swap_s: NotNegative


class FleetUavs(Uavs):
    transmit_power_w: Positive
    battery_j: Positive
    mass_kg: Positive


class BaseStation(Section):
    position_m: Place
    height_m: NotNegative
    bandwidth_mhz: Positive
    admissions: Count
    cpu_ghz: Positive


class Lyapunov(Section):
    energy_weight: Positive
    throughput_weight: NotNegative
    queue_threshold_mb: Positive
    virtual_queue_rate: NotNegative


class AccessCost(Section):
    per_queue_mb: NotNegative
    per_power_w: NotNegative


class FleetCost(Section):
    delay_weight: NotNegative
    energy_weight: NotNegative
    energy_scale_j: Positive
    missed_deadline: NotNegative


class Flight(Section):
    max_speed_mps: Positive
    headings: int = Field(strict=True, ge=2, le=72)
    distances: int = Field(strict=True, ge=2, le=32)
    separation_m: NotNegative
    neighbour_m: NotNegative


class SwarmFlight(Flight):
    move_slots: int = Field(strict=True, ge=1, le=1000)


class Safety(Section):
    fence_m: Outline | None = None
    no_fly_m: tuple[Outline, ...] = ()
    margin_m: NotNegative | None = None
    floor_m: Positive = 30.0
    ceiling_m: Positive | None = None
    stale_s: Annotated[float, Field(strict=True, ge=1, le=3600)] = 10.0

    @model_validator(mode="after")
    def _is_small_enough(self) -> Self:
        if sum(map(len, (self.fence_m or (), *self.no_fly_m))) > MAX_CORNERS:
            raise ValueError(
                f"safety.fence_m and safety.no_fly_m have over {MAX_CORNERS} corners; simplify them"
            )
        return self


class Origin(Section):
    """Of the square's south-west corner."""

    latitude_deg: Annotated[float, Field(strict=True, ge=-85, le=85)] | None = None
    longitude_deg: Annotated[float, Field(strict=True, ge=-180, le=180)] | None = None
    altitude_m: Annotated[float, Field(strict=True, ge=-500, le=9000)] | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if len({value is None for _, value in self}) > 1:
            raise ValueError("origin needs all of latitude_deg, longitude_deg and altitude_m")
        return self


class Propulsion(Section):
    blade_power_w: NotNegative
    induced_power_w: NotNegative
    tip_speed_mps: Positive
    induced_speed_mps: Positive
    drag_w_per_mps3: NotNegative


class GroundStations(Section):
    positions_m: Places
    bandwidth_mhz: Positive
    cpu_ghz: Positive
    cone_deg: float = Field(strict=True, ge=0, lt=90)


class FleetGroundStations(GroundStations):
    contention: Literal["static", "shared"]


class Cloud(Section):
    position_m: Place
    bandwidth_mhz: Positive


class FleetCloud(Cloud):
    cpu_ghz: Positive | None


class Tasks(Section):
    size_mb: tuple[Positive, Positive]
    work_gcycles: tuple[Positive, Positive]
    deadline_s: Positive

    @model_validator(mode="after")
    def _ranges_rise(self) -> Self:
        for key, (low, high) in (("size_mb", self.size_mb), ("work_gcycles", self.work_gcycles)):
            if low > high:
                raise ValueError(f"tasks.{key} is [{low:g}, {high:g}]; put the smaller one first")
        return self


class _Common(WithOptions):
    format: Literal[1]
    area_m: float = Field(strict=True, ge=1, le=MAX_AREA_M)
    slot_s: float = Field(strict=True, ge=0.001, le=3600)
    episode_slots: int = Field(strict=True, ge=1, le=10**9)
    channel: Channel
    failures: tuple[Spell, ...] = Field((), max_length=MAX_LISTED)
    outages: tuple[Spell, ...] = Field((), max_length=MAX_LISTED)

    @property
    def has_faults(self) -> bool:
        """Those that only a swarm of nodes meets."""
        air = self.channel
        trouble = air.loss, air.duplication, air.delay_s, air.jitter_s, self.failures, self.outages
        return any(trouble)


class _Flying(_Common):
    safety: Safety = Field(default_factory=Safety)
    origin: Origin = Field(default_factory=Origin)


class _WithTerminals(_Common):
    channel: UplinkChannel
    cycles_per_bit: Positive
    terminals: Terminals
    uavs: AccessUavs
    bs: BaseStation
    lyapunov: Lyapunov
    cost: AccessCost

    @model_validator(mode="after")
    def _terminals_are_possible(self) -> Self:
        terminals = self.terminals
        if terminals.count * self.uavs.count > MAX_QUEUES:
            raise ValueError(f"terminals.count times uavs.count is over {MAX_QUEUES:,}; lower one")
        if terminals.arrival_mb > MAX_TASKS_PER_SLOT * terminals.task_mb:
            raise ValueError(
                f"terminals.arrival_mb is more than {MAX_TASKS_PER_SLOT:,} tasks a slot; "
                "lower it, or raise terminals.task_mb"
            )
        deadline_slots = (terminals.deadline_s or self.slot_s) / self.slot_s
        if not 1 <= deadline_slots <= MAX_DEADLINE_SLOTS:
            raise ValueError(
                f"terminals.deadline_s is {terminals.deadline_s:g}; "
                f"it must be from 1 to {MAX_DEADLINE_SLOTS:,} times slot_s"
            )
        return self


class AccessScenario(_WithTerminals):
    kind: Literal["access"]

    @model_validator(mode="after")
    def _uavs_fit(self) -> Self:
        _check_uav_places(self.uavs, self.area_m, 0.0)
        return self


class SwarmScenario(_WithTerminals, _Flying):
    kind: Literal["swarm"]
    uavs: SwarmUavs
    flight: SwarmFlight
    propulsion: Propulsion
    gbs: GroundStations
    cloud: Cloud
    backhaul: Propagation

    @model_validator(mode="after")
    def _uavs_fit(self) -> Self:
        _check_uav_places(self.uavs, self.area_m, self.flight.separation_m)
        if self.uavs.positions_m is None and self.uavs.count == len(self.gbs.positions_m):
            key = "gbs.positions_m (the UAVs' homes, unless you set uavs.positions_m)"
            _check_places(key, self.gbs.positions_m, self.area_m, self.flight.separation_m)
        return self


class FleetScenario(_Flying):
    kind: Literal["fleet"]
    tasks: Tasks
    uavs: FleetUavs
    flight: Flight
    gbs: FleetGroundStations
    cloud: FleetCloud
    cost: FleetCost

    @model_validator(mode="after")
    def _uavs_fit(self) -> Self:
        _check_uav_places(self.uavs, self.area_m, self.flight.separation_m)
        return self


def _check_uav_places(uavs: Uavs, area_m: float, separation_m: float) -> None:
    if uavs.positions_m is None:
        if uavs.count > 1 and 2.0 * uavs.count * separation_m**2 > area_m**2:
            raise ValueError(
                f"uavs.count is {uavs.count}, too many to keep flight.separation_m "
                f"({separation_m:g}) within area_m ({area_m:g}); change one of the three"
            )
    elif len(uavs.positions_m) != uavs.count:
        raise ValueError(
            f"uavs.count is {uavs.count}, but uavs.positions_m has {len(uavs.positions_m)} "
            "places; make them agree, or set uavs.positions_m to null"
        )
    else:
        _check_places("uavs.positions_m", uavs.positions_m, area_m, separation_m)


def _check_places(key: str, places: tuple[Place, ...], area_m: float, separation_m: float) -> None:
    for index, place in enumerate(places):
        if not 0 <= min(place) <= max(place) <= area_m:
            raise ValueError(f"{key} has {list(place)}; keep it within 0 to area_m ({area_m:g})")
        if any(math.dist(place, other) < separation_m for other in places[:index]):
            raise ValueError(
                f"{key} has {list(place)} closer to another than flight.separation_m "
                f"({separation_m:g}); move it"
            )


EdgeScenario: TypeAlias = AccessScenario | SwarmScenario
FlyingScenario: TypeAlias = FleetScenario | SwarmScenario
Scenario: TypeAlias = AccessScenario | FleetScenario | SwarmScenario
KINDS: dict[str, type[Scenario]] = {
    "access": AccessScenario,
    "fleet": FleetScenario,
    "swarm": SwarmScenario,
}
