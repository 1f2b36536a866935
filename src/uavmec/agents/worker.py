"""A node that holds work: its queues, its transfers and its telemetry.

Work is never in no place. A sender keeps a transfer, and repeats it each slot, until it is
acknowledged. A receiver remembers the transfers that their sender may still repeat.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from uavmec.agents.agent import Agent
from uavmec.agents.authentication import telemetry_tag
from uavmec.agents.messages import Ack, Command, Message, Parcel, Segment, Telemetry, Work
from uavmec.agents.queues import SegmentQueues
from uavmec.agents.roster import GROUND, Run, number_of
from uavmec.arrays import Floats
from uavmec.physics.queues import estimated_server_delay_s, total
from uavmec.rollout.follower import Follower
from uavmec.rollout.signing import Refused, Signed
from uavmec.worlds.figures import Terms


class Worker(Agent):
    def __init__(self, name: str, run: Run, boot_id: int, follower: Follower, owners: int) -> None:
        super().__init__(name, run, boot_id)
        self.follower = follower
        self.queues = SegmentQueues(owners)
        self.report = Telemetry()  # filled in as the slot goes on
        self._totals = Terms()
        self._open: dict[int, Work] = {}
        # By sender and boot: the oldest transfer that may be open, and those accepted since.
        self._accepted: dict[tuple[str, int], tuple[int, set[int]]] = {}

    def receive(self, message: Message) -> None:
        """What the ground sends is judged by its signature, whatever its stamp says."""
        try:
            if isinstance(message, Command):
                self.follower.take_directive(Signed(message.content, message.successions))
            elif isinstance(message, Parcel):
                self.follower.take_package(message.version, message.package)
            else:
                super().receive(message)
        except Refused as refused:
            self.refused_messages += 1
            self.follower.refusal = str(refused)

    def ship(self, recipient: str, owner: int, mb: float, segments: list[Segment]) -> Work:
        transfer = self.new_id()
        earlier = (old for old, work in self._open.items() if work.stamp.recipient == recipient)
        work = self.to(recipient, Work(transfer, next(earlier, transfer), owner, mb, segments))
        self._open[transfer] = work
        return work

    def ship_again(self) -> Iterator[Message]:
        self._settle()
        for work in self._open.values():
            yield self.to(work.stamp.recipient, replace(work))

    def accept_work(self) -> tuple[list[Work], list[Ack]]:
        """The transfers that are new, and an acknowledgement of every one that came."""
        fresh, acks = [], []
        for work in sorted(self.take(Work), key=_in_simulator_order):
            sender = work.stamp.sender, work.stamp.boot_id
            oldest, seen = self._accepted.get(sender, (0, set()))
            if work.transfer >= oldest and work.transfer not in seen:
                fresh.append(work)
            oldest = max(oldest, work.oldest_open)
            self._accepted[sender] = (
                oldest,
                {old for old in (*seen, work.transfer) if old >= oldest},
            )
            acks.append(self.to(work.stamp.sender, Ack(work.transfer)))
        return fresh, acks

    def serve(self, served_mb: Floats) -> None:
        slot_s = self.run.scenario.slot_s
        delay_s = estimated_server_delay_s(self.queues.held_mb, served_mb, slot_s)
        self.report.terms.estimated_delay_s += delay_s
        for owner in np.flatnonzero(served_mb).tolist():
            self.finish(float(served_mb[owner]), self.queues.take(owner, served_mb[owner]))

    def finish(self, mb: float, segments: list[Segment]) -> None:
        self.report.terms.completed_mb += mb
        self.report.finished += segments

    def close_slot(self) -> Telemetry:
        self._settle()
        report, self.report = self.report, Telemetry()
        report.terms.backlog_mb = total(self.queues.held_mb)
        self._totals.add(report.terms)
        report.totals = replace(self._totals)
        report.queued_mb = self.queues.counted_mb()
        report.open_transfers = list(self._open)
        report.open_mb = [work.mb for work in self._open.values()]
        report.accepted_transfers = [one for _, seen in self._accepted.values() for one in seen]
        report.late_messages, report.refused_messages = self.late_messages, self.refused_messages
        report.standing = self.follower.standing()
        self.to(GROUND, report)
        if keys := self.follower.keys:
            report.stamp = report.stamp._replace(auth=telemetry_tag(keys.report_key, report))
        return report

    def _settle(self) -> None:
        for ack in self.take(Ack):
            self._open.pop(ack.transfer, None)


def _in_simulator_order(work: Work) -> tuple[int, int]:
    return number_of(work.stamp.sender), work.transfer
