"""The `access` world."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uavmec.arrays import Floats, Ints
from uavmec.physics import layout
from uavmec.physics.admission import BID, make_room
from uavmec.physics.queues import history_slots
from uavmec.scenario import derived
from uavmec.scenario.schema import EdgeScenario
from uavmec.worlds import edge_slot
from uavmec.worlds.base import World, checked_scores
from uavmec.worlds.demand import Demand, episode_keys
from uavmec.worlds.figures import TERMS, as_columns


class AccessWorld(World):
    scenario: EdgeScenario
    terminal_fields: Floats
    # The last slot's arrivals, as `Demand.tasks` gives them.
    arrivals: tuple[Ints, Floats]

    def __init__(self, scenario: EdgeScenario, demand: Demand | None = None) -> None:
        self.scenario = scenario
        self.access = derived.access(scenario)
        self.server_count = 1 + scenario.uavs.count
        self._demand = demand or Demand(scenario)
        count = scenario.terminals.count
        self._room = make_room(count), edge_slot.make_answers(count)

    def reset(self, seed: int, episodes: Sequence[int]) -> None:
        scenario, keys = self.scenario, episode_keys(seed, episodes)
        batch, count, uavs = len(keys), scenario.terminals.count, scenario.uavs.count
        radios_m = derived.radios_m(scenario)
        self.state = edge_slot.EdgeState(
            keys=keys,
            terminals=np.zeros((batch, count), edge_slot.TERMINAL),
            history_mb=np.zeros((batch, count, history_slots(self.access))),
            radios_m=np.tile(radios_m, (batch, 1, 1)),
            admitting=np.ones((batch, uavs), np.bool_),
            held_mb=np.zeros((batch, self.server_count, count)),
            served_mb=np.zeros((batch, self.server_count, count)),
            fields=np.zeros((batch, count, len(layout.TERMINAL_FIELDS))),
            bids=np.zeros((batch, 2, count), BID),
            heard=np.zeros((batch, 1 + uavs, count), np.bool_),
            terms=np.zeros((batch, count), TERMS),
            uav_energy_j=np.zeros((batch, uavs)),
        )
        self.terminal_fields = self.state.fields
        self._term_columns = as_columns(self.state.terms)
        self._demand.reset(keys)
        self._demand.begin(self.state)
        self.slot = 0
        self._observe()

    def step(self, scores: Floats | None, uav_actions: Ints | None = None) -> None:
        scores = checked_scores(scores, (*self.state.terminals.shape, 2))
        self._term_columns.fill(0.0)
        granted_w = self._demand.granted_w
        edge_slot.bid_and_serve(
            self.access, self.state, self.positions_m, scores, self.slot, granted_w, *self._room
        )
        self._after_serving()
        self.arrivals = self._demand.tasks(self.slot)
        edge_slot.close(self.access, self.state, *self.arrivals, self.slot)
        self._after_closing()
        self.slot += 1
        self._observe()

    def arrays(self) -> list[NDArray[Any]]:
        return [*self.state, *self._demand.arrays()]

    def slot_terms(self) -> Floats:
        terms: Floats = np.einsum("etc->ec", self._term_columns)
        return terms

    def queued_mb(self) -> float:
        return float(self.state.terminals["backlog_mb"].sum() + self.state.held_mb.sum())

    def forwarded(self) -> tuple[Ints, Floats]:
        """The server that each UAV forwarded to in the last slot, and the Mb of each terminal."""
        batch, count = self.state.terminals.shape
        return np.zeros((batch, 0), np.int64), np.zeros((batch, 0, count))

    def _observe(self) -> None:
        self.positions_m = self._demand.positions_m(self.slot)
        gains = self._demand.gains(self.slot, self.state.radios_m)
        edge_slot.observe(self.access, self.state, gains, self.slot)

    def _after_serving(self) -> None:
        """Hovering UAVs forward nothing."""

    def _after_closing(self) -> None:
        """Hovering UAVs stay where they are."""
