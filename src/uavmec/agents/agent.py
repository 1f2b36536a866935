"""What every node's state machine shares: its inbox, its stamps and its walk through the phases."""

import itertools
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import ClassVar, TypeVar, cast

from uavmec.agents.authentication import Seal
from uavmec.agents.checks import is_sound
from uavmec.agents.clocks import ClockWatch
from uavmec.agents.messages import READINGS, Counts, Message, Stamp
from uavmec.agents.run import Run
from uavmec.agents.schedule import PHASES, Phase, start_s

Kind = TypeVar("Kind", bound=Message)
_MOST_CATCHING_UP = 1_000 * PHASES  # beyond this the clock has been set, and not the node slow
_IN_ORDER = tuple(Phase)


class Agent(ABC):
    """A phase acts on what has arrived by its start, so that start is the last phase's deadline."""

    reads: ClassVar[tuple[type[Message], ...]] = ()

    def __init__(self, name: str, run: Run, boot_id: int, seal: Seal | None = None) -> None:
        """`boot_id` is random and below 2^63. It also starts this boot's ids."""
        self.name, self.run, self.boot_id, self._seal = name, run, boot_id, seal
        self.slot = self.tick = 0
        self.first_tick = -1  # until it has begun
        self.counts = Counts()
        self.clocks = ClockWatch(start_s(1, run.scenario.slot_s))
        self._ids = itertools.count(boot_id)
        self._sequence = itertools.count()
        self._inbox: dict[type[Message], list[Message]] = defaultdict(list)
        self._next_tick = 0

    @abstractmethod
    def act(self, phase: Phase) -> Iterator[Message]: ...

    def step(self, phase: Phase) -> Iterable[Message]:
        return self.act(phase)

    def linger(self) -> Iterable[Message]:
        """As the clock goes on past the run's end."""
        return ()

    def receive(self, message: Message, own_tick: float | None = None) -> None:
        """`own_tick` is this node's time, where each node has a clock of its own."""
        if self.admits(message, own_tick):
            self._inbox[type(message)].append(message)

    def admits(self, message: Message, own_tick: float | None) -> bool:
        counts, aired = self.counts, not isinstance(message, READINGS)
        if aired and self._seal and not self._seal.is_on(message):
            counts.unauthentic_messages += 1
        elif isinstance(message, self.reads) and is_sound(message, self.name, self.run.roster):
            timely = own_tick is None or not aired or self.clocks.note(message.stamp, own_tick)
            counts.late_messages += not timely
            return timely
        counts.refused_messages += 1
        return False

    def advance(self, tick: int) -> list[Message]:
        """Run every phase up to `tick`. A node that starts late joins the current slot."""
        last = min(tick, self.run.slots * PHASES - 1) if self.run.slots else tick
        if tick < 0:
            return []
        if self.first_tick < 0:
            self.first_tick, self._next_tick = tick, tick - tick % PHASES
        elif last > self._next_tick + _MOST_CATCHING_UP:
            self._next_tick = last - last % PHASES
        sent: list[Message] = []
        while self._next_tick <= last:
            self.tick, self._next_tick = self._next_tick, self._next_tick + 1
            self.slot, phase = divmod(self.tick, PHASES)
            sent.extend(self.step(_IN_ORDER[phase]))
        if tick > last and tick >= self._next_tick:
            self._next_tick = tick + 1
            sent.extend(self.linger())
        return self.sealed(sent)

    def skip(self, tick: int) -> None:
        """It takes no part in the phases up to `tick`, and keeps what it holds."""
        self._next_tick = max(self._next_tick, tick + 1)

    def sealed(self, messages: list[Message]) -> list[Message]:
        if self._seal:
            for message in messages:
                self._seal.put_on(message)
        return messages

    def to(self, recipient: str, message: Kind) -> Kind:
        sequence, phase = next(self._sequence), self.tick % PHASES
        message.stamp = Stamp(self.name, recipient, self.boot_id, self.slot, sequence, b"", phase)
        return message

    def new_id(self) -> int:
        return next(self._ids)

    def has(self, kind: type[Message]) -> bool:
        return bool(self._inbox[kind])

    def take(self, kind: type[Kind]) -> list[Kind]:
        """The messages of this slot and of earlier ones, oldest first."""
        if not (waiting := self._inbox[kind]):
            return []
        self._inbox[kind] = [message for message in waiting if message.stamp.slot > self.slot]
        due = [cast(Kind, message) for message in waiting if message.stamp.slot <= self.slot]
        return sorted(due, key=lambda message: message.stamp.slot)

    def take_current(self, kind: type[Kind]) -> dict[str, Kind]:
        """This slot's message from each sender. Earlier ones missed their deadline."""
        due = self.take(kind)
        self.counts.late_messages += sum(message.stamp.slot < self.slot for message in due)
        return {message.stamp.sender: message for message in due if message.stamp.slot == self.slot}
