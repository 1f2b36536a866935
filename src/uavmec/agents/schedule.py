"""Slots, their phases, and ticks, which number the phases from the epoch."""

import math
from enum import IntEnum


class Phase(IntEnum):
    SENSE = 0
    BID = 1
    ADMIT = 2
    GRANT = 3
    SEND = 4
    ACK = 5
    CLOSE = 6


PHASES = len(Phase)
# When each kind of node may act, by scenario. A lock-step run waits for no others.
_EDGE_TURNS = {
    "terminal": (Phase.BID, Phase.SEND, Phase.CLOSE),
    "bs": (Phase.GRANT, Phase.ACK),
    "uav": (Phase.BID, Phase.ADMIT, Phase.SEND, Phase.ACK, Phase.CLOSE),
    "station": (Phase.ACK,),
}
_FLEET_TURNS = {
    "uav": (Phase.BID, Phase.ADMIT, Phase.SEND, Phase.CLOSE),
    "station": (Phase.GRANT, Phase.ACK),
}


def has_turn(scenario_kind: str, node_kind: str, tick: int) -> bool:
    turns = _FLEET_TURNS if scenario_kind == "fleet" else _EDGE_TURNS
    return tick == 0 or tick % PHASES in turns[node_kind]


def tick_at(since_epoch_s: float, slot_s: float) -> int:
    # The margin keeps a clock that was set to a phase's start, in whole nanoseconds, inside it.
    return math.floor(since_epoch_s / slot_s * PHASES + 1e-4)


def start_s(tick: int, slot_s: float) -> float:
    return tick * slot_s / PHASES
