"""What the process that runs a node or the ground lends it. The rest has no disk or clock."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field

from uavmec.rollout.shelf import MemoryShelf, Shelf

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Host:
    shelf: Shelf = field(default_factory=MemoryShelf)
    defer: Callable[[Callable[[], None]], object] = lambda work: work()  # off the slot, in order
    clock_s: Callable[[], float] = lambda: 0.0

    def store(self, write: Callable[[], None]) -> None:
        """Off the slot. A full disk must not stop a node from serving."""

        def attempt() -> None:
            try:
                write()
            except OSError as error:
                _log.warning("%s cannot be written: %s", self.shelf, error.strerror)

        self.defer(attempt)
