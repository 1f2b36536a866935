"""Random numbers keyed by seed, episode, purpose, slot and entity.

Nothing here has state, so a draw is the same in whatever batch, order or process it is made.
"""

import math

import numpy as np

from uavmec.arrays import Ints
from uavmec.physics.compiled import compiled

# Purposes. Their values are part of what a seed means: add to them, never renumber.
PLACE = 1
HOTSPOT = 2
ARRIVAL = 3
UPLINK_GAIN = 4
BACKHAUL_GAIN = 5
UAV_TIE = 6
BS_TIE = 7
MOVE_ORDER = 8
UAV_START = 9
TASK = 10
SAMPLE = 11
SHADOW = 12
SIGHT = 13
BLOCKAGE = 14
INTERFERER = 15
LOGGED_ROW = 16

_POISSON_STEP = 256.0  # exp(-mean) must not underflow
# sin(2π·x) / x in powers of x², highest first. Up to a quarter turn it is exact to rounding.
_SINE_SERIES = tuple(
    (-1) ** k * math.tau ** (2 * k + 1) / math.factorial(2 * k + 1) for k in reversed(range(11))
)


@compiled
def _mix(key: int, value: int) -> int:
    """One SplitMix64 step."""
    z = np.uint64(key) + (np.uint64(value) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(z ^ (z >> np.uint64(31)))  # type: ignore[return-value]


@compiled
def episode_key(seed: int, episode: int) -> int:
    return _mix(_mix(0, seed), episode)


@compiled
def entity_key(episode: int, purpose: int, slot: int, entity: int) -> int:
    """The key of one entity's draws; `episode` is an `episode_key`."""
    return _mix(_mix(_mix(episode, purpose), slot), entity)


@compiled
def uniform(key: int, index: int) -> float:
    """In the open interval (0, 1)."""
    return (float(np.uint64(_mix(key, index)) >> np.uint64(12)) + 0.5) * 2.0**-52


@compiled
def normal(key: int, index: int) -> float:
    radius = math.sqrt(-2.0 * math.log(uniform(key, 2 * index)))
    return radius * cos_of_turns(uniform(key, 2 * index + 1))


@compiled
def cos_of_turns(turns: float) -> float:
    """On random angles the C library's cosine, which branches, is several times slower."""
    rest, series = 0.25 - abs(turns - np.rint(turns)), 0.0
    for coefficient in _SINE_SERIES:
        series = series * (rest * rest) + coefficient
    return float(series * rest)


@compiled
def poisson(keys: Ints, mean: float) -> Ints:
    """A count for each key. They rise together, which needs no branch that depends on a draw."""
    counts, remaining = np.zeros(len(keys), np.int64), np.empty(len(keys))
    for part in range(math.ceil(mean / _POISSON_STEP)):
        part_mean = min(mean - part * _POISSON_STEP, _POISSON_STEP)
        for i in range(len(keys)):
            remaining[i] = uniform(keys[i], part)
        probability, count, rising = math.exp(-part_mean), 0, 1
        while rising and probability > 0.0:
            rising = 0
            for i in range(len(keys)):
                remaining[i] -= probability
                counts[i] += remaining[i] > 0.0
                rising += remaining[i] > 0.0
            count += 1
            probability *= part_mean / count
    return counts
