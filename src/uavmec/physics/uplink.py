"""The uplink problem, solved exactly by a search on the price of bandwidth.

    maximise   Σ a·x + w·u - V·(Δ·p + c·x³)
    subject to x + u ≤ Q,  x ≤ x_max,  p ≤ p_max,  Σ b ≤ 1,  u ≤ Δ·b·B·log2(1 + g·p / (b·B))

At a given price the terminals decouple. Their demand for bandwidth falls with the price, and jumps
to zero at each one's choke price. Newton's method finds the price that clears the market. Where
that lies on a jump, the answers on its two sides are blended, which convexity allows.
"""

import math
from typing import NamedTuple

from uavmec.arrays import Floats
from uavmec.physics import efficiency
from uavmec.physics.bracket import MAX_STEPS, Bracket, narrow, probe
from uavmec.physics.compiled import compiled
from uavmec.physics.constants import Uplink
from uavmec.physics.efficiency import marginal_rate, nats_of, snr_of

BACKLOG, LOCAL_WEIGHT, OFFLOAD_WEIGHT, SNR = range(4)  # columns of a problem
LOCAL_MB, OFFLOAD_MB, POWER_W, SHARE = range(4)  # columns of its answer
# The search's notes follow in the same rows. The last two begin a pair: Mb sent, and share.
_CHOKE, _CHEAPEST, _CHEAPEST_SLOPE, _AT_LOW, _AT_HIGH, COLUMNS = 4, 5, 6, 7, 9, 11
_LN2 = math.log(2.0)
_TOLERANCE = 1e-10
_NEAR = 0.5  # a change of log price after which the last efficiency is still a good guess


class _Claim(NamedTuple):
    """A row of a problem."""

    backlog_mb: float
    local_weight: float
    offload_weight: float
    snr_per_w_mhz: float


@compiled
def local_mb(uplink: Uplink, backlog_mb: float, weight: float) -> float:
    """The best amount to compute on the terminal when a Mb is worth `weight`."""
    if weight <= 0.0:
        return 0.0
    most_mb, curvature = min(uplink.max_local_mb, backlog_mb), _curvature(uplink)
    return min(math.sqrt(weight / curvature), most_mb) if curvature > 0.0 else most_mb


@compiled
def _curvature(uplink: Uplink) -> float:
    return 3.0 * uplink.energy_weight * uplink.cpu_j_per_mb3


@compiled
def _local_slope(uplink: Uplink, backlog_mb: float, computed_mb: float) -> float:
    """Of `local_mb` in the weight, where it gave `computed_mb`."""
    bounded = not 0.0 < computed_mb < min(uplink.max_local_mb, backlog_mb)
    return 0.0 if bounded else 0.5 / (_curvature(uplink) * computed_mb)


@compiled
def solve_uplink(uplink: Uplink, problem: Floats, room: Floats) -> Floats:
    """The answer is a part of `room`, which has `COLUMNS` and at least the problem's rows."""
    count = len(problem)
    answer = room[:count]
    for i in range(count):
        for column in range(COLUMNS):
            answer[i, column] = 0.0
    _clear_market(uplink, problem, answer)
    for i in range(count):
        backlog_mb, sent_mb = problem[i, BACKLOG], answer[i, OFFLOAD_MB]
        computed_mb = local_mb(uplink, max(backlog_mb - sent_mb, 0.0), problem[i, LOCAL_WEIGHT])
        sent_mb = min(sent_mb, backlog_mb - computed_mb)
        answer[i, LOCAL_MB], answer[i, OFFLOAD_MB] = computed_mb, sent_mb
        if sent_mb > 0.0:
            band_mhz = answer[i, SHARE] * uplink.bandwidth_mhz
            snr = snr_of(_LN2 * sent_mb / (uplink.slot_s * band_mhz))
            answer[i, POWER_W] = min(snr * band_mhz / problem[i, SNR], uplink.max_power_w)
    return answer[:, : SHARE + 1]


@compiled
def _clear_market(uplink: Uplink, problem: Floats, notes: Floats) -> None:
    """Fill in the Mb sent and the shares. Prices are logarithms throughout."""
    highest = -math.inf
    for i in range(len(problem)):
        notes[i, _CHOKE] = _log_choke_price(uplink, _claim(problem, i))
        highest = max(highest, notes[i, _CHOKE])
    if highest == -math.inf:
        return
    low, low_demand, high, high_demand = -math.inf, math.inf, highest + _TOLERANCE, 0.0
    price = min(_first_log_price(uplink, problem, notes), highest)
    step, step_before, reach = math.inf, math.inf, 1.0
    for _ in range(len(problem) + MAX_STEPS):
        demand, slope = _demand(uplink, problem, notes, price, step)
        if abs(demand - 1.0) <= _TOLERANCE:
            for i in range(len(problem)):
                notes[i, OFFLOAD_MB] /= max(demand, 1.0)
                notes[i, SHARE] /= max(demand, 1.0)
            return
        if demand > 1.0:
            low, low_demand, side = price, demand, _AT_LOW
        else:
            high, high_demand, side = price, demand, _AT_HIGH
        for i in range(len(problem)):
            notes[i, side], notes[i, side + 1] = notes[i, OFFLOAD_MB], notes[i, SHARE]
        # This product bounds the duality gap of the blend.
        if min(low_demand - 1.0, 1.0 - high_demand) * (high - low) <= 2.0 * _TOLERANCE:
            break
        aim = price - demand * math.log(demand) / slope
        if low == -math.inf:
            reach *= 2.0
            aim = aim if price - reach < aim < price else price - reach
        elif not (low < aim < high and abs(aim - price) < 0.75 * max(abs(step), abs(step_before))):
            aim = 0.5 * (low + high)
        aim = _last_jump(notes, price, aim)
        price, step, step_before = aim, aim - price, step
    part = (1.0 - high_demand) / (low_demand - high_demand) if low > -math.inf else 0.0
    for i in range(len(problem)):
        for column, note in ((OFFLOAD_MB, 0), (SHARE, 1)):
            at_low, at_high = notes[i, _AT_LOW + note], notes[i, _AT_HIGH + note]
            notes[i, column] = part * at_low + (1.0 - part) * at_high


@compiled
def _claim(problem: Floats, i: int) -> _Claim:
    return _Claim(
        problem[i, BACKLOG], problem[i, LOCAL_WEIGHT], problem[i, OFFLOAD_WEIGHT], problem[i, SNR]
    )


@compiled
def _last_jump(notes: Floats, price: float, aim: float) -> float:
    """The far side of the last choke price on the way to `aim`, or else `aim` itself."""
    stop = price
    for i in range(len(notes)):
        below, above = notes[i, _CHOKE], notes[i, _CHOKE] + _TOLERANCE
        if aim < below < stop or stop < below < aim:
            stop = below
        elif stop == below and above < aim:
            stop = above
    return aim if stop == price else stop


@compiled
def _first_log_price(uplink: Uplink, problem: Floats, notes: Floats) -> float:
    """The mean of what each would pay for a share in proportion to its queue."""
    all_mb, mean = 0.0, 0.0
    for i in range(len(problem)):
        all_mb += problem[i, BACKLOG] if notes[i, _CHOKE] > -math.inf else 0.0
    nats = min(all_mb * _LN2 / (uplink.slot_s * uplink.bandwidth_mhz), 100.0)
    snr = snr_of(nats)
    for i in range(len(problem)):
        if notes[i, _CHOKE] > -math.inf:
            backlog_mb, _, offload_weight, snr_per_w_mhz = _claim(problem, i)
            share = backlog_mb / all_mb
            best_snr = snr_per_w_mhz * uplink.max_power_w / (share * uplink.bandwidth_mhz)
            if snr <= best_snr:
                worth = uplink.energy_weight * (1.0 + snr) / snr_per_w_mhz
                price = worth * marginal_rate(nats, snr)
            else:
                price = offload_weight / _LN2 * marginal_rate(nats_of(best_snr), best_snr)
            mean += share * min(math.log(uplink.slot_s * price), notes[i, _CHOKE])
    return mean


@compiled
def _log_choke_price(uplink: Uplink, claim: _Claim) -> float:
    """Above this price the terminal sends nothing."""
    backlog_mb, local_weight, worth, snr_per_w_mhz = claim
    if backlog_mb <= 0.0 or uplink.max_power_w <= 0.0:
        return -math.inf
    if backlog_mb <= uplink.max_local_mb:  # the first Mb sent is then one less computed
        worth -= max(local_weight - _curvature(uplink) * backlog_mb * backlog_mb, 0.0)
    one_plus_snr = worth * snr_per_w_mhz / (uplink.energy_weight * _LN2)
    if one_plus_snr <= 1.0:
        return -math.inf
    rate = marginal_rate(math.log(one_plus_snr), one_plus_snr - 1.0)
    return math.log(uplink.slot_s * worth / _LN2 * rate)


@compiled
def _demand(
    uplink: Uplink, problem: Floats, notes: Floats, log_price: float, step: float
) -> tuple[float, float]:
    """The sum of the shares at one price per MHz, and its slope. `step` led to that price."""
    price = math.exp(log_price)
    relative_price = price / (uplink.energy_weight * uplink.slot_s)
    total, slope = 0.0, 0.0
    for i in range(len(problem)):
        sent_mb, share, nats, nats_slope = 0.0, 0.0, 0.0, 0.0
        if log_price <= notes[i, _CHOKE]:
            claim = _claim(problem, i)
            guess = notes[i, _CHEAPEST] + step * notes[i, _CHEAPEST_SLOPE]
            nats, snr = efficiency.cheapest(
                relative_price * claim.snr_per_w_mhz, guess if abs(step) < _NEAR else 0.0
            )
            nats_slope = marginal_rate(nats, snr) / nats
            sent_mb, used_nats, growth = _respond(uplink, claim, price, nats, snr, nats_slope)
            share = sent_mb * _LN2 / (uplink.slot_s * used_nats * uplink.bandwidth_mhz)
            total += share
            slope += share * growth if share > 0.0 else 0.0
        notes[i, _CHEAPEST], notes[i, _CHEAPEST_SLOPE] = nats, nats_slope
        notes[i, OFFLOAD_MB], notes[i, SHARE] = sent_mb, share
    return total, slope


@compiled
def _respond(
    uplink: Uplink, claim: _Claim, price: float, cheapest: float, snr: float, nats_slope: float
) -> tuple[float, float, float]:
    """The Mb that a terminal sends at a price, its efficiency, and the slope of its log share."""
    backlog_mb, local_weight, offload_weight, snr_per_w_mhz = claim
    margin = local_weight - offload_weight
    # Below full power every Mb costs the same, so the terminal sends all that it does not compute.
    cost_per_mb = uplink.energy_weight * _LN2 * (1.0 + snr) / snr_per_w_mhz
    computed_mb = local_mb(uplink, backlog_mb, margin + cost_per_mb)
    wanted_mb = backlog_mb - computed_mb
    ceiling_mb = uplink.slot_s * snr_per_w_mhz * uplink.max_power_w / _LN2  # with endless band
    shortfall_mb = wanted_mb - ceiling_mb * cheapest / snr
    if shortfall_mb <= 0.0:
        give_mb = _local_slope(uplink, backlog_mb, computed_mb) * cost_per_mb
        return wanted_mb, cheapest, -nats_slope * (give_mb / wanted_mb + 1.0 / cheapest)
    # At full power more Mb need a wider band, until the last one costs what it is worth…
    price_per_nat = price * _LN2 / uplink.slot_s
    rate = price_per_nat / offload_weight
    nats, snr = efficiency.at_marginal_rate(rate)
    sent_mb = ceiling_mb * nats / snr
    spare_mb = backlog_mb - local_mb(uplink, backlog_mb, local_weight) - sent_mb
    if spare_mb >= 0.0:
        return sent_mb, nats, -rate / (nats - rate) ** 2
    # …or until sending and computing together empty the queue.
    bracket = Bracket(nats, spare_mb, cheapest, shortfall_mb, 0)
    for _ in range(MAX_STEPS):
        nats = probe(bracket)
        snr = snr_of(nats)
        sent_mb, rate = ceiling_mb * nats / snr, marginal_rate(nats, snr)
        computed_mb = local_mb(uplink, backlog_mb, margin + price_per_nat / rate)
        spare_mb = backlog_mb - computed_mb - sent_mb
        if abs(spare_mb) <= 1e-12 * backlog_mb or bracket.high - bracket.low <= 1e-14 * nats:
            break
        bracket = narrow(bracket, nats, spare_mb)
    give_mb = _local_slope(uplink, backlog_mb, computed_mb) * price_per_nat / rate
    resistance_mb = give_mb * (nats - rate) ** 2 / rate + sent_mb * rate / nats
    return min(sent_mb, backlog_mb), nats, -give_mb / resistance_mb
