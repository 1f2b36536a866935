"""The vehicles of a run: where each is reached, and the process that simulates those of our own."""

import itertools
import os
import random
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel

from uavmec.errors import UserError
from uavmec.flight import gazebo, px4_sitl
from uavmec.flight.duty import Arming, frame_of
from uavmec.flight.frames import Frame
from uavmec.flight.ports import is_free, port_opener
from uavmec.scenario.schema import FleetScenario, FlyingScenario, Scenario

MAX_SPEED = 20.0  # beyond it, a millisecond's delay is too long for a control loop
MAX_VEHICLES = 250  # of MAVLink's system ids
_PORTS = range(20_000, 32_768)


@dataclass(frozen=True)
class FlightOptions:
    backend: str = "kinematic"
    px4: Path | None = None
    simulator: Literal["sih", "gazebo"] | None = None  # of PX4
    connect: tuple[str, ...] = ()
    arm: bool = False
    wind_mps: float = 0.0


class Airfield(BaseModel):
    """All that the vehicles' process needs."""

    frame: Frame
    side_m: float
    places_m: list[tuple[float, float, float]]  # where each starts
    addresses: list[int]  # a stand-in's port, or a PX4's instance
    speed: float
    wind_mps: float
    drains: dict[int, tuple[float, float]]  # batteries that run down: in what time, to what part
    gz: Path | None
    px4: Path | None


class Vehicles(NamedTuple):
    urls: list[str]
    arming: Arming
    command: list[str] | None  # None for those that are already running


def arrange(
    scenario: FlyingScenario,
    options: FlightOptions,
    places_m: Sequence[Sequence[float]],
    speed: float,
    drains: dict[int, tuple[float, float]] | None = None,
) -> Vehicles:
    """Starts nothing. Only stand-ins without Gazebo may start above the ground."""
    check_options(scenario, options)
    if options.connect:
        return Vehicles(list(options.connect), "once" if options.arm else "pilot", None)
    px4 = px4_sitl.find(options.px4) if options.px4 else None
    addresses = ports = free_ports(len(places_m))
    urls = [f"udpout:127.0.0.1:{port}" for port in ports]
    if px4:  # it answers its first partner only, so that port must outlast a node's restart
        addresses = px4_sitl.free_instances(len(ports))
        pairs = zip(addresses, ports, strict=True)
        urls = [f"udpout:127.0.0.1:{px4_sitl.OFFBOARD_PORT + one}@{own}" for one, own in pairs]
    airfield = Airfield.model_validate(
        {
            "frame": frame_of(scenario),
            "side_m": scenario.area_m,
            "places_m": places_m,
            "addresses": addresses,
            "speed": speed,
            "wind_mps": options.wind_mps,
            "drains": drains or {},
            "gz": gazebo.find(bridged=not options.px4) if _in_gazebo(options) else None,
            "px4": px4,
        }
    )
    command = [sys.executable, "-P", "-m", "uavmec.flight.host", str(os.getpid())]
    return Vehicles(urls, "always", [*command, airfield.model_dump_json()])


def check_options(scenario: FlyingScenario, options: FlightOptions) -> None:
    count, connect = scenario.uavs.count, options.connect
    for url in connect:
        port_opener(url)
    if options.backend != "px4" and (options.px4 or options.simulator or connect):
        raise UserError("--px4, --simulator and --connect go with --backend px4")
    if options.backend == "px4" and bool(options.px4) == bool(connect):
        raise UserError(
            "--backend px4 needs either --px4 PATH, to start PX4's simulator, or --connect URL for "
            "each vehicle"
        )
    if options.arm and not connect:
        raise UserError("--arm is for vehicles that are already running; give --connect")
    if connect and (options.wind_mps or options.simulator):
        raise UserError("--wind and --simulator are for vehicles that uavmec starts; drop them")
    if options.wind_mps and options.backend == "kinematic":
        raise UserError("--wind needs physics; give --backend gazebo or px4")
    if connect and not count == len(connect) == len(set(connect)):
        raise UserError(
            f"uavs.count is {count}, but --connect names {len(set(connect))} different vehicles; "
            "give one for each, in their order"
        )
    if count > MAX_VEHICLES:
        raise UserError(
            f"uavs.count is over the limit of {MAX_VEHICLES} vehicles; lower it, or give `up` "
            "--backend model"
        )
    if connect:
        check_site(scenario)
    if options.px4:
        px4_sitl.find(options.px4)
    if _in_gazebo(options):
        gazebo.find(bridged=not options.px4)


def _in_gazebo(options: FlightOptions) -> bool:
    return "gazebo" in (options.backend, options.simulator)


def start_patience_s(scenario: Scenario, options: FlightOptions, speed: float) -> float:
    """For all to be on station. A first run compiles the physics, and pilots take longer still."""
    return (1800.0 if options.connect else 300.0) + scenario.uavs.height_m / min(speed, 1.0)


def check_site(scenario: FlyingScenario) -> None:
    """For vehicles that stand somewhere already."""
    if scenario.origin.latitude_deg is None:
        raise UserError(
            "vehicles that are already running need the square's place; set origin.latitude_deg, "
            "origin.longitude_deg and origin.altitude_m"
        )
    if isinstance(scenario, FleetScenario) and scenario.uavs.positions_m is None:
        raise UserError("vehicles that are already running need their homes; set uavs.positions_m")


def free_ports(count: int) -> list[int]:
    """Below those that the system hands out, which a node could be given meanwhile."""
    return list(itertools.islice(filter(is_free, random.sample(_PORTS, len(_PORTS))), count))
