"""Whether a message is safe to act on. Its numbers go to compiled code that checks no bounds."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from uavmec.agents import messages
from uavmec.jobs.outcome import MAX_BYTES
from uavmec.scenario.roster import BS, GROUND, Roster

_SENDERS: dict[type[messages.Message], tuple[str, ...]] = {
    messages.Bid: ("terminal",),
    messages.Pressure: ("terminal",),
    messages.Admission: ("uav",),
    messages.Grant: ("uav", BS),
    messages.Work: ("terminal", "uav"),
    messages.Ack: ("uav", BS, "station"),
    messages.Custody: ("uav", BS, "station"),
    messages.Answer: ("uav", BS, "station"),
    messages.Receipt: ("terminal", "uav"),
    messages.Recall: (GROUND,),
    messages.Holdings: ("uav", BS),
    messages.LongestQueue: (BS,),
    messages.Intent: ("uav",),
    messages.Beacon: ("uav",),
    messages.Request: ("uav",),
    messages.Share: ("station",),
    messages.Telemetry: ("terminal", "uav", BS, "station"),
}


def is_sound(message: messages.Message, recipient: str, roster: Roster) -> bool:
    senders = _SENDERS.get(type(message))
    if senders and roster.kinds.get(message.stamp.sender) not in senders:
        return False
    check = _CHECKS.get(type(message))
    return check is None or check(message, roster, recipient)


def _gains(gains: messages.Gains, roster: Roster, recipient: str) -> bool:
    if roster.kinds[recipient] != "terminal":
        return len(gains.gains) == len(roster.stations) and _amounts(gains.gains)
    complete = len(gains.gains) == len(roster.radios)
    return complete and _amounts(gains.gains) and _place(gains.position_m)


def _arrivals(arrivals: messages.Arrivals, roster: Roster, _: str) -> bool:
    described = bool(roster.terminals) or len(arrivals.task_gcycles) == len(arrivals.task_mb)
    return described and _amounts(arrivals.task_mb + arrivals.task_gcycles)


def _bid(bid: messages.Bid, *_: object) -> bool:
    queues_mb = bid.backlog_mb, bid.virtual_local_mb, bid.virtual_uav_mb
    return _amounts((bid.gain, *queues_mb, abs(bid.east_m), abs(bid.north_m)))


def _work(work: messages.Work, roster: Roster, _: str) -> bool:
    owned = 0 <= work.owner < len(roster.terminals or roster.uavs)
    amounts_mb = [work.mb, *[segment.mb for segment in work.segments]]
    return owned and _amounts(amounts_mb) and all(map(_fits, work.pieces))


def _intent(intent: messages.Intent, *_: object) -> bool:
    signed = intent.east_m, intent.north_m, intent.heading_rad
    return _amounts((*map(abs, signed), intent.distance_m, intent.berth_m))


def _telemetry(report: messages.Telemetry, *_: object) -> bool:
    lists = report.open_transfers, report.senders, report.recipients
    amounts_mb = report.open_mb, report.received_mb, report.delivered_mb
    return [*map(len, lists)] == [*map(len, amounts_mb)] and report.first_slot <= report.stamp.slot


# Each takes the message, the roster and the recipient.
_CHECKS: dict[type[messages.Message], Callable[[Any, Roster, str], bool]] = {
    messages.Gains: _gains,
    messages.Arrivals: _arrivals,
    messages.Bid: _bid,
    messages.Pressure: lambda one, *_: _amounts((one.virtual_uav_mb,)),
    messages.Grant: lambda one, *_: _amounts(
        (one.local_mb, one.offload_mb, one.power_w, one.share)
    ),
    messages.Admission: lambda one, roster, _: all(
        0 <= owner < len(roster.terminals or roster.uavs) for owner in one.terminals
    ),
    messages.Holdings: lambda one, *_: (
        len(one.terminals) == len(one.held_mb) and _amounts(one.held_mb)
    ),
    messages.Work: _work,
    messages.Answer: lambda one, roster, _: 0 <= one.owner < len(roster.terminals),
    messages.LongestQueue: lambda one, *_: _amounts(
        (abs(one.east_m), abs(one.north_m), one.backlog_mb)
    ),
    messages.Intent: _intent,
    messages.Beacon: lambda one, *_: _place(one.position_m) and len(one.action) == 3,
    messages.Share: lambda one, *_: _amounts((one.band, one.cpu)) and min(one.band, one.cpu) > 0.0,
    messages.Telemetry: _telemetry,
}


def _fits(piece: messages.Piece) -> bool:
    return 0 <= piece.offset < piece.offset + len(piece.content) <= max(piece.size, 1) <= MAX_BYTES


def _amounts(values: Iterable[float]) -> bool:
    for value in values:  # noqa: SIM110 (twice as fast as `all`, on every message)
        if not 0.0 <= value < math.inf:
            return False
    return True


def _place(position_m: list[float]) -> bool:
    return len(position_m) == 3 and _amounts(map(abs, position_m))
