"""A study's results by method, point and seed."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from uavmec.arrays import Floats
from uavmec.study.statistics import Estimate, estimate, paired_ratio

STILL_FALLING = 0.02  # of the validation cost, from the last fifth but one to the last
_HARDLY_FELL = 0.1  # from the untrained policy's


class Results:
    """Arrays lead with the seed, in the same order for every method."""

    def __init__(self, results: Iterable[dict[str, Any]]) -> None:
        self._trials = {
            (result["trial"]["method"], label, result["trial"]["seed"]): result
            for result in results
            for label in result["points"]
        }
        self.methods, self.points, self.seeds = (
            list(dict.fromkeys(key[place] for key in self._trials)) for place in range(3)
        )

    def trials(self, method: str, point: str = "") -> list[dict[str, Any]]:
        return [self._trials[method, point, seed] for seed in self.seeds]

    def values(self, method: str, figure: str, point: str = "") -> Floats:
        """NaN where a run has none, as with the delay when no task finished."""
        found = [one["points"][point].get(figure) for one in self.trials(method, point)]
        return np.array(found, np.float64)

    def mean(self, method: str, figure: str, point: str = "") -> Estimate:
        return estimate(self.values(method, figure, point))

    def ratio(self, method: str, other: str, figure: str = "cost", point: str = "") -> Estimate:
        return paired_ratio(self.values(method, figure, point), self.values(other, figure, point))

    def learners(self) -> list[str]:
        return [one for one in self.methods if "curve" in self.trials(one, self.points[0])[0]]

    def curves(self, method: str, figure: str, point: str = "") -> tuple[Floats, Floats]:
        """The training episodes at each validation, and the figure there by seed.

        Runs with a time budget validate at different places, and are read at the shortest one's.
        """
        curves = [
            np.array([(row["episodes"], row[figure]) for row in one["curve"] if figure in row])
            for one in self.trials(method, point)
        ]
        if not all(map(len, curves)):
            return np.zeros(1), np.full((len(curves), 1), np.nan)
        episodes = min(curves, key=lambda curve: curve[-1, 0])[:, 0]
        return episodes, np.array([np.interp(episodes, *curve.T) for curve in curves])

    def undertrained(self, method: str, point: str = "") -> bool:
        """Its validation cost was still falling at the end, or it had yet to fall at all."""
        if "curve" not in self.trials(method, point)[0]:
            return False
        costs = self.curves(method, "cost", point)[1]
        trained = costs[:, 1:]
        if trained.shape[1] < 5:
            return True
        *_, before, last = (part.mean() for part in np.array_split(trained, 5, axis=1))
        # A learner may start at its rule's cost, and then has less far to fall.
        rule = np.mean([one["training"]["baseline_cost"] for one in self.trials(method, point)])
        fallen = last < max((1.0 - _HARDLY_FELL) * costs[:, 0].mean(), rule)
        return bool(before > (1.0 + STILL_FALLING) * last or not fallen)

    def undertrained_at(self, points: Sequence[str]) -> list[str]:
        return [one for one in self.methods if any(self.undertrained(one, at) for at in points)]
