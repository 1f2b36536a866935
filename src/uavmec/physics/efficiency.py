"""Spectral efficiency, y = ln(1 + SNR) in nats, and the one that a price of bandwidth calls for."""

import math

from uavmec.physics.bracket import MAX_STEPS
from uavmec.physics.compiled import compiled

_SERIES_BELOW = 1e-3  # under this, differences of exponentials lose their digits
_LAST_STEP = 1e-4  # of Halley's method, whose error left is the step's cube


@compiled
def nats_of(snr: float) -> float:
    # log and exp are several times faster than log1p and expm1, which only small arguments need.
    return math.log(1.0 + snr) if snr > 0.5 else math.log1p(snr)


@compiled
def snr_of(nats: float) -> float:
    return math.exp(nats) - 1.0 if nats > 0.5 else math.expm1(nats)


@compiled
def marginal_rate(nats: float, snr: float) -> float:
    """Nats gained from one more MHz at fixed power: y - 1 + exp(-y). Its slope is y less itself."""
    if nats < _SERIES_BELOW:
        return nats * nats * (0.5 - nats * (1.0 / 6.0 - nats * (1.0 / 24.0 - nats / 120.0)))
    return nats - snr / (1.0 + snr)


@compiled
def at_marginal_rate(rate: float) -> tuple[float, float]:
    """The inverse of `marginal_rate`, and its SNR."""
    nats = rate + 1.0 if rate > 1.5 else math.sqrt(2.0 * rate) + rate / 3.0
    for _ in range(MAX_STEPS):
        snr = snr_of(nats)
        value = marginal_rate(nats, snr)
        slope, error = nats - value, value - rate
        step = error * slope / (slope * slope - 0.5 * error * (1.0 - slope))
        nats -= step
        if abs(step) <= _LAST_STEP * min(nats, 1.0):
            break
    return nats, _snr_after(snr, step)


@compiled
def cheapest(relative_price: float, guess: float) -> tuple[float, float]:
    """Solves exp(y)·(y - 1) + 1 = relative_price, a Lambert W equation. Also gives the SNR.

    A `guess` must be close, or else 0.
    """
    nats = guess
    if guess <= 0.0 and relative_price < 2.0:
        root = math.sqrt(2.0 * relative_price)
        nats = root / (1.0 + root / 3.0)
    elif guess <= 0.0:
        log = math.log(1.0 + (relative_price - 1.0) / math.e)
        nats = 1.0 + log * (1.0 - math.log(1.0 + log) / (2.0 + log))
    for _ in range(MAX_STEPS):
        snr = snr_of(nats)
        error = marginal_rate(nats, snr) - relative_price / (1.0 + snr)
        step = error * nats / (nats * nats - 0.5 * error * (1.0 + nats))
        nats -= step
        if abs(step) <= _LAST_STEP * min(nats, 1.0):
            break
    return nats, _snr_after(snr, step)


@compiled
def _snr_after(snr: float, step: float) -> float:
    """Of an efficiency that is lower by a last, small step."""
    return snr - (1.0 + snr) * step * (1.0 - step * (0.5 - step * (1.0 / 6.0)))
