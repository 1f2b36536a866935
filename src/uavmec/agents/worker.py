"""A node that holds work: its queues, its transfers, its jobs and its telemetry."""

from collections import deque
from collections.abc import Iterable, Iterator
from copy import copy

import numpy as np

from uavmec.agents.agent import Agent
from uavmec.agents.authentication import Seal
from uavmec.agents.jobs.backlog import HERE, Backlog
from uavmec.agents.jobs.custodian import Custodian
from uavmec.agents.jobs.depot import Depot
from uavmec.agents.messages import Command, Message, Parcel, Recall, Segment, Telemetry, Work
from uavmec.agents.run import Run
from uavmec.agents.schedule import PHASES, Phase
from uavmec.agents.transfers import Transfers
from uavmec.arrays import Floats
from uavmec.physics.queues import estimated_server_delay_s, total
from uavmec.rollout.follower import Follower
from uavmec.rollout.signing import Refused, Signed, Unsigned
from uavmec.rollout.slot_book import LATE_SLOTS
from uavmec.scenario.roster import GROUND
from uavmec.worlds.figures import Terms


class Worker(Agent):
    def __init__(self, name: str, run: Run, boot_id: int, follower: Follower, owners: int) -> None:
        seal = Seal(name, follower.keys.key_for) if follower.keys else None
        super().__init__(name, run, boot_id, seal)
        self.follower = follower
        self.queues, self.first_owner = Backlog(owners), 0  # whose the first queue is
        self.transfers = Transfers(self)
        self.report = Telemetry()  # filled in as the slot goes on
        self.jobs: Custodian = Depot(self)
        self._totals = Terms()
        self._reports: deque[Telemetry] = deque(maxlen=LATE_SLOTS)

    def receive(self, message: Message, own_tick: float | None = None) -> None:
        """The ground's commands are judged by their signature, whatever their stamp says."""
        try:
            if isinstance(message, Command):
                self.follower.take_directive(Signed(message.content, message.successions))
            elif isinstance(message, Parcel):
                self.follower.take_package(message.version, message.package)
            else:
                super().receive(message, own_tick)
        except Refused as refused:
            self.counts.refused_messages += 1
            self.counts.unauthentic_messages += isinstance(refused, Unsigned)
            self.follower.refusal = str(refused)

    def step(self, phase: Phase) -> Iterable[Message]:
        return [*self.act(phase), *self.jobs.tend(phase)]

    def linger(self) -> Iterable[Message]:
        """No later report would show the ground that the last was lost."""
        return [*self._recalled(), *list(self._reports)[-1:]]

    def compute(self, owner: int, budget_mb: float) -> float:
        """Returns the Mb used, which are fewer if a job did not fit."""
        drawn = self.queues.draw(owner, budget_mb, HERE, self.slot)
        self.finish(drawn.mb, drawn.segments)
        self.jobs.note_computed(drawn.cuts)
        return drawn.mb

    def send(
        self, recipient: str, owner: int, budget_mb: float, may_begin: bool = True
    ) -> Work | None:
        drawn = self.queues.draw(owner, budget_mb, recipient, self.slot, may_begin)
        if drawn.mb <= 0.0:
            return None
        self.report.sent_to += [recipient] * (recipient not in self.report.sent_to)
        pieces = self.jobs.note_sent(drawn.cuts, recipient)
        return self.transfers.ship(
            recipient, self.first_owner + owner, drawn.mb, drawn.segments, pieces
        )

    def take_in(self) -> tuple[Floats, list[Message]]:
        """Queue what was sent to it. Returns the Mb of each owner, and the acknowledgements."""
        received_mb = np.zeros(len(self.queues.held_mb))
        fresh, acks = self.transfers.accept()
        for work in fresh:
            self.queues.put(work.owner, self.jobs.take_pieces(work), work.segments)
            received_mb[work.owner] += work.mb
        return received_mb, list(acks)

    def serve(self, budget_mb: Floats) -> Floats:
        """Returns the Mb served of each owner."""
        held_mb, served_mb = self.queues.held_mb.copy(), np.zeros(len(budget_mb))
        for owner in np.flatnonzero(budget_mb).tolist():
            served_mb[owner] = self.compute(owner, float(budget_mb[owner]))
        delay_s = estimated_server_delay_s(held_mb, served_mb, self.run.scenario.slot_s)
        self.report.terms.estimated_delay_s += delay_s
        return served_mb

    def finish(self, mb: float, segments: list[Segment]) -> None:
        self.report.terms.completed_mb += mb
        self.report.finished += segments

    def drop(self, mb: float, segments: list[Segment]) -> None:
        self.report.terms.dropped_mb += mb
        self.report.dropped += segments

    def close_slot(self) -> Iterator[Message]:
        report, self.report = self.report, Telemetry()
        self.transfers.tell(report)
        arriving_mb = self.jobs.arriving_mb()
        report.terms.backlog_mb = total(self.queues.held_mb) + arriving_mb
        self._totals.add(report.terms)
        report.totals, report.counts = copy(self._totals), copy(self.counts)
        report.queued_mb = self.queues.counted_mb() + arriving_mb
        report.first_slot, report.standing = self.first_tick // PHASES, self.follower.standing()
        yield from self._recalled()
        self._reports.append(report)
        yield self.to(GROUND, report)

    def _recalled(self) -> list[Telemetry]:
        slots = {slot for recall in self.take(Recall) for slot in recall.slots}
        return [one for one in self._reports if one.stamp.slot in slots] if slots else []
