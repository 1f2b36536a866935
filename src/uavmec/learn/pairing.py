"""Episodes that are played twice, with opposite nudges to an actor's weights."""

from typing import Any


def paired_gaps(costs: Any) -> Any:
    """What each nudge added to the cost. Every batch counts alike, whatever its cost's size.

    The second half of `costs`, an array or a tensor, is of the opposite nudges.
    """
    ahead, behind = costs[: len(costs) // 2], costs[len(costs) // 2 :]
    gaps = (ahead - behind) / (ahead + behind + 1e-12)
    return gaps / ((gaps**2).mean() ** 0.5 + 1e-12)
