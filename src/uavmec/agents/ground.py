"""The ground controller: it gathers telemetry, and runs rollouts. No slot waits for it."""

import hmac
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from uavmec.agents.agent import Agent
from uavmec.agents.authentication import as_report, telemetry_tag
from uavmec.agents.checks import is_sound
from uavmec.agents.coach import Coach
from uavmec.agents.messages import Command, Message, Parcel, Segment, Telemetry
from uavmec.agents.roster import GROUND, Run
from uavmec.agents.schedule import Phase
from uavmec.policy.bundle import Role
from uavmec.policy.loading import roles_of
from uavmec.rollout.controller import Controller
from uavmec.rollout.host import Host
from uavmec.rollout.lesson import Trainer
from uavmec.rollout.package import first_versions
from uavmec.rollout.settings import LiveSettings
from uavmec.rollout.signing import Signed
from uavmec.rollout.stages import Stages
from uavmec.scenario.schema import FleetScenario
from uavmec.worlds.figures import Terms, summarise

_REORDER_SLOTS = 64  # telemetry that is older than this is no longer waited for
_SILENT_SLOTS = 10  # a node that has been silent for longer has lost what it held


def make_rollouts(run: Run, policy: str, host: Host, seed: int) -> Controller:
    """`policy` is the first stable one, unless the host's registry has its own."""
    roster = run.roster
    crews: dict[Role, tuple[str, ...]] = {"terminal": roster.terminals, "uav": roster.uavs}
    crews = {role: crews[role] for role in roles_of(run.scenario)}
    stages = Stages(run.scenario, crews, len(roster.workers), host, seed)
    return Controller(stages, first_versions(policy, run.scenario), host.shelf)


class GroundController(Agent):
    def __init__(self, run: Run, boot_id: int, rollouts: Controller | None = None) -> None:
        super().__init__(GROUND, run, boot_id)
        self.rollouts = rollouts
        self.coach: Coach | None = None
        self._mail: list[Message] = []
        self.settled_slots = 0  # up to the last slot that every node reported
        self._settled: dict[str, Telemetry] = {}
        self._unsettled: dict[int, dict[str, Telemetry]] = defaultdict(dict)
        self._latest: dict[str, Telemetry] = {}
        self._ended_boots: dict[tuple[str, int], Telemetry] = {}
        self._tasks = TaskDelays()

    @property
    def finished(self) -> bool:
        return 0 < self.run.slots <= self.settled_slots

    def train(self, settings: LiveSettings, trainer: Trainer, keep: Callable[[bytes], str]) -> None:
        """From now on, where there are terminals and their versions can change."""
        run = self.run
        if self.rollouts and not isinstance(run.scenario, FleetScenario):
            self.coach = Coach(run, run.scenario, self.rollouts.stages, settings, trainer, keep)

    def act(self, phase: Phase) -> Iterator[Message]:
        return iter(self.mail())

    def mail(self) -> list[Message]:
        """What the reports since the last call have called for."""
        mail, self._mail = self._mail, []
        return mail

    def receive(self, message: Message) -> None:
        if not (isinstance(message, Telemetry) and is_sound(message, self.name, self.run.roster)):
            self.refused_messages += 1
            return
        sender, _, boot_id, slot, *_ = message.stamp
        if self.rollouts and not self._heed(message, self.rollouts):
            self.refused_messages += 1
            return
        if slot < self.settled_slots or sender in self._unsettled[slot]:
            return
        self._tasks.note(message.finished, message.dropped, slot)
        last = self._latest.setdefault(sender, message)
        if slot > last.stamp.slot:
            self._latest[sender] = message
            if boot_id != last.stamp.boot_id:
                self._ended_boots[sender, last.stamp.boot_id] = last
        reports = self._unsettled[slot]
        reports[sender] = message
        if len(reports) == len(self.run.roster.workers):
            self._settled, self.settled_slots = reports, slot + 1
            if self.coach:
                self.coach.close_slot(slot, reports)
        oldest = max(self.settled_slots, slot - _REORDER_SLOTS)
        for stale in [old for old in self._unsettled if old < oldest]:
            del self._unsettled[stale]

    def _heed(self, telemetry: Telemetry, rollouts: Controller) -> bool:
        """False if it is not from the node that it names."""
        node = telemetry.stamp.sender
        expected = telemetry_tag(rollouts.keys.report_key(node), telemetry)
        if not hmac.compare_digest(expected, telemetry.stamp.auth):
            return False
        for item in rollouts.hear(as_report(telemetry)):
            self.slot = telemetry.stamp.slot
            self._mail.append(
                self.to(node, Command(*item) if isinstance(item, Signed) else Parcel(*item))
            )
        return True

    def summary(self, ended: bool) -> dict[str, Any]:
        """Before the end, the figures are those of the last slot that every node reported."""
        roster = self.run.roster
        by_name = self._latest if ended or not self._settled else self._settled
        reports = [by_name[name] for name in roster.workers if name in by_name]
        slots = max((report.stamp.slot + 1 for report in reports), default=0)
        alive = [report for report in reports if report.stamp.slot + _SILENT_SLOTS >= slots]
        gone = [report for report in reports if report.stamp.slot + _SILENT_SLOTS < slots]
        gone += self._ended_boots.values()
        totals = Terms()
        for report in (*alive, *gone):
            totals.add(report.totals)
        accepted = {one for report in (*alive, *gone) for one in report.accepted_transfers}
        held_mb = _held_mb(alive, accepted), _held_mb(gone, accepted)
        versions: dict[str, set[str]] = defaultdict(set)
        for report in reports:
            if report.policy_version:
                versions[roster.kinds[report.stamp.sender]].add(report.policy_version)
        return {
            "slots": slots,
            **summarise(self.run.scenario, totals, slots, held_mb, self._tasks.by_delay),
            "policy_versions": {kind: sorted(names) for kind, names in versions.items()},
            "watchdog": {
                one.stamp.sender: [
                    f"{fault.version}: {fault.reason}" for fault in one.standing.faults
                ]
                for one in reports
                if one.standing.faults
            },
            "rollouts": self.rollouts.stages.verdicts() if self.rollouts else [],
            "late_messages": sum(report.late_messages for report in reports),
            "refused_messages": self.refused_messages
            + sum(one.refused_messages for one in reports),
            "silent_nodes": [
                name
                for name in roster.workers
                if name not in by_name or by_name[name].stamp.slot + 1 < slots
            ],
            "vehicles": {one.stamp.sender: one.flight for one in reports if one.flight},
            "positions_m": {one.stamp.sender: one.position_m for one in reports if one.position_m},
        }


def _held_mb(reports: list[Telemetry], accepted: set[int]) -> float:
    """What nodes have queued, and what they sent that has not arrived."""
    held_mb = 0.0
    for report in reports:
        transfers = zip(report.open_transfers, report.open_mb, strict=True)
        held_mb += report.queued_mb + sum(mb for one, mb in transfers if one not in accepted)
    return held_mb


class TaskDelays:
    """Puts tasks together again from the segments that nodes report as finished or dropped."""

    def __init__(self) -> None:
        self.by_delay: Counter[int] = Counter()
        self._partial: dict[int, tuple[float, int, bool]] = {}  # Mb left, last slot, any dropped

    def note(self, finished: list[Segment], dropped: list[Segment], slot: int) -> None:
        for segments, dropping in ((finished, False), (dropped, True)):
            for task, _, mb, task_mb, born_slot in segments:
                left_mb, last_slot, spoilt = self._partial.pop(task, (task_mb, slot, False))
                left_mb, last_slot, spoilt = left_mb - mb, max(last_slot, slot), spoilt or dropping
                if left_mb > 1e-12 * task_mb:
                    self._partial[task] = left_mb, last_slot, spoilt
                elif not spoilt:
                    self.by_delay[last_slot - born_slot] += 1
