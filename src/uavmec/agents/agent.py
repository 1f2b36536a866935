"""What every node's state machine shares: its inbox, its stamps and its walk through the phases."""

import itertools
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from typing import ClassVar, TypeVar, cast

from uavmec.agents.checks import is_sound
from uavmec.agents.messages import Message, Stamp
from uavmec.agents.roster import Run
from uavmec.agents.schedule import PHASES, Phase

Kind = TypeVar("Kind", bound=Message)


class Agent(ABC):
    """A phase acts on what has arrived by its start, so that start is the last phase's deadline."""

    reads: ClassVar[tuple[type[Message], ...]] = ()

    def __init__(self, name: str, run: Run, boot_id: int) -> None:
        """`boot_id` is random and below 2^63. It also starts this boot's ids."""
        self.name, self.run, self.boot_id = name, run, boot_id
        self.slot = 0
        self.late_messages = 0
        self.refused_messages = 0
        self._ids = itertools.count(boot_id)
        self._sequence = itertools.count()
        self._inbox: dict[type[Message], list[Message]] = defaultdict(list)
        self._next_tick: int | None = None

    @abstractmethod
    def act(self, phase: Phase) -> Iterator[Message]: ...

    def receive(self, message: Message) -> None:
        if isinstance(message, self.reads) and is_sound(message, self.name, self.run.roster):
            self._inbox[type(message)].append(message)
        else:
            self.refused_messages += 1

    def advance(self, tick: int) -> list[Message]:
        """Run every phase up to `tick`. A node that starts late joins the current slot."""
        if self._next_tick is None:
            self._next_tick = max(tick - tick % PHASES, 0)
        if self.run.slots:
            tick = min(tick, self.run.slots * PHASES - 1)
        sent: list[Message] = []
        while self._next_tick <= tick:
            self.slot, phase = divmod(self._next_tick, PHASES)
            self._next_tick += 1
            sent.extend(self.act(Phase(phase)))
        return sent

    def to(self, recipient: str, message: Kind) -> Kind:
        message.stamp = Stamp(self.name, recipient, self.boot_id, self.slot, next(self._sequence))
        return message

    def new_id(self) -> int:
        return next(self._ids)

    def take(self, kind: type[Kind]) -> list[Kind]:
        """The messages of this slot and of earlier ones, oldest first."""
        waiting = self._inbox[kind]
        self._inbox[kind] = [message for message in waiting if message.stamp.slot > self.slot]
        due = [cast(Kind, message) for message in waiting if message.stamp.slot <= self.slot]
        return sorted(due, key=lambda message: message.stamp.slot)

    def take_current(self, kind: type[Kind]) -> dict[str, Kind]:
        """This slot's message from each sender. Earlier ones missed their deadline."""
        due = self.take(kind)
        self.late_messages += sum(message.stamp.slot < self.slot for message in due)
        return {message.stamp.sender: message for message in due if message.stamp.slot == self.slot}
