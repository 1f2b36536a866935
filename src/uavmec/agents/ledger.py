"""The run's books, from each boot's last report."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from uavmec.agents.messages import Segment, Telemetry
from uavmec.worlds.figures import Terms

_FORGOTTEN_AFTER_SLOTS = 2_000  # a task of which nothing more is heard was lost with its holder


def balance(
    alive: Sequence[Telemetry], gone: Sequence[Telemetry]
) -> tuple[Terms, tuple[float, float]]:
    """The totals, and the Mb queued and lost.

    What a boot took in and sent on after its last report is known from its peers' counts. Between
    living nodes that report the same slot nothing is made up for, so a fault there shows.
    """
    totals = Terms()
    for report in (*alive, *gone):
        totals.add(report.totals)
    slots = {report.stamp.boot_id: report.stamp.slot for report in alive}
    unreported_mb: dict[tuple[int, int], float] = defaultdict(float)
    for report in (*alive, *gone):
        own = report.stamp.boot_id
        for recipient, mb in zip(report.recipients, report.delivered_mb, strict=True):
            unreported_mb[own, recipient] += mb
        for sender, mb in zip(report.senders, report.received_mb, strict=True):
            unreported_mb[sender, own] -= mb

    accepted = {(one, r.stamp.slot) for r in alive for one in r.accepted_transfers}
    queued, lost = [r.queued_mb for r in alive], [r.queued_mb + sum(r.open_mb) for r in gone]
    for report in alive:
        transfers = zip(report.open_transfers, report.open_mb, strict=True)
        queued += [mb for one, mb in transfers if (one, report.stamp.slot) not in accepted]
    for (sender, recipient), mb in unreported_mb.items():
        if sender not in slots or recipient not in slots:
            lost.append(mb)
        elif slots[sender] != slots[recipient]:
            queued.append(mb)
    queued_mb, lost_mb = math.fsum(queued), math.fsum(lost)
    # Less than none means work whose arrival was never reported, or that two boots both took.
    totals.arrived_mb -= min(queued_mb, 0.0) + min(lost_mb, 0.0)
    return totals, (max(queued_mb, 0.0), max(lost_mb, 0.0))


class TaskDelays:
    """Puts tasks together again from the segments that nodes report as finished or dropped."""

    def __init__(self) -> None:
        self.by_delay: Counter[int] = Counter()
        # Mb left, last slot, any dropped. The longest unheard of come first.
        self._partial: dict[int, tuple[float, int, bool]] = {}

    def note(self, finished: list[Segment], dropped: list[Segment], slot: int) -> None:
        partial = self._partial
        for segments, dropping in ((finished, False), (dropped, True)):
            for task, _, mb, task_mb, born_slot in segments:
                left_mb, last_slot, spoilt = partial.pop(task, (task_mb, slot, False))
                left_mb, last_slot, spoilt = left_mb - mb, max(last_slot, slot), spoilt or dropping
                if left_mb > 1e-12 * task_mb:
                    partial[task] = left_mb, last_slot, spoilt
                elif not spoilt:
                    self.by_delay[last_slot - born_slot] += 1
        while partial and partial[task := next(iter(partial))][1] + _FORGOTTEN_AFTER_SLOTS < slot:
            del partial[task]
