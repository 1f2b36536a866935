"""The ground controller: it gathers telemetry, and runs rollouts. No slot waits for it."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from msgspec.structs import asdict

from uavmec.agents.agent import Agent
from uavmec.agents.authentication import Seal
from uavmec.agents.coach import Coach
from uavmec.agents.ledger import TaskDelays, balance
from uavmec.agents.messages import Command, Message, Parcel, Recall, Telemetry
from uavmec.agents.overview import Lookout
from uavmec.agents.run import Run
from uavmec.agents.schedule import Phase
from uavmec.policy.bundle import Role
from uavmec.policy.loading import roles_of
from uavmec.rollout.controller import Controller
from uavmec.rollout.evidence import Report
from uavmec.rollout.host import Host
from uavmec.rollout.lesson import Trainer
from uavmec.rollout.package import first_versions
from uavmec.rollout.settings import LiveSettings
from uavmec.rollout.signing import Signed
from uavmec.rollout.slot_book import LATE_SLOTS, SlotBook
from uavmec.rollout.stages import Stages
from uavmec.scenario.roster import GROUND
from uavmec.scenario.schema import FleetScenario
from uavmec.worlds.figures import summarise

_SILENT_SLOTS = 10  # a node that has been silent for longer has lost what it held
_UNDER_WAY_SLOTS = 2  # in the midst of a run, a report that is older is missed


def make_rollouts(run: Run, policy: str, host: Host, seed: int) -> Controller:
    """`policy` is the first stable one, unless the host's registry has its own."""
    roster = run.roster
    crews: dict[Role, tuple[str, ...]] = {"terminal": roster.terminals, "uav": roster.uavs}
    crews = {role: crews[role] for role in roles_of(run.scenario)}
    stages = Stages(run.scenario, crews, len(roster.workers), host, seed)
    return Controller(stages, first_versions(policy, run.scenario), host.shelf)


class GroundController(Agent):
    reads = (Telemetry,)

    def __init__(self, run: Run, boot_id: int, rollouts: Controller | None = None) -> None:
        seal = Seal(GROUND, lru_cache(4096)(rollouts.keys.report_key)) if rollouts else None
        super().__init__(GROUND, run, boot_id, seal)
        self.rollouts = rollouts
        self.coach: Coach | None = None
        self.lookout: Lookout | None = None
        self.reports = 0  # not counting repeats
        self.last_slot = -1  # that any node has reported
        self._mail: list[Message] = []
        self._book = SlotBook[Telemetry](len(run.roster.workers))
        self._whole: Mapping[str, Telemetry] = {}  # the last slot that every node reported
        self._latest: dict[str, Telemetry] = {}  # by node
        self._boots: dict[int, Telemetry] = {}  # the latest, by boot
        self._missing: dict[int, set[int]] = {}  # slots, by boot
        self._tasks = TaskDelays()

    @property
    def is_ending(self) -> bool:
        return 0 < self.run.slots <= self.last_slot + 1

    @property
    def finished(self) -> bool:
        """Every node has reported the last slot, and all that it can of those before."""
        stamps = (report.stamp for report in self._latest.values())
        return (
            self.is_ending
            and len(self._latest) == len(self.run.roster.workers)
            and all(
                one.slot == self.last_slot and one.boot_id not in self._missing for one in stamps
            )
        )

    def train(self, settings: LiveSettings, trainer: Trainer, keep: Callable[[bytes], str]) -> None:
        """From now on, where there are terminals and their versions can change."""
        run = self.run
        if self.rollouts and not isinstance(run.scenario, FleetScenario):
            self.coach = Coach(run, run.scenario, self.rollouts.stages, settings, trainer, keep)

    def act(self, phase: Phase) -> Iterator[Message]:
        return iter(self.mail())

    def linger(self) -> list[Message]:
        return self.mail()

    def mail(self) -> list[Message]:
        """What the reports since the last call have called for."""
        mail, self._mail = self._mail, []
        return self.sealed(mail)

    def receive(self, message: Message, own_tick: float | None = None) -> None:
        if not (self.admits(message, own_tick) and isinstance(message, Telemetry)):
            return
        node, _, boot, self.slot, *_ = message.stamp
        if self._is_new(message):
            self._note(message)
        if boot in self._missing and self._boots[boot].stamp.slot == self.slot:
            self._mail.append(self.to(node, Recall(sorted(self._missing[boot]))))

    def _is_new(self, report: Telemetry) -> bool:
        boot, slot = report.stamp.boot_id, report.stamp.slot
        known = self._boots[boot].stamp.slot if boot in self._boots else report.first_slot - 1
        missing = self._missing.pop(boot, set())
        new = slot > known or slot in missing
        missing.discard(slot)
        if slot > known:
            self._boots[boot], kept = report, slot - LATE_SLOTS
            missing = {one for one in missing if one > kept} | {*range(max(known, kept) + 1, slot)}
        if missing:
            self._missing[boot] = missing
        return new

    def _note(self, report: Telemetry) -> None:
        node, slot = report.stamp.sender, report.stamp.slot
        self.reports, self.last_slot = self.reports + 1, max(self.last_slot, slot)
        last = self._latest.get(node, report)
        if (slot, report.first_slot) >= (last.stamp.slot, last.first_slot):
            self._latest[node] = report
        if self.rollouts:
            for item in self.rollouts.hear(_as_report(report)):
                mail = Command(*item) if isinstance(item, Signed) else Parcel(*item)
                self._mail.append(self.to(node, mail))
        self._tasks.note(report.finished, report.dropped, slot)
        if self.lookout:
            self.lookout.note(report, self._tasks.by_delay, self.clocks.apart_s)
        for closed, reports in self._book.add(node, slot, report):
            if len(reports) == len(self.run.roster.workers):
                self._whole = reports
                if self.coach:
                    self.coach.close_slot(closed, reports)

    def stop_waiting(self) -> None:
        if self.lookout:
            self.lookout.finish(self._tasks.by_delay, self.clocks.apart_s)

    def summary(self, ended: bool) -> dict[str, Any]:
        """Before the end, the figures are of the last slot that all reported, if that is recent."""
        roster, whole = self.run.roster, self._whole
        whole_slot = min((one.stamp.slot for one in whole.values()), default=-math.inf)
        heard_slot = min((one.stamp.slot for one in self._latest.values()), default=-1)
        recent = min(whole_slot + LATE_SLOTS, heard_slot + _SILENT_SLOTS) > self.last_slot
        by_name = whole if recent and not ended else self._latest
        reports = [by_name[name] for name in roster.workers if name in by_name]
        last = max((report.stamp.slot for report in reports), default=-1)
        alive = {r.stamp.boot_id: r for r in reports if r.stamp.slot + _SILENT_SLOTS > last}
        gone = [r for boot, r in self._boots.items() if boot not in alive and r.first_slot <= last]
        counted = [*alive.values(), *gone]
        slots = last + 1 - min((report.first_slot for report in counted), default=0)
        totals, held_mb = balance([*alive.values()], gone)
        counts = Counter[str](asdict(self.counts))
        for report in counted:
            counts.update(asdict(report.counts))
        heard_by = last if ended else last - _UNDER_WAY_SLOTS
        return {
            "slots": slots,
            **summarise(self.run.scenario, totals, slots, held_mb, self._tasks.by_delay),
            **self._versions(reports),
            **counts,
            "silent_nodes": [
                name
                for name in roster.workers
                if name not in by_name or by_name[name].stamp.slot < heard_by
            ],
            "clocks_apart_s": dict(self.clocks.apart_s),
            "vehicles": {one.stamp.sender: one.flight for one in reports if one.flight},
            "positions_m": {one.stamp.sender: one.position_m for one in reports if one.position_m},
        }

    def _versions(self, reports: list[Telemetry]) -> dict[str, Any]:
        versions: dict[str, set[str]] = defaultdict(set)
        for report in reports:
            if report.policy_version:
                versions[self.run.roster.kinds[report.stamp.sender]].add(report.policy_version)
        return {
            "policy_versions": {kind: sorted(names) for kind, names in versions.items()},
            "watchdog": {
                one.stamp.sender: [
                    f"{fault.version}: {fault.reason}" for fault in one.standing.faults
                ]
                for one in reports
                if one.standing.faults
            },
            "rollouts": self.rollouts.stages.verdicts() if self.rollouts else [],
        }


def _as_report(telemetry: Telemetry) -> Report:
    stamp, version = telemetry.stamp, telemetry.policy_version if telemetry.action else ""
    return Report(
        stamp.sender, stamp.slot, telemetry.terms, version, telemetry.away, telemetry.standing
    )
