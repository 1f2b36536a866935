"""Intervals over seeds. A seed is the unit: its episodes share one training run."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    """The ends are NaN with a single seed, and all is NaN if a seed has no value."""

    mean: float
    low: float
    high: float

    def as_json(self) -> dict[str, float | None]:
        return {key: one if math.isfinite(one) else None for key, one in self._asdict().items()}


def estimate(values: ArrayLike) -> Estimate:
    """The mean, with Student's interval."""
    sample = np.asarray(values, np.float64)
    if not np.isfinite(sample).all():
        return Estimate(math.nan, math.nan, math.nan)
    count, mean, half = len(sample), float(sample.mean()), math.nan
    if count > 1:
        from scipy.special import stdtrit  # the report of a run needs no extra

        error = sample.std(ddof=1) / math.sqrt(count)
        half = float(stdtrit(count - 1, 0.5 + CONFIDENCE / 2.0) * error)
    return Estimate(mean, mean - half, mean + half)


def paired_ratio(values: ArrayLike, others: ArrayLike) -> Estimate:
    """The geometric mean of the seeds' own ratios, in which each seed's luck cancels."""
    with np.errstate(all="ignore"):
        logarithms = estimate(np.log(np.divide(values, others)))
        return Estimate(*np.exp(logarithms).tolist())
