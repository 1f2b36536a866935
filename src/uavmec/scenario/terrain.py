"""From a channel's options to the terrain that the physics takes."""

import logging
import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from uavmec.arrays import Ints
from uavmec.physics.constants import Terrain
from uavmec.scenario import derived, path_loss
from uavmec.scenario.arrivals import terminal_numbers
from uavmec.scenario.channel import SIGHT_CURVES, Propagation
from uavmec.scenario.roster import Roster
from uavmec.scenario.schema import EdgeScenario, FlyingScenario
from uavmec.scenario.table import MICROSECONDS, TIME, Table, column_key

log = logging.getLogger("uavmec")
Numbering = Callable[[Table, int], Ints]


def uplink_terrain(scenario: EdgeScenario, names: Sequence[str] | None) -> Terrain | None:
    """`names` are the terminals' names in the position or track file, if it has any."""

    def senders(table: Table, column: int) -> Ints:
        return terminal_numbers(table, column, scenario.terminals.count, names)

    return _terrain(scenario.channel, scenario.slot_s, senders, Roster(scenario).radios)


def backhaul_terrain(scenario: FlyingScenario) -> Terrain | None:
    roster = Roster(scenario)
    senders, stations = partial(_numbers, nodes=roster.uavs), roster.stations
    return _terrain(derived.backhaul_channel(scenario), scenario.slot_s, senders, stations)


def _terrain(
    channel: Propagation, slot_s: float, senders: Numbering, peers: Sequence[str]
) -> Terrain | None:
    """None if every option is off, so that their code is not even compiled."""
    sight, path = channel.line_of_sight, channel.path_loss_log
    smooth = channel.shadowing_distance_m or channel.shadowing_time_s
    blocked = channel.buildings_m or channel.blocked_fraction
    if not (smooth or sight or blocked or channel.interferers or path):
        return None
    curve = SIGHT_CURVES[sight] if isinstance(sight, str) else sight or (0.0, 0.0, 0.0, 0.0)
    return Terrain(
        1.0 / (channel.shadowing_distance_m or math.inf),
        slot_s / (channel.shadowing_time_s or math.inf),
        *curve,
        blocked_fraction=channel.blocked_fraction,
        spell_slots=channel.blocked_s / slot_s,
        blockage_db=channel.blockage_db,
        buildings_m=np.array(channel.buildings_m, np.float64).reshape(-1, 5),
        interferers=np.array(channel.interferers, np.float64).reshape(-1, 5),
        **(_logged(path, slot_s, senders, peers) if path else _by_range([], [])),
    )


def _logged(path: Path, slot_s: float, senders: Numbering, peers: Sequence[str]) -> dict[str, Any]:
    table = path_loss.open_log(path)
    loss_db = path_loss.losses_db(table)
    if table.find(TIME) is None or (receiver := table.find(path_loss.RECEIVER)) is None:
        ranges_m = path_loss.distances_m(table)
        log.info(
            f"{path.name} lacks a time or a radio column, so it is replayed by distance; it "
            f"covers {ranges_m.min():.0f} to {ranges_m.max():.0f} m"
        )
        order = np.lexsort((loss_db, ranges_m))
        return _by_range(ranges_m[order], loss_db[order])
    links = senders(table, table.require(path_loss.SENDER)) * len(peers)
    links += _numbers(table, receiver, peers)
    times_us, clock_times = table.times_us(table.require(TIME))
    at_slots = (times_us - times_us.min() * clock_times) / round(slot_s * MICROSECONDS)
    order, slots = np.lexsort((loss_db, at_slots, links)), math.ceil(at_slots.max()) + 1
    log.info(f"{path.name} has {len(set(links))} links over {slots} slots; then it repeats")
    in_time = {"logged_links": links[order], "logged_slots": slots}
    return _by_range(at_slots[order], loss_db[order]) | in_time


def _by_range(ranges_m: Any, loss_db: Any) -> dict[str, Any]:
    return {
        "logged_links": np.zeros(0, np.int64),
        "logged_at": np.array(ranges_m, np.float64),
        "logged_db": np.array(loss_db, np.float64),
        "logged_slots": 0,
    }


def _numbers(table: Table, column: int, nodes: Sequence[str]) -> Ints:
    numbers = {name: number for number, name in enumerate(nodes)}
    found = np.array([numbers.get(column_key(name), -1) for name in table.texts(column)])
    if found.min() < 0:
        raise table.refuse(int(found.argmin()), column, f"name one of {nodes[0]} to {nodes[-1]}")
    return found
