"""From the nodes' reports to pairs of blocks that can be compared."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from uavmec.arrays import Floats
from uavmec.rollout.directive import Trial
from uavmec.rollout.follower import Standing
from uavmec.rollout.shelf import Record
from uavmec.scenario.schema import FleetScenario, Scenario
from uavmec.worlds.figures import Terms, edge_cost

_MANY_AWAY = 0.25  # of the UAVs
_RECOVERY_SLOTS = 100  # for the queues that built up while they were away
_LAGS = 8  # slots for which arrivals still show in the cost
_FITTED_SLOTS = 400
_BACKLOG_PRICE = 2.0  # times the mean energy of a Mb, since CPU energy grows faster than the work
_VIOLATIONS_FLOOR = 0.2  # for each agent: a rise from almost none is not a large one


class Report(NamedTuple):
    """What an authenticated node said of a slot."""

    node: str
    slot: int
    terms: Terms
    decided_by: str  # the version, if its actor ran
    away: bool  # a UAV, for its battery
    standing: Standing


Reports = Mapping[str, Report]


class Pair(Record):
    """Gaps are the candidate's figure less the stable one's, over their mean."""

    canary: bool
    set_aside: bool = False  # UAVs were away, which outweighs any policy
    gaps: tuple[float, ...] | None = None  # None then, and if a report was missing or wrong
    excess_cost: float = 0.0  # over a whole block
    stable_cost: float = 0.0  # of a slot


def figure_names(scenario: Scenario) -> tuple[str, ...]:
    if isinstance(scenario, FleetScenario):
        return "cost", "delay", "energy", "missed deadlines"
    return "cost", "queue", "power", "violations"


class Evidence:
    """The recent slots as rows: four figures, then the Mb arrived, queued and completed."""

    def __init__(self, scenario: Scenario, nodes: int) -> None:
        self._scenario, self._nodes = scenario, nodes
        self._rows: deque[list[float]] = deque(maxlen=_FITTED_SLOTS)
        self._pair: list[list[float]] = []
        self._before = np.zeros((0, 7))
        self._obeyed = True
        self._short_handed_slot = -math.inf  # the last

    def add(self, slot: int, reports: Reports, trial: Trial | None, obeyed: bool) -> bool:
        """`obeyed` says that every node ran what it should. True if that ended a pair."""
        row, ended = self._row(reports), False
        if sum(one.away for one in reports.values()) >= _MANY_AWAY * self._scenario.uavs.count:
            self._short_handed_slot = slot
        if trial and slot >= trial.from_slot:
            place = (slot - trial.from_slot) % (2 * trial.block_slots)
            if place == 0:
                self._before = np.array(self._rows).reshape(-1, len(row))
                self._pair, self._obeyed = [], True
            self._pair.append(row)
            self._obeyed &= obeyed
            ended = place == 2 * trial.block_slots - 1
        self._rows.append(row)
        return ended

    def sets_aside(self, slot: int, trial: Trial) -> bool:
        """Whether the pair that has this slot in it is lost to a spell with UAVs away."""
        first_slot = slot - (slot - trial.from_slot) % (2 * trial.block_slots)
        return first_slot <= self._short_handed_slot + _RECOVERY_SLOTS

    def pair(self, slot: int, trial: Trial, burn_in_slots: int) -> Pair:
        """Every correction is fitted to the slots before the pair, and so favours neither block."""
        rows, size, canary = np.array(self._pair), trial.block_slots, trial.stage == "canary"
        if self.sets_aside(slot, trial):
            return Pair(canary=canary, set_aside=True)
        if not (self._obeyed and len(rows) == 2 * size and np.isfinite(rows).all()):
            return Pair(canary=canary)
        known = len(self._before)
        whole = np.concatenate([self._before, rows])
        figures = self._without_luck(whole, known)[known:]
        blocks = figures.reshape(2, size, -1)[:, burn_in_slots:].mean(axis=1)
        stable, candidate = blocks if trial.candidate_block(slot) else blocks[::-1]
        levels = rows[:, :4].reshape(2, size, -1)[:, burn_in_slots:].mean(axis=(0, 1))
        floors = [1e-9, 1e-9, 1e-9, _VIOLATIONS_FLOOR]
        return Pair(
            canary=canary,
            gaps=tuple((candidate - stable) / np.maximum(levels, floors)),
            excess_cost=size * (candidate[0] - stable[0]),
            stable_cost=levels[0] - (candidate[0] - stable[0]) / 2.0,
        )

    def _without_luck(self, rows: Floats, known: int) -> Floats:
        """Less what the recent arrivals explain, which no policy has a say in."""
        figures, (arrived_mb, queued_mb, completed_mb) = rows[:, :4].copy(), rows[:, 4:].T
        scenario, done_mb = self._scenario, np.nansum(completed_mb[:known])
        if not isinstance(scenario, FleetScenario) and done_mb > 0.0:
            # Work that a block leaves to the next would otherwise count as power saved.
            j_per_mb = _BACKLOG_PRICE * np.nansum(figures[:known, 2]) / done_mb
            left_mb = np.nan_to_num(np.diff(queued_mb, prepend=math.nan))
            figures[:, 0] += edge_cost(scenario, 0.0, j_per_mb * left_mb)
        fitted = np.flatnonzero(np.isfinite(rows[:known]).all(axis=1))[_LAGS:]
        if len(fitted) < 3 * _LAGS:
            return figures
        surplus_mb = np.pad(np.nan_to_num(arrived_mb - arrived_mb[fitted].mean()), (_LAGS - 1, 0))
        lagged = np.lib.stride_tricks.sliding_window_view(surplus_mb, _LAGS)
        causes, effects = (one[fitted] - one[fitted].mean(axis=0) for one in (lagged, figures))
        corrected: Floats = figures - lagged @ np.linalg.lstsq(causes, effects, rcond=None)[0]
        return corrected

    def _row(self, reports: Reports) -> list[float]:
        if len(reports) < self._nodes:
            return [math.nan] * 7
        total, scenario = Terms(), self._scenario
        for report in reports.values():
            total.add(report.terms)
        figures: Sequence[float]
        if isinstance(scenario, FleetScenario):
            sums = total.task_cost, total.delay_s, total.energy_j, total.missed_deadlines
            figures = [one / scenario.uavs.count for one in sums]
        else:
            cost = edge_cost(scenario, total.backlog_mb, total.energy_j)
            violations = total.violations / scenario.terminals.count
            figures = cost, total.backlog_mb, total.energy_j, violations
        return [*figures, total.arrived_mb, total.backlog_mb, total.completed_mb]
