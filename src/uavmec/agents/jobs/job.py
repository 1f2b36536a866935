"""One copy of a job, on one node."""

from dataclasses import dataclass
from typing import NamedTuple

from uavmec.agents.messages import Mark, Segment

BYTES_PER_MB = 125_000


@dataclass(slots=True, eq=False)
class Job:
    id: int
    owner: int  # its queue on this node
    handler: str
    payload: bytes
    born_slot: int
    expires_tick: int
    marks: list[Mark]
    task: int  # this copy's id
    queued_slot: int
    source: str = ""  # the node that waits for its answer, unless it is on its terminal
    stays: bool = False  # it is not to be sent
    place: str = ""  # where it has been begun
    done_bytes: int = 0
    moved_slot: int = 0

    @property
    def size(self) -> int:
        """An empty job counts as one byte, so that it has a place in the queue."""
        return max(len(self.payload), 1)

    @property
    def left_bytes(self) -> int:
        return self.size - self.done_bytes


class Cut(NamedTuple):
    job: Job
    offset: int
    length: int

    @property
    def is_last(self) -> bool:
        return self.offset + self.length == self.job.size

    def segment(self) -> Segment:
        amounts = self.offset, self.length, self.job.size
        offset_mb, mb, task_mb = (one / BYTES_PER_MB for one in amounts)
        return Segment(self.job.task, offset_mb, mb, task_mb, self.job.born_slot)
