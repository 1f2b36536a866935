"""Measures of learning curves. Curves are by seed and validation; each measure is by seed."""

import numpy as np

from uavmec.arrays import Floats


def last_part(curves: Floats, parts: int = 4) -> Floats:
    return curves[:, -max(curves.shape[1] // parts, 1) :]


def plateau(curves: Floats) -> Floats:
    """The mean of the last quarter."""
    level: Floats = last_part(curves).mean(axis=1)
    return level


def episodes_to_reach(episodes: Floats, costs: Floats, limits: Floats) -> Floats:
    """At the first validation after training began with a cost at or below a seed's limit.

    A run that never gets there counts with its whole length.
    """
    reached = costs[:, 1:] <= limits[:, None]
    found: Floats = np.where(
        reached.any(axis=1), episodes[1:][reached.argmax(axis=1)], episodes[-1]
    )
    return found


def episodes_to_settle(episodes: Floats, costs: Floats, within: float) -> Floats:
    """Until a cost is within a fraction of its own plateau."""
    level = plateau(costs)
    return episodes_to_reach(episodes, costs, level + within * np.abs(level))


def window_means(curves: Floats, windows: int = 4) -> Floats:
    """By seed and window, leaving out the untrained start."""
    parts = np.array_split(curves[:, 1:], windows, axis=1)
    return np.stack([part.mean(axis=1) for part in parts], axis=1)
