"""A terminal's jobs. It keeps each until it is answered, and gives it exactly one outcome."""

import math
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING

from uavmec.agents.jobs.custodian import Custodian
from uavmec.agents.jobs.job import BYTES_PER_MB, Cut, Job
from uavmec.agents.messages import Answer, Mark, Message
from uavmec.agents.schedule import PHASES, Phase, start_s
from uavmec.jobs import outcome
from uavmec.jobs.outcome import JobError, JobResult, Leg

if TYPE_CHECKING:
    from uavmec.agents.worker import Worker

_ATTEMPTS_ELSEWHERE = 3  # then a job stays on its terminal


@dataclass(eq=False)
class Ticket:
    id: int
    handler: str
    payload: bytes
    deadline_s: float
    outcome: Future[JobResult] = field(default_factory=Future)
    attempts: int = 0
    first_tick: int | None = None
    copy: Job | None = None  # the latest; None while it waits to join the queue


class Desk(Custodian):
    def __init__(self, node: "Worker") -> None:
        super().__init__(node)
        self._tickets: dict[int, Ticket] = {}
        self._tick_s = start_s(1, node.run.scenario.slot_s)

    @property
    def is_busy(self) -> bool:
        return bool(self._tickets)

    def submit(self, handler: str, payload: bytes, deadline_s: float | None = None) -> Ticket:
        """Raises a `JobError` for a job that it does not take."""
        node, tickets = self.node, self._tickets.values()
        outcome.check_job(payload, deadline_s)
        if handler not in self.runner.names:
            known = ", ".join(self.runner.names) or "none"
            shown = handler[: outcome.MAX_NAME_LETTERS]
            raise JobError(
                "unknown_handler", f"{node.name} has no handler {shown!r}; it has {known}"
            )
        open_bytes = len(payload) + sum(len(one.payload) for one in tickets)
        if len(tickets) >= outcome.MAX_OPEN_JOBS or open_bytes > outcome.MAX_OPEN_BYTES:
            raise JobError("full", f"{node.name} has {len(tickets)} jobs open; wait for an answer")
        usual_s = outcome.USUAL_DEADLINE_SLOTS * node.run.scenario.slot_s
        ticket = Ticket(node.new_id(), handler, payload, deadline_s or usual_s)
        self._tickets[ticket.id] = ticket
        return ticket

    def holder(self, ticket: Ticket) -> str:
        return one.holder if (one := self.entrusted.get(ticket.id)) else self.node.name

    def fail(self, ticket: Ticket, reason: outcome.Reason, detail: str) -> None:
        if self._close(ticket):
            self.node.counts.jobs_failed += 1
            ticket.outcome.set_exception(JobError(reason, detail))

    def shut(self, why: str) -> None:
        for ticket in list(self._tickets.values()):
            self.fail(ticket, "terminal_lost", f"{self.node.name} {why}")

    def note_overdue(self, cuts: list[Cut]) -> None:
        for cut in cuts:
            self.node.report.dropped.append(cut.segment())
            self.fail(self._tickets[cut.job.id], "deadline", "it waited for terminals.deadline_s")

    def join(self) -> None:
        """With the slot's other arrivals: the new jobs, and those that must be sent again."""
        node = self.node
        for job in self.restart_stalled():
            self._count_attempt(self._tickets[job.id], job)
        for lost in self.lost():
            self._tickets[lost].copy = None
        for ticket in [one for one in self._tickets.values() if one.copy is None]:
            first_tick = self._first_tick(ticket)
            marks = [Mark("retries" if ticket.attempts else "queue", node.name, first_tick)]
            marks += [self.mark("queue")] * bool(ticket.attempts)
            about = ticket.id, 0, ticket.handler, ticket.payload
            times = first_tick // PHASES, self._expires_tick(ticket)
            job = Job(*about, *times, marks, node.new_id(), node.slot + 1)
            self._count_attempt(ticket, job)
            node.queues.add(job)
            node.report.terms.arrived_mb += job.size / BYTES_PER_MB

    def on_answer(self, answer: Answer, source: str) -> None:
        if (ticket := self._tickets.get(answer.job)) is None:
            return  # it ran twice, or too late
        if answer.error:
            error = JobError(answer.error, f"on {answer.ran_on}, {answer.detail}")
            self.fail(ticket, error.reason, error.detail)
            return
        self._close(ticket)
        self.node.counts.jobs_answered += 1
        legs = tuple(
            Leg(mark.leg, mark.node, max(after.tick - mark.tick, 0) * self._tick_s)
            for mark, after in pairwise([*answer.marks, self.mark("")])
        )
        result = JobResult(answer.output, answer.ran_on, legs, answer.handler_s, ticket.attempts)
        ticket.outcome.set_result(result)

    def attend(self, phase: Phase) -> Iterator[Message]:
        for ticket in list(self._tickets.values()):
            if self.node.tick > self._expires_tick(ticket):
                where = f"no answer in {ticket.deadline_s:g} s; {self.holder(ticket)} had it"
                self.fail(ticket, "deadline", where)
        return iter(())

    def _first_tick(self, ticket: Ticket) -> int:
        """Not set as it is handed in, when a node that has just started may not know the time."""
        if ticket.first_tick is None:
            ticket.first_tick = self.node.tick
        return ticket.first_tick

    def _expires_tick(self, ticket: Ticket) -> int:
        return self._first_tick(ticket) + math.floor(ticket.deadline_s / self._tick_s + 1e-9)

    def _count_attempt(self, ticket: Ticket, job: Job) -> None:
        self.node.counts.jobs_resent += bool(ticket.attempts)
        job.stays = ticket.attempts >= _ATTEMPTS_ELSEWHERE
        ticket.copy, ticket.attempts = job, ticket.attempts + 1

    def _close(self, ticket: Ticket) -> bool:
        if self._tickets.pop(ticket.id, None) is None:
            return False
        self.entrusted.pop(ticket.id, None)
        if ticket.copy:
            self.give_up(ticket.copy)
        ticket.copy, ticket.payload = None, b""
        return True
