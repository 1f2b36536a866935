"""Whose clock is too far from this node's, as the stamps on their messages show.

A message can be slow but never early, so a peer is judged by its least delayed one in a window.
"""

import math

from uavmec.agents.messages import Stamp
from uavmec.agents.schedule import PHASES
from uavmec.scenario.roster import GROUND

_WINDOW_TICKS = 3 * PHASES
_TOLERATED_TICKS = 1.0  # a phase's deadline
# Outside these a message is dropped: it would lie in the inbox, or could be a replay.
_EARLIEST_TICKS, _LATEST_TICKS = 2 * PHASES, 64 * PHASES


class ClockWatch:
    def __init__(self, tick_s: float) -> None:
        self.apart_s: dict[str, float] = {}  # how far ahead each of those is
        self._tick_s = tick_s
        self._leads: dict[str, tuple[float, float, float]] = {}  # window, its best, the last's

    def note(self, stamp: Stamp, own_tick: float) -> bool:
        """False if the message is too far out of its time to be used."""
        peer, lead = stamp.sender, stamp.slot * PHASES + stamp.phase - own_tick
        if peer != GROUND:  # its stamps are of the reports that it answers
            window = own_tick // _WINDOW_TICKS
            last_window, best, before = self._leads.get(peer, (window, -math.inf, 0.0))
            if window != last_window:
                # One window may hold nothing but the backlog of a link that was down.
                if min(abs(best), abs(before)) > _TOLERATED_TICKS:
                    self.apart_s[peer] = best * self._tick_s
                else:
                    self.apart_s.pop(peer, None)
                best, before = -math.inf, best
            self._leads[peer] = window, max(best, lead), before
        return -_LATEST_TICKS <= lead <= _EARLIEST_TICKS


def clock_line(peer: str, ahead_s: float) -> str:
    fault = "ahead" if ahead_s > 0.0 else "behind, or its link is that slow"
    return f"the clock of {peer} is {abs(ahead_s):,.2f} s {fault}; check both clocks and epoch_s"
