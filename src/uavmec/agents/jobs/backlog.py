"""A node's queues: the model's work, which may be cut anywhere, and jobs, which go to one place.

A budget is spent on the oldest work first, and passes over a job that does not fit. A job larger
than the whole budget is begun only if it would end about as soon as it has already waited.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from uavmec.agents.jobs.job import BYTES_PER_MB, Cut, Job
from uavmec.agents.messages import Segment
from uavmec.agents.queues import SegmentQueues
from uavmec.arrays import Floats

HERE = "here"
_HEAD_START_SLOTS = 2
_LEAST_PROGRESS = 1 / 64  # of a job, in a slot that counts as one in which it moved


class Drawn(NamedTuple):
    mb: float  # of both
    segments: list[Segment]
    cuts: list[Cut]


class Backlog:
    def __init__(self, owners: int) -> None:
        self.has_choice = False  # between places; without it there is nothing to wait for
        self._work = SegmentQueues(owners)
        self._jobs: dict[int, dict[int, Job]] = {}  # by owner and task
        self._job_bytes = np.zeros(owners, np.int64)

    @property
    def held_mb(self) -> Floats:
        work_mb = self._work.held_mb
        return work_mb + self._job_bytes / BYTES_PER_MB if self._jobs else work_mb

    @property
    def has_jobs(self) -> bool:
        return bool(self._jobs)

    def counted_mb(self) -> float:
        return self._work.counted_mb() + sum(job.left_bytes for job in self.jobs()) / BYTES_PER_MB

    def jobs(self) -> list[Job]:
        return [job for jobs in self._jobs.values() for job in jobs.values()]

    def put(self, owner: int, mb: float, segments: Iterable[Segment]) -> None:
        self._work.put(owner, mb, segments)

    def add(self, job: Job) -> None:
        self._jobs.setdefault(job.owner, {})[job.task] = job
        self._job_bytes[job.owner] += job.left_bytes

    def remove(self, job: Job) -> Cut | None:
        """What was left of it, if it was queued."""
        if self._jobs.get(job.owner, {}).get(job.task) is not job:
            return None
        return self._cut(job, job.left_bytes)

    def on_link(self, owner: int) -> Job | None:
        """An owner has one job at most that is partly sent."""
        return next((job for job in self._jobs_of(owner) if job.place not in ("", HERE)), None)

    def next_to_send(self, owner: int) -> Job | None:
        free = (job for job in self._jobs_of(owner) if not (job.place or job.stays))
        return self.on_link(owner) or next(free, None)

    def draw(
        self, owner: int, budget_mb: float, place: str, slot: int, may_begin: bool = True
    ) -> Drawn:
        if owner not in self._jobs:
            return Drawn(budget_mb, self._work.take(owner, budget_mb), [])
        may_begin &= place == HERE or not self.on_link(owner)
        left_mb, segments, cuts = budget_mb, list[Segment](), []
        for job in self._in_turn(owner, place):
            if not job.place:
                left_mb -= self._take_work(owner, left_mb, job.born_slot, segments)
            room = int(min(left_mb * BYTES_PER_MB + 1e-3, job.left_bytes))
            if room <= 0:
                break
            if room < job.left_bytes and not job.place:
                # A job begun with a link's leftover would keep that link busy for ever.
                first = place == HERE or left_mb == budget_mb
                waited = _HEAD_START_SLOTS + slot - job.queued_slot if self.has_choice else math.inf
                if not (may_begin and first and job.size <= waited * budget_mb * BYTES_PER_MB):
                    continue
            if not job.place or room >= _LEAST_PROGRESS * job.size:
                job.place, job.moved_slot = place, slot
            cuts.append(self._cut(job, room))
            left_mb -= room / BYTES_PER_MB
        left_mb -= self._take_work(owner, left_mb, math.inf, segments)
        return Drawn(budget_mb - left_mb, segments, cuts)

    def draw_oldest(self, owner: int, mb: float) -> Drawn:
        """Wherever it was begun, a job that has any part in the oldest `mb` goes whole."""
        if owner not in self._jobs:
            return Drawn(mb, self._work.take(owner, mb), [])
        left_mb, segments, cuts = mb, list[Segment](), []
        for job in self._jobs_of(owner):
            left_mb -= self._take_work(owner, left_mb, job.born_slot, segments)
            if left_mb * BYTES_PER_MB >= 1.0:
                cuts.append(self._cut(job, job.left_bytes))
                left_mb -= cuts[-1].length / BYTES_PER_MB
        left_mb -= self._take_work(owner, left_mb, math.inf, segments)
        return Drawn(mb - left_mb, segments, cuts)

    def _jobs_of(self, owner: int) -> list[Job]:
        return list(self._jobs.get(owner, {}).values())

    def _in_turn(self, owner: int, place: str) -> Iterator[Job]:
        jobs = sorted(self._jobs_of(owner), key=lambda job: (not job.place, job.born_slot))
        free = (job for job in jobs if place == HERE or not job.stays)
        return (job for job in free if job.place in ("", place))

    def _take_work(self, owner: int, mb: float, by_slot: float, out: list[Segment]) -> float:
        if (mb := self._work.older_mb(owner, by_slot, mb)) > 0.0:
            out += self._work.take(owner, mb)
        return max(mb, 0.0)

    def _cut(self, job: Job, length: int) -> Cut:
        cut = Cut(job, job.done_bytes, length)
        job.done_bytes += length
        self._job_bytes[job.owner] -= length
        if cut.is_last:
            del self._jobs[job.owner][job.task]
            if not self._jobs[job.owner]:
                del self._jobs[job.owner]
        return cut
