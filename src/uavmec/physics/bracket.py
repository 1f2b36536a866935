"""Root finding for a rising function, by false position with the Anderson-Björck rule.

The caller owns the loop, because compiled code cannot cache functions that take functions.
"""

from typing import NamedTuple

from uavmec.physics.compiled import compiled

MAX_STEPS = 200


class Bracket(NamedTuple):
    low: float
    low_value: float  # not above zero
    high: float
    high_value: float  # above zero
    last_moved: int  # -1 low, 1 high, 0 neither


@compiled
def probe(bracket: Bracket) -> float:
    low, low_value, high, high_value, _ = bracket
    point = low - low_value * (high - low) / (high_value - low_value)
    return point if low < point < high else 0.5 * (low + high)


@compiled
def narrow(bracket: Bracket, point: float, value: float) -> Bracket:
    low, low_value, high, high_value, last_moved = bracket
    if value > 0.0:
        if last_moved == 1:
            low_value *= _damping(value, high_value)
        return Bracket(low, low_value, point, value, 1)
    if last_moved == -1:
        high_value *= _damping(value, low_value)
    return Bracket(point, value, high, high_value, -1)


@compiled
def _damping(value: float, previous: float) -> float:
    factor = 1.0 - value / previous
    return factor if factor > 0.1 else 0.5
