"""A live swarm's slots, played again with other scores.

Gains and arrivals do not depend on what terminals score, and the rest of a slot is known physics.
So the recorded slots give the outcome of actions that nobody took, and no live action needs noise.
"""

from typing import NamedTuple

import numpy as np

from uavmec.arrays import Floats, Ints
from uavmec.physics import layout
from uavmec.scenario.schema import EdgeScenario, SwarmScenario
from uavmec.worlds.access import AccessWorld
from uavmec.worlds.demand import Demand
from uavmec.worlds.edge_slot import EdgeState
from uavmec.worlds.swarm import SwarmWorld


class Transitions(NamedTuple):
    """Whole slots in their order. Each array leads with the slot, and then the node."""

    fields: Floats
    gains: Floats  # by radio
    arrived_mb: Floats
    terminals_m: Floats
    radios_m: Floats

    def between(self, first: int, end: int) -> "Transitions":
        return Transitions(*(column[first:end] for column in self))


class RecordedDemand(Demand):
    """An episode is a stretch of the recording, with the arrivals of another stretch."""

    def __init__(self, scenario: EdgeScenario, recorded: Transitions, slots: int) -> None:
        self._scenario, self._recorded = scenario, recorded
        self._starts = len(recorded.gains) - slots

    def reset(self, keys: Ints) -> None:
        self._first, self._first_arrivals = keys % self._starts, (keys >> 24) % self._starts

    def begin(self, state: EdgeState) -> None:
        fields, terminals = self._recorded.fields[self._first], state.terminals
        terminals["backlog_mb"] = state.history_mb[..., -1] = fields[..., layout.BACKLOG]
        terminals["virtual_local_mb"] = fields[..., layout.VIRTUAL_LOCAL]
        terminals["virtual_uav_mb"] = fields[..., layout.VIRTUAL_UAV]
        state.radios_m[:] = self._recorded.radios_m[self._first]

    def positions_m(self, slot: int) -> Floats:
        self._positions_m = self._recorded.terminals_m[self._first + slot]
        return self._positions_m

    def gains(self, slot: int, radios_m: Floats) -> Floats:
        """A UAV that flies otherwise than it did gets the path loss of its new range."""
        gains: Floats = self._recorded.gains[self._first + slot]
        if isinstance(self._scenario, SwarmScenario):
            then_m2 = self._ranges_m2(self._recorded.radios_m[self._first + slot])
            gains *= (then_m2 / self._ranges_m2(radios_m)) ** (
                self._scenario.channel.exponent / 2.0
            )
        return gains

    def tasks(self, slot: int) -> tuple[Ints, Floats]:
        arrived_mb = self._recorded.arrived_mb[self._first_arrivals + slot]
        return np.ones(arrived_mb.shape, np.int64), arrived_mb.ravel()

    def _ranges_m2(self, radios_m: Floats) -> Floats:
        offsets_m = self._positions_m[:, :, np.newaxis] - radios_m[:, np.newaxis]
        ranges_m2: Floats = np.einsum("etrc,etrc->etr", offsets_m, offsets_m)
        return ranges_m2.clip(min=1.0)


def edge_world(scenario: EdgeScenario, demand: Demand | None) -> AccessWorld:
    if isinstance(scenario, SwarmScenario):
        return SwarmWorld(scenario, demand)
    return AccessWorld(scenario, demand)
