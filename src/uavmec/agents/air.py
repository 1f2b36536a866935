"""What befalls a message between its sender and one recipient."""

import math
import struct
from collections import Counter
from hashlib import blake2b

from uavmec.agents.messages import Message
from uavmec.agents.run import Run
from uavmec.agents.schedule import start_s

_LOTS = struct.Struct("<4I")


class Air:
    """Each link and kind of message has lots of its own, so no node's traffic sways another's."""

    def __init__(self, run: Run) -> None:
        self._seed, self._channel, self._outages = (
            run.seed,
            run.scenario.channel,
            run.scenario.outages,
        )
        self._tick_s, self._perfect = start_s(1, run.scenario.slot_s), not run.scenario.has_faults
        self._sent = Counter[tuple[str, str, str]]()
        self._cut_off: list[frozenset[str]] = []

    def begin(self, slot: int) -> None:
        self._cut_off = [frozenset(one.nodes) for one in self._outages if one.has(slot)]

    def delays(self, kind: type[Message], sender: str, recipient: str) -> tuple[int, ...]:
        """The phases by which each copy that arrives is late."""
        if self._perfect:
            return (0,)
        channel = self._channel
        link = sender, recipient, kind.__name__
        self._sent[link] += 1
        digest = blake2b(f"{self._seed} {link} {self._sent[link]}".encode(), digest_size=_LOTS.size)
        lost, doubled, *waits = ((one + 0.5) / 2**32 for one in _LOTS.unpack(digest.digest()))
        parted = any((sender in nodes) != (recipient in nodes) for nodes in self._cut_off)
        if parted or lost < channel.loss:
            return ()
        return tuple(
            int((channel.delay_s - channel.jitter_s * math.log(wait)) / self._tick_s)
            for wait in waits[: 1 + (doubled < channel.duplication)]
        )
