"""Training one policy on several scenarios, each episode on one of them."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from uavmec.errors import UserError
from uavmec.scenario.schema import AccessScenario, FleetScenario, Scenario
from uavmec.scenario.settings import flatten

# Terminals; their part of the BS's admissions; its distance from its place, in sides of the field;
# and the factor on power's weight.
_FIELDS = ((10, 1.0, 0.0, 1), (20, 0.5, 0.0, 2), (20, 0.0, 1.0, 2))
_LOADS = (0.7, 0.85, 1.0, 1.15, 1.3)  # of the scenario's own
_ACTION_KEYS = ("kind", "flight.headings", "flight.distances")


def _leaves(scenario: Scenario) -> dict[str, Any]:
    return {key: one.value for key, one in flatten(scenario.model_dump(), "", None)}


class Variants:
    """The scenarios, and the numbers by which a network can tell them apart."""

    def __init__(self, scenarios: Sequence[Scenario]) -> None:
        self.scenarios = tuple(scenarios)
        rows = [_leaves(scenario) for scenario in scenarios]
        self._spans: dict[str, tuple[float, float]] = {}
        self._cases: list[tuple[str, Any]] = []
        for key in dict.fromkeys(key for row in rows for key in row):
            values: list[Any] = list(dict.fromkeys(row.get(key) for row in rows))
            if len(values) == 1:
                continue
            if key in _ACTION_KEYS:
                raise UserError(f"one policy cannot be trained across values of {key}")
            if all(isinstance(value, int | float) for value in values):
                self._spans[key] = min(values), max(values)
            else:
                self._cases += [(key, value) for value in values]

    def conditions(self, scenario: Scenario) -> list[float]:
        """Each key that varies: from -1 to 1 if it is a number, or else as a one-hot."""
        leaves = _leaves(scenario)
        spans = self._spans.items()
        numbers = [2.0 * (leaves[key] - low) / (high - low) - 1.0 for key, (low, high) in spans]
        return numbers + [float(leaves.get(key) == value) for key, value in self._cases]


def varied_sizes(scenario: Scenario) -> list[Scenario]:
    """Small fields as dense as the scenario's, under lighter and heavier loads.

    Those with few admissions at the BS stand for a part of a large field, which has one BS too.
    The cost sums power but averages queues, so power weighs more in them.
    """
    assert not isinstance(scenario, FleetScenario)
    terminals, uavs, bs = scenario.terminals, scenario.uavs, scenario.bs
    placed = terminals.positions or terminals.tracks or terminals.arrivals or uavs.positions_m
    if placed or not isinstance(scenario, AccessScenario):
        raise UserError(
            "matd3.vary_sizes makes fields of its own, so it needs access with no input files "
            "and no uavs.positions_m; add --learn matd3.vary_sizes=false"
        )
    variants: list[Scenario] = []
    for (count, part, away, times), load in itertools.product(_FIELDS, _LOADS):
        share, admissions = count / terminals.count, math.ceil(part * bs.admissions)
        weights = {"per_power_w": times * scenario.cost.per_power_w}
        east_m, north_m = bs.position_m
        place_m = math.sqrt(share) * east_m, math.sqrt(share) * (north_m - away * scenario.area_m)
        demand = {"count": count, "arrival_mb": load * terminals.arrival_mb}
        changes = {
            "area_m": math.sqrt(share) * scenario.area_m,
            "terminals": terminals.model_copy(update=demand),
            "uavs": uavs.model_copy(update={"count": max(round(share * uavs.count), 1)}),
            "bs": bs.model_copy(update={"position_m": place_m, "admissions": admissions}),
            "cost": scenario.cost.model_copy(update=weights),
        }
        variants.append(scenario.model_copy(update=changes))
    return variants
