"""FIFO queues of task segments."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable

import numpy as np

from uavmec.agents.messages import Segment
from uavmec.physics.queues import DUST_MB


class SegmentQueues:
    """One queue for each owner of work.

    `held_mb` follows the simulator's arithmetic rather than summing the segments, whose rounding
    would differ, and in time change a ranking.
    """

    def __init__(self, owners: int) -> None:
        self.held_mb = np.zeros(owners)
        self._segments: dict[int, deque[Segment]] = defaultdict(deque)

    def put(self, owner: int, mb: float, segments: Iterable[Segment]) -> None:
        self.held_mb[owner] += mb
        self._segments[owner].extend(segments)

    def take(self, owner: int, mb: float) -> list[Segment]:
        """The oldest `mb`, splitting a segment where need be."""
        self.held_mb[owner] = left_mb = self.held_mb.item(owner) - mb
        queue, taken = self._segments[owner], []
        mb = mb if left_mb > 0.0 else math.inf
        while queue and mb > 0.0:
            head = queue[0]
            if head.mb <= mb + DUST_MB:
                taken.append(queue.popleft())
            elif mb > DUST_MB:
                task, offset_mb, head_mb, task_mb, born_slot = head
                taken.append(Segment(task, offset_mb, mb, task_mb, born_slot))
                queue[0] = Segment(task, offset_mb + mb, head_mb - mb, task_mb, born_slot)
            mb -= head.mb
        return taken

    def older_mb(self, owner: int, slot: float, most_mb: float) -> float:
        """How much at the queue's head was born by `slot`, up to `most_mb`."""
        older_mb = 0.0
        for segment in self._segments[owner]:
            if older_mb >= most_mb or segment.born_slot > slot:
                return min(older_mb, most_mb)
            older_mb += segment.mb
        return min(float(self.held_mb[owner]), most_mb)

    def counted_mb(self) -> float:
        """What the segments really add up to, for the ledger."""
        return math.fsum([segment.mb for queue in self._segments.values() for segment in queue])
