"""Whether a message is safe to act on. Its numbers go to compiled code that checks no bounds."""

import math
from collections.abc import Iterable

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
    owners = len(roster.terminals or roster.uavs)
    match message:
        case messages.Gains(gains, position_m):
            if roster.kinds[recipient] == "terminal":
                return len(gains) == len(roster.radios) and _amounts(gains) and _place(position_m)
            return len(gains) == len(roster.stations) and _amounts(gains)
        case messages.Arrivals(task_mb, task_gcycles):
            described = bool(roster.terminals) or len(task_gcycles) == len(task_mb)
            return described and _amounts((*task_mb, *task_gcycles))
        case messages.Bid(_, gain, backlog_mb, local_mb, uav_mb, east_m, north_m):
            return _amounts((gain, backlog_mb, local_mb, uav_mb, abs(east_m), abs(north_m)))
        case messages.Pressure(virtual_uav_mb):
            return _amounts((virtual_uav_mb,))
        case messages.Grant(local_mb, offload_mb, power_w, share):
            return _amounts((local_mb, offload_mb, power_w, share))
        case messages.Admission(terminals):
            return all(0 <= terminal < owners for terminal in terminals)
        case messages.Holdings(_, terminals, held_mb):
            return len(terminals) == len(held_mb) and _amounts(held_mb)
        case messages.Work(_, _, owner, mb, segments, pieces):
            amounts = mb, *(segment.mb for segment in segments)
            return 0 <= owner < owners and _amounts(amounts) and all(map(_fits, pieces))
        case messages.Answer(_, owner):
            return 0 <= owner < len(roster.terminals)
        case messages.LongestQueue(east_m, north_m, backlog_mb):
            return _amounts((abs(east_m), abs(north_m), backlog_mb))
        case messages.Intent(east_m, north_m, heading_rad, distance_m, _, berth_m):
            return _amounts((abs(east_m), abs(north_m), abs(heading_rad), distance_m, berth_m))
        case messages.Beacon(position_m, action):
            return _place(position_m) and len(action) == 3
        case messages.Share(band, cpu):
            return _amounts((band, cpu)) and min(band, cpu) > 0.0
        case messages.Telemetry():
            lists = message.open_transfers, message.senders, message.recipients
            amounts_mb = message.open_mb, message.received_mb, message.delivered_mb
            paired = [*map(len, lists)] == [*map(len, amounts_mb)]
            return paired and message.first_slot <= message.stamp.slot
    return True


def _fits(piece: messages.Piece) -> bool:
    return 0 <= piece.offset < piece.offset + len(piece.content) <= max(piece.size, 1) <= MAX_BYTES


def _amounts(values: Iterable[float]) -> bool:
    return all(0.0 <= value < math.inf for value in values)


def _place(position_m: list[float]) -> bool:
    return len(position_m) == 3 and _amounts(map(abs, position_m))
