"""The uplink problem, solved exactly by a search on the price of bandwidth.

    maximise   Σ a·x + w·u - V·(Δ·p + c·x³)
    subject to x + u ≤ Q,  x ≤ x_max,  p ≤ p_max,  Σ b ≤ 1,  u ≤ Δ·b·B·log2(1 + g·p / (b·B))

At a given price the terminals decouple. Their demand for bandwidth falls with the price, and jumps
to zero at each one's choke price. The problem is convex, so a blend of the answers on both sides
of the clearing price is feasible, and optimal once the two prices are close.
"""

import math

import numpy as np

from uavmec.arrays import Floats
from uavmec.physics.bracket import MAX_STEPS, Bracket, narrow, probe
from uavmec.physics.compiled import compiled
from uavmec.physics.constants import Uplink

BACKLOG, LOCAL_WEIGHT, OFFLOAD_WEIGHT, SNR = range(4)  # columns of a problem
LOCAL_MB, OFFLOAD_MB, POWER_W, SHARE = range(4)  # columns of its answer
_LN2 = math.log(2.0)
_TOLERANCE = 1e-10
_SERIES_BELOW = 1e-4  # under this, differences of exponentials lose their digits


@compiled
def local_mb(uplink: Uplink, backlog_mb: float, weight: float) -> float:
    """The best amount to compute on the terminal when a Mb is worth `weight`."""
    if weight <= 0.0:
        return 0.0
    unbounded_mb = math.sqrt(weight / (3.0 * uplink.energy_weight * uplink.cpu_j_per_mb3))
    return min(unbounded_mb, uplink.max_local_mb, backlog_mb)


@compiled
def solve_uplink(uplink: Uplink, problem: Floats) -> Floats:
    count = len(problem)
    chokes = np.empty(count)
    for i in range(count):
        chokes[i] = _log_choke_price(uplink, problem, i)
    answer = np.zeros((count, 4))
    _clear_market(uplink, problem, chokes, answer)
    for i in range(count):
        backlog_mb, sent_mb = problem[i, BACKLOG], answer[i, OFFLOAD_MB]
        computed_mb = local_mb(uplink, max(backlog_mb - sent_mb, 0.0), problem[i, LOCAL_WEIGHT])
        sent_mb = min(sent_mb, backlog_mb - computed_mb)
        answer[i, LOCAL_MB], answer[i, OFFLOAD_MB] = computed_mb, sent_mb
        if sent_mb > 0.0:
            band_mhz = answer[i, SHARE] * uplink.bandwidth_mhz
            snr = math.expm1(_LN2 * sent_mb / (uplink.slot_s * band_mhz))
            answer[i, POWER_W] = min(snr * band_mhz / problem[i, SNR], uplink.max_power_w)
    return answer


@compiled
def _clear_market(uplink: Uplink, problem: Floats, chokes: Floats, answer: Floats) -> None:
    """Fill in the Mb sent and the shares. Prices are logarithms throughout."""
    high = _highest_below(chokes, math.inf)
    if high == -math.inf:
        return
    # Mb sent and share of each terminal: at the low price, the high price, and the one being tried.
    answers = np.zeros((3, len(problem), 2))
    at_low, at_high, trial = 0, 1, 2
    high_demand, low, stride = 0.0, high, 1.0
    # Walk down the choke prices, then on in growing strides, until the band is oversubscribed.
    for _ in range(len(problem) + MAX_STEPS):
        low_demand = _demand(uplink, problem, chokes, low, answers[at_low])
        if low_demand >= 1.0:
            break
        at_low, at_high = at_high, at_low
        high, high_demand = low, low_demand
        low = _highest_below(chokes, high)
        if low == -math.inf:
            low, stride = high - stride, 2.0 * stride
    bracket = Bracket(low, _surplus(low_demand), high, _surplus(high_demand), 0)
    price = low + _TOLERANCE  # the far side of a jump, if `low` is on one
    if stride > 1.0:
        price = probe(bracket)
    for _ in range(MAX_STEPS):
        # This product bounds the duality gap of the blend.
        mismatch = min(low_demand - 1.0, 1.0 - high_demand)
        if mismatch * (bracket.high - bracket.low) <= 2.0 * _TOLERANCE:
            break
        demand = _demand(uplink, problem, chokes, price, answers[trial])
        bracket = narrow(bracket, price, _surplus(demand))
        if bracket.last_moved == 1:
            at_high, trial, high_demand = trial, at_high, demand
        else:
            at_low, trial, low_demand = trial, at_low, demand
        price = probe(bracket)
    part = (1.0 - high_demand) / (low_demand - high_demand) if low_demand >= 1.0 else 1.0
    for i in range(len(problem)):
        answer[i, OFFLOAD_MB] = part * answers[at_low, i, 0] + (1 - part) * answers[at_high, i, 0]
        answer[i, SHARE] = part * answers[at_low, i, 1] + (1 - part) * answers[at_high, i, 1]


@compiled
def _surplus(demand: float) -> float:
    """Zero when the band is just used up; bounded, and close to linear in the log price."""
    return (1.0 - demand) / (1.0 + demand)


@compiled
def _highest_below(values: Floats, limit: float) -> float:
    highest = -math.inf
    for value in values:
        if highest < value < limit:
            highest = value
    return highest


@compiled
def _log_choke_price(uplink: Uplink, problem: Floats, i: int) -> float:
    """Above this price terminal `i` sends nothing."""
    backlog_mb, snr_per_w_mhz = problem[i, BACKLOG], problem[i, SNR]
    if backlog_mb <= 0.0 or uplink.max_power_w <= 0.0:
        return -math.inf
    worth = problem[i, OFFLOAD_WEIGHT]
    if backlog_mb <= uplink.max_local_mb:  # the first Mb sent is then one less computed
        marginal_j = 3.0 * uplink.cpu_j_per_mb3 * backlog_mb * backlog_mb
        worth -= max(problem[i, LOCAL_WEIGHT] - uplink.energy_weight * marginal_j, 0.0)
    one_plus_snr = worth * snr_per_w_mhz / (uplink.energy_weight * _LN2)
    if one_plus_snr <= 1.0:
        return -math.inf
    saving = one_plus_snr * _marginal_rate(math.log(one_plus_snr))
    return math.log(uplink.energy_weight * uplink.slot_s * saving / snr_per_w_mhz)


@compiled
def _demand(
    uplink: Uplink, problem: Floats, chokes: Floats, log_price: float, out: Floats
) -> float:
    """Each terminal's Mb sent and share at one price per MHz. Returns the sum of the shares."""
    price = math.exp(log_price)
    total = 0.0
    for i in range(len(problem)):
        sent_mb, share = 0.0, 0.0
        if log_price <= chokes[i]:
            sent_mb, nats = _respond(uplink, problem, i, price)
            share = sent_mb * _LN2 / (uplink.slot_s * nats * uplink.bandwidth_mhz)
        out[i, 0], out[i, 1] = sent_mb, share
        total += share
    return total


@compiled
def _respond(uplink: Uplink, problem: Floats, i: int, price: float) -> tuple[float, float]:
    """The Mb that terminal `i` sends at a price, and its spectral efficiency ln(1 + SNR)."""
    backlog_mb, snr_per_w_mhz = problem[i, BACKLOG], problem[i, SNR]
    margin = problem[i, LOCAL_WEIGHT] - problem[i, OFFLOAD_WEIGHT]
    # Below full power every Mb costs the same, so the terminal sends all that it does not compute.
    cheapest = _cheapest_efficiency(price * snr_per_w_mhz / (uplink.energy_weight * uplink.slot_s))
    snr = math.expm1(cheapest)
    cost_per_mb = uplink.energy_weight * _LN2 * (1.0 + snr) / snr_per_w_mhz
    wanted_mb = backlog_mb - local_mb(uplink, backlog_mb, margin + cost_per_mb)
    ceiling_mb = uplink.slot_s * snr_per_w_mhz * uplink.max_power_w / _LN2  # with endless band
    shortfall_mb = wanted_mb - ceiling_mb * cheapest / snr
    if shortfall_mb <= 0.0:
        return wanted_mb, cheapest
    # At full power more Mb need a wider band, until the last one costs what it is worth…
    price_per_nat = price * _LN2 / uplink.slot_s
    widest = _efficiency_at_marginal_rate(price_per_nat / problem[i, OFFLOAD_WEIGHT])
    sent_mb = ceiling_mb * widest / math.expm1(widest)
    spare_mb = backlog_mb - local_mb(uplink, backlog_mb, problem[i, LOCAL_WEIGHT]) - sent_mb
    if spare_mb >= 0.0:
        return sent_mb, widest
    # …or until sending and computing together empty the queue.
    bracket = Bracket(widest, spare_mb, cheapest, shortfall_mb, 0)
    nats = widest
    for _ in range(MAX_STEPS):
        nats = probe(bracket)
        sent_mb = ceiling_mb * nats / math.expm1(nats)
        weight = margin + price_per_nat / _marginal_rate(nats)
        spare_mb = backlog_mb - local_mb(uplink, backlog_mb, weight) - sent_mb
        if abs(spare_mb) <= 1e-12 * backlog_mb or bracket.high - bracket.low <= 1e-14 * nats:
            break
        bracket = narrow(bracket, nats, spare_mb)
    return min(sent_mb, backlog_mb), nats


@compiled
def _marginal_rate(nats: float) -> float:
    """Nats gained from one more MHz at fixed power: y - 1 + exp(-y)."""
    if nats < _SERIES_BELOW:
        return nats * nats * (0.5 - nats * (1.0 / 6.0 - nats / 24.0))
    return nats + math.expm1(-nats)


@compiled
def _efficiency_at_marginal_rate(rate: float) -> float:
    """The inverse of `_marginal_rate`, by Halley's method."""
    nats = rate + 1.0 if rate > 1.5 else math.sqrt(2.0 * rate) + rate / 3.0
    for _ in range(MAX_STEPS):
        value = _marginal_rate(nats)
        slope, error = nats - value, value - rate
        step = error / (slope - 0.5 * error * (1.0 - slope) / slope)
        nats -= step
        if abs(step) <= 1e-5 * nats:  # the error left is the step's cube
            break
    return nats


@compiled
def _cheapest_efficiency(relative_price: float) -> float:
    """Solves exp(y)·(y - 1) + 1 = relative_price, a Lambert W equation, by Halley's method."""
    if relative_price < 2.0:
        root = math.sqrt(2.0 * relative_price)
        nats = root / (1.0 + root / 3.0)
    else:
        log = math.log(1.0 + (relative_price - 1.0) / math.e)
        nats = 1.0 + log * (1.0 - math.log(1.0 + log) / (2.0 + log))
    for _ in range(MAX_STEPS):
        newton = (_marginal_rate(nats) - relative_price * math.exp(-nats)) / nats
        step = newton / (1.0 - 0.5 * newton * (1.0 + nats) / nats)
        nats -= step
        if abs(step) <= 1e-5 * min(nats, 1.0):
            break
    return nats
