"""The verdict on a candidate, from pairs of blocks.

Each question is a bet on the sign of the next pair's gap, with a stake chosen beforehand. The order
within a pair is drawn by lot, so between equal policies the bet is fair however slots are
correlated. The chance that a fair bet ever multiplies its money by 1/p is at most p (Ville), so
the verdict may be looked for after every pair.
"""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal, NamedTuple

import numpy as np

from uavmec.arrays import Floats
from uavmec.rollout.evidence import Pair
from uavmec.rollout.settings import TrialSettings

Outcome = Literal["promoted", "rolled back", "inconclusive"]
_BOLDNESS = np.array([0.4, 1.0, 2.0])  # three bettors share the money
_STAKE = 0.9
_FIRST_SPREAD = 0.05  # a guess that counts as one pair
_FALSE_FUTILITY = 0.02


class Verdict(NamedTuple):
    outcome: Outcome
    reason: str


def wealth(gaps: Floats, edge: float, first: int = 0) -> float:
    """Of a bet on gaps below `edge`, from the pair `first` on. A NaN loses the whole stake."""
    known = np.isfinite(gaps)
    squares = np.cumsum([_FIRST_SPREAD**2, *np.where(known, gaps, 0.0) ** 2])
    spreads = np.sqrt(squares / np.cumsum([1, *known]))[:-1]
    wins = np.nan_to_num(np.tanh(np.outer((edge - gaps) / spreads, _BOLDNESS)), nan=-1.0)
    logarithms = np.log1p(_STAKE * wins[first:]).sum(axis=0)
    return float(np.exp(logarithms.clip(max=100.0)).mean())


def mean_gaps(pairs: Sequence[Pair]) -> Floats | None:
    """Over the whole swarm's pairs."""
    rows = [pair.gaps for pair in pairs if pair.gaps and not pair.canary]
    return np.mean(rows, axis=0) if rows else None


def harm_slots(pairs: Sequence[Pair]) -> float:
    """The candidate's excess cost so far, in slots of the stable version's cost."""
    costs = [pair.stable_cost for pair in pairs if pair.gaps]
    return sum(pair.excess_cost for pair in pairs) / max(fmean(costs), 1e-9) if costs else 0.0


def canary_passed(pairs: Sequence[Pair], settings: TrialSettings) -> bool:
    return sum(pair.canary and bool(pair.gaps) for pair in pairs) >= settings.canary_pairs


def verdict(pairs: Sequence[Pair], settings: TrialSettings, names: Sequence[str]) -> Verdict | None:
    if (harm := harm_slots(pairs)) > settings.harm_budget_slots:
        return Verdict("rolled back", f"it used up the harm budget: {harm:.0f} slots' cost")
    count, pairs = len(pairs), [pair for pair in pairs if not pair.set_aside]
    found = (
        _of_swarm(pairs, settings, names)
        if pairs and not pairs[-1].canary
        else _of_canary(pairs, settings, names)
    )
    if found is None and count >= settings.max_pairs:
        spoilt = sum(pair.gaps is None for pair in pairs)
        lacking = f", of which {spoilt} lacked reports" if spoilt else ""
        return Verdict("inconclusive", f"no proof in {count} pairs{lacking}")
    return found


def _of_canary(
    pairs: Sequence[Pair], settings: TrialSettings, names: Sequence[str]
) -> Verdict | None:
    """A cohort competes with the rest, so it can show gross harm and nothing else."""
    if canary_passed(pairs, settings):
        least = np.min([pair.gaps for pair in pairs if pair.gaps], axis=0)
        for name, gap in zip(names[:2], least, strict=False):
            if gap > settings.canary_tolerance:
                return Verdict("rolled back", f"the canary raised the swarm's {name} by {gap:.0%}")
    return None


def _of_swarm(
    pairs: Sequence[Pair], settings: TrialSettings, names: Sequence[str]
) -> Verdict | None:
    if (means := mean_gaps(pairs)) is None:
        return None
    gaps = np.array([pair.gaps or [np.nan] * len(names) for pair in pairs])
    whole = gaps[np.isfinite(gaps[:, 0])]  # missing data is no proof of harm either
    first, first_whole = (
        sum(pair.canary and (keep or bool(pair.gaps)) for pair in pairs) for keep in (True, False)
    )
    limits = [0.0, *[settings.guardrail] * (len(names) - 1)]
    for column, (name, limit) in enumerate(zip(names, limits, strict=True)):
        if wealth(-whole[:, column], -limit, first_whole) * settings.false_rollback >= len(names):
            return Verdict("rolled back", f"its {name} is {means[column]:.1%} higher")
    # The bets count a rare disaster as one loss, so the plain sum must agree with them.
    cheaper = sum(pair.excess_cost for pair in pairs[first:]) < 0.0 and all(means < limits)
    if cheaper and wealth(gaps[:, 0], -settings.least_gain, first) * settings.false_promotion >= 1:
        return Verdict("promoted", f"its cost is {-means[0]:.1%} lower")
    if wealth(-whole[:, 0], settings.futile_gain, first_whole) * _FALSE_FUTILITY >= 1.0 and (
        means[0] < settings.least_gain
    ):
        return Verdict("inconclusive", f"it gains less than {settings.futile_gain:.0%}, if at all")
    return None
