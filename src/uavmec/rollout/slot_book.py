"""Reports, which come late and out of order, as whole slots."""

from collections.abc import Iterator
from typing import Generic, TypeVar

LATE_SLOTS = 20  # for which a node keeps a report, and the ground asks for one that it lacks
_JUMP_SLOTS = 400
Item = TypeVar("Item")


class SlotBook(Generic[Item]):
    """Hands out slots in order, each when it is complete or no longer waited for."""

    def __init__(self, nodes: int, late_slots: int = LATE_SLOTS) -> None:
        self._nodes, self._late_slots = nodes, late_slots
        self._open: dict[int, dict[str, Item]] = {}
        self._next = 0
        self.now = -1  # the latest slot that any node has reported

    def add(self, node: str, slot: int, item: Item) -> Iterator[tuple[int, dict[str, Item]]]:
        if self.now < 0 or slot > self.now + _JUMP_SLOTS:
            self._next, self._open = slot, {}
        self.now = max(self.now, slot)
        if slot >= self._next:
            self._open.setdefault(slot, {})[node] = item
        while (
            len(self._open.get(self._next, ())) == self._nodes
            or self._next + self._late_slots < self.now
        ):
            self._next += 1
            yield self._next - 1, self._open.pop(self._next - 1, {})

    def rest(self) -> list[tuple[int, dict[str, Item]]]:
        """The slots that are still waited for, at the end."""
        rest, self._open, self._next = sorted(self._open.items()), {}, self.now + 1
        return rest
