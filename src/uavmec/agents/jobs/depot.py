"""A server's jobs: it puts them together, says each slot which it has, and returns the answers."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from msgspec.structs import replace

from uavmec.agents.jobs.custodian import LOST_AFTER_SLOTS, Custodian
from uavmec.agents.jobs.job import BYTES_PER_MB, Job
from uavmec.agents.messages import Answer, Custody, Message, Piece, Receipt, Work
from uavmec.agents.schedule import PHASES, Phase
from uavmec.agents.transfers import BYTES_IN_A_SLOT

if TYPE_CHECKING:
    from uavmec.agents.worker import Worker

_ANSWER_SLOTS = 60  # for which an answer is repeated


@dataclass(slots=True)
class _Arriving:
    first: Piece
    source: str
    heard_slot: int = 0
    contents: dict[int, bytes] = field(default_factory=dict)  # by offset

    @property
    def length(self) -> int:
        return sum(map(len, self.contents.values()))


@dataclass(slots=True)
class _Returning:
    answer: Answer
    since_slot: int
    due_tick: int = 0


class Depot(Custodian):
    def __init__(self, node: "Worker") -> None:
        super().__init__(node)
        self._arriving: dict[int, _Arriving] = {}  # by task
        self._returning: dict[tuple[str, int], _Returning] = {}  # by recipient and job

    @property
    def is_busy(self) -> bool:
        held = self._arriving or self._returning or self.running or self.entrusted
        return bool(held) or self.node.queues.has_jobs or self.node.has(Receipt)

    def arriving_mb(self) -> float:
        return sum(one.length for one in self._arriving.values()) / BYTES_PER_MB

    def take_pieces(self, work: Work) -> float:
        node, source = self.node, work.stamp.sender
        for piece in work.pieces:
            one = self._arriving.setdefault(piece.task, _Arriving(piece, source))
            one.contents[piece.offset], one.heard_slot = piece.content, node.slot
            if one.length >= max(piece.size, 1):
                del self._arriving[piece.task]
                payload = b"".join(content for _, content in sorted(one.contents.items()))
                about = piece.job, work.owner, piece.handler, payload[: piece.size], piece.born_slot
                marks = [*piece.marks, self.mark("queue")]
                node.queues.add(
                    Job(*about, piece.expires_tick, marks, piece.task, node.slot, source)
                )
        if work.pieces and not work.segments:
            return 0.0
        return work.mb - sum(len(piece.content) for piece in work.pieces) / BYTES_PER_MB

    def on_answer(self, answer: Answer, source: str) -> None:
        self._returning.setdefault((source, answer.job), _Returning(answer, self.node.slot))

    def attend(self, phase: Phase) -> Iterator[Message]:
        node = self.node
        for receipt in node.take(Receipt):
            for job in receipt.jobs:
                self._returning.pop((receipt.stamp.sender, job), None)
        if phase == Phase.ACK:
            self._forget()
            yield from self._tell_custody()
        for (recipient, _), one in self._returning.items():
            if node.tick >= one.due_tick:
                one.due_tick = node.tick + PHASES * (1 + len(one.answer.output) // BYTES_IN_A_SLOT)
                yield node.to(recipient, replace(one.answer))

    def _forget(self) -> None:
        """Their terminals send again what they still want."""
        node = self.node
        self.lost()
        self.restart_stalled()
        for job in (*node.queues.jobs(), *self.running):
            if job.expires_tick < node.tick:
                self.give_up(job)
        for task, one in list(self._arriving.items()):
            if one.heard_slot + LOST_AFTER_SLOTS <= node.slot:
                node.drop(self._arriving.pop(task).length / BYTES_PER_MB, [])
        oldest = node.slot - _ANSWER_SLOTS
        self._returning = {
            key: one for key, one in self._returning.items() if one.since_slot > oldest
        }

    def _tell_custody(self) -> Iterator[Message]:
        held: dict[str, list[int]] = defaultdict(list)
        for source, job in (
            *((one.source, one.first.job) for one in self._arriving.values()),
            *((one.source, one.id) for one in (*self.node.queues.jobs(), *self.running)),
            *((one.source, job) for job, one in self.entrusted.items()),
            *self._returning,
        ):
            held[source].append(job)
        return (self.node.to(source, Custody(jobs)) for source, jobs in held.items())
