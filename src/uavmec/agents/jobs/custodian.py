"""What terminals and servers share: running jobs, sending them on, and minding who has them."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from uavmec.agents.jobs.job import BYTES_PER_MB, Cut, Job
from uavmec.agents.messages import Answer, Custody, Mark, Message, Piece, Receipt, Work
from uavmec.agents.schedule import Phase
from uavmec.jobs.runner import InlineRunner, Ran, Runner

if TYPE_CHECKING:
    from uavmec.agents.worker import Worker

LOST_AFTER_SLOTS = 8  # in which a job's holder has not named it
STALLED_AFTER_SLOTS = 4  # in which a job that is partly sent has not moved


class Entrusted(NamedTuple):
    holder: str
    heard_slot: int
    source: str


class Custodian(ABC):
    def __init__(self, node: "Worker") -> None:
        self.node = node
        self.runner: Runner = InlineRunner({})
        self.running: dict[Job, Future[Ran]] = {}
        self.entrusted: dict[int, Entrusted] = {}  # by job

    @property
    @abstractmethod
    def is_busy(self) -> bool: ...

    @abstractmethod
    def on_answer(self, answer: Answer, source: str) -> None: ...

    @abstractmethod
    def attend(self, phase: Phase) -> Iterator[Message]: ...

    def take_pieces(self, work: Work) -> float:
        """Returns the Mb of the transfer that are not of jobs."""
        return work.mb

    def arriving_mb(self) -> float:
        """Of jobs that have yet to come in whole."""
        return 0.0

    def tend(self, phase: Phase) -> list[Message]:
        """After the node's own part of each phase."""
        node = self.node
        if not (self.is_busy or node.has(Answer) or node.has(Custody)):
            return []
        self._hear_custody()
        receipts: dict[str, list[int]] = defaultdict(list)
        for answer in node.take(Answer):
            receipts[answer.stamp.sender].append(answer.job)
            self.entrusted.pop(answer.job, None)
            self.on_answer(answer, node.run.roster.terminals[answer.owner])
        for job in [job for job, future in self.running.items() if future.done()]:
            output, error, detail, seconds = self.running.pop(job).result()
            marks = [*job.marks, self.mark("return")]
            answer = Answer(job.id, job.owner, node.name, output, error, detail, seconds, marks)
            self.on_answer(answer, job.source)
        return [*(node.to(one, Receipt(ids)) for one, ids in receipts.items()), *self.attend(phase)]

    def mark(self, leg: str) -> Mark:
        return Mark(leg, self.node.name, self.node.tick)

    def note_computed(self, cuts: list[Cut]) -> None:
        """A handler starts once the model's processor has been through its job."""
        for cut in cuts:
            job = cut.job
            self.node.report.finished.append(cut.segment())
            job.marks += [self.mark("compute")] * (cut.offset == 0)
            if cut.is_last:
                job.marks.append(self.mark("handler"))
                self.running[job] = self._start(job)

    def note_sent(self, cuts: list[Cut], holder: str) -> list[Piece]:
        pieces = []
        for job, offset, length in cuts:
            job.marks += [self.mark("backhaul" if job.source else "uplink")] * (offset == 0)
            content = (job.payload or b"\0")[offset : offset + length]
            about = job.task, job.id, job.handler, len(job.payload), offset
            pieces.append(Piece(*about, content, job.born_slot, job.expires_tick, list(job.marks)))
            if offset + length == job.size:
                self.entrusted[job.id] = Entrusted(holder, self.node.slot, job.source)
        return pieces

    def lost(self) -> list[int]:
        """The jobs that their holders no longer answer for. They are forgotten here."""
        slot = self.node.slot - LOST_AFTER_SLOTS
        lost = [job for job, one in self.entrusted.items() if one.heard_slot <= slot]
        for job in lost:
            del self.entrusted[job]
        return lost

    def restart_stalled(self) -> list[Job]:
        """What had been sent of each arrives again, and its receiver drops that in time."""
        node, fresh = self.node, []
        links = map(node.queues.on_link, {job.owner for job in node.queues.jobs()})
        for job in filter(None, links):
            if job.moved_slot + STALLED_AFTER_SLOTS <= node.slot:
                node.report.terms.arrived_mb += job.done_bytes / BYTES_PER_MB
                node.queues.remove(job)
                anew = replace(
                    job, task=node.new_id(), place="", done_bytes=0, marks=job.marks[:-1]
                )
                node.queues.add(anew)
                fresh.append(anew)
        return fresh

    def give_up(self, job: Job) -> None:
        if cut := self.node.queues.remove(job):
            self.node.drop(cut.length / BYTES_PER_MB, [cut.segment()])
        if future := self.running.pop(job, None):
            future.cancel()

    def _start(self, job: Job) -> Future[Ran]:
        if job.handler in self.runner.names:
            return self.runner.start(job.handler, job.payload)
        future = Future[Ran]()
        future.set_result(Ran(b"", "unknown_handler", f"it has no handler {job.handler!r}"))
        return future

    def _hear_custody(self) -> None:
        for custody in self.node.take(Custody):
            for job in custody.jobs:
                one = self.entrusted.get(job)
                if one and one.holder == custody.stamp.sender:
                    slot = max(one.heard_slot, custody.stamp.slot)
                    self.entrusted[job] = one._replace(heard_slot=slot)
