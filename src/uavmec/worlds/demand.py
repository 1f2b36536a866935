"""Where the terminals are, their gains, and their work. The channel emulator uses this too."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uavmec.arrays import Floats, Ints
from uavmec.physics import draws, mobility
from uavmec.physics.channel import interfere, measure_gains
from uavmec.physics.compiled import compiled, compiled_in_place
from uavmec.physics.constants import Link, Terrain
from uavmec.scenario import derived
from uavmec.scenario.arrivals import read_trace
from uavmec.scenario.placement import place
from uavmec.scenario.schema import EdgeScenario
from uavmec.scenario.terrain import uplink_terrain
from uavmec.scenario.tracks import Tracks
from uavmec.worlds.edge_slot import EdgeState


def episode_keys(seed: int, episodes: Sequence[int]) -> Ints:
    return np.array([draws.episode_key(seed, episode) for episode in episodes], dtype=np.int64)


class Demand:
    """Call `reset`, then ask for slots in rising order. Arrays lead with episode and terminal."""

    # Where terminals interfere: the power granted since `gains`, by terminal and radio.
    granted_w: Floats | None = None

    def __init__(self, scenario: EdgeScenario) -> None:
        self._scenario = scenario
        self._link = derived.link(scenario.channel)
        self._placement = place(scenario)
        files = self._placement.tracks or self._placement.positions
        names, arrivals = files.names if files else None, scenario.terminals.arrivals
        self._trace = read_trace(arrivals, scenario, names) if arrivals else None
        self._terrain = uplink_terrain(scenario, names)

    def reset(self, keys: Ints) -> None:
        terminals, placement = self._scenario.terminals, self._placement
        self._keys = keys
        self._positions_m = np.zeros((len(keys), terminals.count, 3))
        self._legs = np.zeros((len(keys), terminals.hotspots.count, 2))
        self._offsets_m = np.zeros((len(keys), terminals.count, 2))
        if self._scenario.channel.interference:
            self.granted_w = np.zeros((len(keys), terminals.count, 1 + self._scenario.uavs.count))
        if placement.positions:
            rows = self._drawn(placement.positions)
            self._positions_m[..., :2] = placement.positions.points_m[rows]
        elif terminals.hotspots.count:
            _scatter(terminals.hotspots.spread_m, keys, self._offsets_m)
            self._follow_hotspots(0)
        else:
            _spread(self._scenario.area_m, keys, self._positions_m)
        if placement.tracks:
            self._tracks = self._drawn(placement.tracks)
            self._offsets_m[:] = 0.0
            if placement.own_origins:
                low_m, high_m = (bound[self._tracks] for bound in placement.tracks.bounds_m())
                room_m = self._scenario.area_m - high_m
                self._offsets_m[:] = np.clip(self._positions_m[..., :2], -low_m, room_m)

    def begin(self, state: EdgeState) -> None:
        """Episodes begin as the scenario says, with empty queues."""

    def arrays(self) -> list[NDArray[Any]]:
        return [self._positions_m, self._legs]

    def positions_m(self, slot: int) -> Floats:
        """East, north and up. The array is reused."""
        if tracks := self._placement.tracks:
            time_s = slot * self._scenario.slot_s
            paths = tracks.starts, tracks.time_s, tracks.points_m
            _follow_tracks(*paths, self._tracks, self._offsets_m, time_s, self._positions_m)
        elif self._scenario.terminals.hotspots.count and not self._placement.positions:
            self._follow_hotspots(slot)
        return self._positions_m

    def gains(self, slot: int, radios_m: Floats) -> Floats:
        """To each radio, from where `positions_m` last put the terminals."""
        gains = np.empty((*self._positions_m.shape[:2], radios_m.shape[1]))
        _measure(self._link, self._terrain, self._keys, slot, self._positions_m, radios_m, gains)
        if self.granted_w is not None:
            scenario = self._scenario
            bands_mhz = [
                scenario.bs.bandwidth_mhz,
                *[scenario.uavs.bandwidth_mhz] * scenario.uavs.count,
            ]
            _interfere(
                self._link, self.granted_w * scenario.channel.interference / bands_mhz, gains
            )
            self.granted_w.fill(0.0)
        return gains

    def tasks(self, slot: int) -> tuple[Ints, Floats]:
        """How many tasks arrive at each terminal, and all their sizes in Mb, in that order."""
        terminals = self._scenario.terminals
        if self._trace is None:
            return _draw_tasks(
                terminals.arrival_mb, terminals.task_mb, self._keys, terminals.count, slot
            )
        rows = self._trace.rows_in(slot)
        counts = np.bincount(self._trace.terminals[rows], minlength=terminals.count)
        episodes = len(self._keys)
        return np.tile(counts, (episodes, 1)), np.tile(self._trace.task_mb[rows], episodes)

    def _drawn(self, tracks: Tracks) -> Ints:
        return _sample(len(tracks), self._scenario.terminals.count, self._keys)

    def _follow_hotspots(self, slot: int) -> None:
        hotspots = self._scenario.terminals.hotspots
        travelled_m = slot * self._scenario.slot_s * hotspots.speed_mps
        square = self._scenario.area_m, hotspots.roaming_fraction
        _drift(*square, travelled_m, self._keys, self._legs, self._offsets_m, self._positions_m)


@compiled_in_place
def _measure(
    link: Link,
    terrain: Terrain | None,
    keys: Ints,
    slot: int,
    positions_m: Floats,
    radios_m: Floats,
    gains: Floats,
) -> None:
    for episode in range(len(keys)):
        peers_m = radios_m[episode]
        for i in range(positions_m.shape[1]):
            draw = int(keys[episode]), draws.UPLINK_GAIN, slot, i
            measure_gains(link, terrain, draw, positions_m[episode, i], peers_m, gains[episode, i])


@compiled
def _interfere(link: Link, sent_w_per_mhz: Floats, gains: Floats) -> None:
    for episode in range(len(gains)):
        interfere(link, sent_w_per_mhz[episode], gains[episode])


@compiled
def _sample(rows: int, count: int, keys: Ints) -> Ints:
    """`count` distinct rows for each episode, in the file's order (selection sampling)."""
    chosen = np.empty((len(keys), count), np.int64)
    for episode in range(len(keys)):
        key, taken = draws.entity_key(int(keys[episode]), draws.SAMPLE, 0, 0), 0
        for row in range(rows):
            if draws.uniform(key, row) * (rows - row) < count - taken:
                chosen[episode, taken] = row
                taken += 1
    return chosen


@compiled
def _spread(side_m: float, keys: Ints, out: Floats) -> None:
    for episode, terminal in np.ndindex(out.shape[0], out.shape[1]):
        place_m = mobility.uniform_place_m(side_m, int(keys[episode]), terminal)
        out[episode, terminal, 0], out[episode, terminal, 1] = place_m


@compiled
def _scatter(spread_m: float, keys: Ints, out: Floats) -> None:
    for episode, terminal in np.ndindex(out.shape[0], out.shape[1]):
        offset_m = mobility.scatter_m(spread_m, int(keys[episode]), terminal)
        out[episode, terminal, 0], out[episode, terminal, 1] = offset_m


@compiled
def _drift(
    side_m: float,
    roaming: float,
    travelled_m: float,
    keys: Ints,
    legs: Floats,
    offsets_m: Floats,
    out: Floats,
) -> None:
    hotspots = legs.shape[1]
    for episode, hotspot in np.ndindex(legs.shape[0], legs.shape[1]):
        leg = legs[episode, hotspot]
        centre_m = mobility.hotspot_m(
            side_m, roaming, travelled_m, int(keys[episode]), hotspot, leg
        )
        for terminal in range(hotspot, out.shape[1], hotspots):
            for axis in range(2):
                place_m = centre_m[axis] + offsets_m[episode, terminal, axis]
                out[episode, terminal, axis] = min(max(place_m, 0.0), side_m)


@compiled
def _follow_tracks(
    starts: Ints,
    times_s: Floats,
    points_m: Floats,
    tracks: Ints,
    offsets_m: Floats,
    time_s: float,
    out: Floats,
) -> None:
    """Straight lines between a track's points; before and after them the terminal stands."""
    for episode, terminal in np.ndindex(tracks.shape[0], tracks.shape[1]):
        first, end = starts[tracks[episode, terminal]], starts[tracks[episode, terminal] + 1]
        passed = first + np.searchsorted(times_s[first:end], time_s, side="right")
        before, after = max(passed - 1, first), min(passed, end - 1)
        span_s = times_s[after] - times_s[before]
        part = (time_s - times_s[before]) / span_s if span_s > 0.0 else 0.0
        for axis in range(2):
            place_m = (1.0 - part) * points_m[before, axis] + part * points_m[after, axis]
            out[episode, terminal, axis] = place_m + offsets_m[episode, terminal, axis]


@compiled
def _draw_tasks(
    arrival_mb: float, task_mb: float, keys: Ints, terminals: int, slot: int
) -> tuple[Ints, Floats]:
    """H1."""
    own_keys, tasks = np.empty(len(keys) * terminals, np.int64), 0
    for episode, terminal in np.ndindex(len(keys), terminals):
        key = draws.entity_key(int(keys[episode]), draws.ARRIVAL, slot, terminal)
        own_keys[episode * terminals + terminal] = key
    counts = draws.poisson(own_keys, arrival_mb / task_mb)
    for count in counts:
        tasks += count
    return counts.reshape(len(keys), terminals), np.full(tasks, task_mb)
