"""Work between nodes. It is never in no place, and no boot takes a transfer twice.

A sender keeps a transfer, and repeats it, until it is acknowledged. A receiver remembers the
transfers that their sender may still repeat. Both count what has passed between their two boots.
A repeat goes at once, and its airtime is taken from the link's next budgets.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from uavmec.agents.agent import Agent
from uavmec.agents.messages import Ack, Piece, Segment, Telemetry, Work
from uavmec.agents.schedule import PHASES
from uavmec.scenario.roster import number_of

_EAGER_REPEATS, _LONGEST_WAIT_SLOTS = 6, 8
BYTES_IN_A_SLOT = 1_000_000  # a larger message is given longer to arrive
_SILENT_SLOTS = 3


@dataclass(slots=True)
class _Open:
    work: Work
    due_slot: int = 0
    repeats: int = 0
    aimed_tick: int = -1  # of the answer that named the boot which it is for


class Transfers:
    def __init__(self, node: Agent) -> None:
        self._node = node
        self._open: dict[int, _Open] = {}
        self._asked_slot: dict[str, int] = {}  # since when each recipient has not answered
        self._owed_mb: dict[str, float] = {}  # by recipient
        # By the sender's boot: the oldest transfer that may be open, and those accepted since.
        self._accepted: dict[int, tuple[int, set[int]]] = {}
        self._received_mb: dict[int, float] = defaultdict(float)
        self._delivered_mb: dict[int, float] = defaultdict(float)

    def ship(
        self, recipient: str, owner: int, mb: float, segments: list[Segment], pieces: list[Piece]
    ) -> Work:
        node, transfer = self._node, self._node.new_id()
        earlier = (old for old, one in self._open.items() if one.work.stamp.recipient == recipient)
        work = Work(transfer, next(earlier, transfer), owner, mb, segments, pieces, node.tick)
        self._open[transfer] = _Open(work)
        return self._send(recipient, self._open[transfer])

    def ship_again(self) -> Iterator[Work]:
        self._settle()
        for one in self._open.values():
            if self._node.slot >= one.due_slot:
                one.work, one.repeats = replace(one.work), one.repeats + 1
                self._node.counts.repeated_mb += one.work.mb
                recipient = one.work.stamp.recipient
                if not self.is_silent(recipient):  # or one that returns would find its link shut
                    self._owed_mb[recipient] = self._owed_mb.get(recipient, 0.0) + one.work.mb
                yield self._send(recipient, one)

    def repay(self, recipient: str, budget_mb: float) -> float:
        """Returns the part of a link's budget that goes to its repeats."""
        owed_mb = self._owed_mb.pop(recipient, 0.0)
        if owed_mb > budget_mb:
            self._owed_mb[recipient] = owed_mb - budget_mb
        return min(owed_mb, budget_mb)

    def is_silent(self, recipient: str) -> bool:
        return self._asked_slot.get(recipient, self._node.slot) + _SILENT_SLOTS <= self._node.slot

    def accept(self) -> tuple[list[Work], list[Ack]]:
        """The transfers that are new, and an answer to every one that came."""
        node, fresh, acks = self._node, [], []
        for work in sorted(node.take(Work), key=_in_simulator_order):
            # An earlier boot may have taken it, and that one's answer may yet close it.
            since_my_start = work.first_tick >= node.first_tick
            mine = work.for_boot == node.boot_id if work.for_boot else since_my_start
            if mine and self._is_new(work):
                fresh.append(work)
                self._received_mb[work.stamp.boot_id] += work.mb
            acks.append(node.to(work.stamp.sender, Ack(work.transfer, mine)))
        return fresh, acks

    def tell(self, report: Telemetry) -> None:
        self._settle()
        report.open_transfers = list(self._open)
        report.open_mb = [one.work.mb for one in self._open.values()]
        report.accepted_transfers = [one for _, seen in self._accepted.values() for one in seen]
        report.senders, report.received_mb = [*self._received_mb], [*self._received_mb.values()]
        report.recipients = [*self._delivered_mb]
        report.delivered_mb = [*self._delivered_mb.values()]

    def _send(self, recipient: str, one: _Open) -> Work:
        slot, size = self._node.slot, sum(len(piece.content) for piece in one.work.pieces)
        backing_off = min(max(one.repeats - _EAGER_REPEATS, 0), _LONGEST_WAIT_SLOTS - 1)
        one.due_slot = slot + 1 + max(backing_off, size // BYTES_IN_A_SLOT)
        self._asked_slot.setdefault(recipient, slot)
        return self._node.to(recipient, one.work)

    def _is_new(self, work: Work) -> bool:
        oldest, seen = self._accepted.get(work.stamp.boot_id, (0, set()))
        new = work.transfer >= oldest and work.transfer not in seen
        oldest = max(oldest, work.oldest_open)
        still_open = {old for old in (*seen, work.transfer) if old >= oldest}
        self._accepted[work.stamp.boot_id] = oldest, still_open
        return new

    def _settle(self) -> None:
        for ack in self._node.take(Ack):
            self._asked_slot.pop(ack.stamp.sender, None)
            one, boot = self._open.get(ack.transfer), ack.stamp.boot_id
            if one is None or one.work.stamp.recipient != ack.stamp.sender:
                continue
            if ack.held and one.work.for_boot in (0, boot):
                del self._open[ack.transfer]
                self._delivered_mb[boot] += one.work.mb
            elif (tick := ack.stamp.slot * PHASES + ack.stamp.phase) > one.aimed_tick:
                one.work, one.aimed_tick, one.due_slot = replace(one.work, for_boot=boot), tick, 0


def _in_simulator_order(work: Work) -> tuple[int, int]:
    return number_of(work.stamp.sender), work.transfer
