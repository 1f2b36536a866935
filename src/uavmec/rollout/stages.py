"""The life of versions on the ground: gate, shadow, canary, trial, verdict, and back.

Every change is an event in the registry first. If that write fails, nothing has changed.
"""

import math
import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from uavmec.policy.actors import Actor, Policy
from uavmec.policy.baselines import rule_actor
from uavmec.policy.bundle import Role
from uavmec.rollout import judge
from uavmec.rollout.directive import Release, Stage, Trial
from uavmec.rollout.evidence import Evidence, Pair, Report, Reports, figure_names
from uavmec.rollout.host import Host
from uavmec.rollout.lesson import TRAINER
from uavmec.rollout.package import load_package, release_actor
from uavmec.rollout.registry import VERDICTS, Registry, Rollout, State, What
from uavmec.rollout.settings import TrialSettings
from uavmec.rollout.signing import Refused
from uavmec.scenario.roster import GROUND
from uavmec.scenario.schema import Scenario

_LEAD_SLOTS = 5  # for a directive to reach every node before its first block
_SHADOW_PATIENCE_SLOTS = 200
_KEPT_STABLES = 20


class Stages:
    def __init__(
        self,
        scenario: Scenario,
        crews: Mapping[Role, Sequence[str]],
        nodes: int,
        host: Host,
        seed: int,
    ) -> None:
        """`crews` are the nodes that run each actor, and `nodes` counts all that report."""
        self.scenario, self.crews, self._defer = scenario, crews, host.defer
        self.registry = Registry(host.shelf)
        self.pairs = self.registry.pairs()
        self._earlier_events = len(self.registry.events)
        self.now = -1
        self.nodes, self._lots = nodes, random.Random(seed)
        self._evidence = Evidence(scenario, nodes)
        self._objections: dict[int, str | None] = {}  # by command; None while the gate runs
        self._shadow_slots, self._shadowed = 0, dict[str, int]()
        self.promotes = True  # by itself
        self._placed = False  # whether the blocks have been laid out on this run's slots

    @property
    def state(self) -> State:
        return self.registry.state

    @property
    def trial(self) -> Trial | None:
        """What the nodes take part in."""
        rollout = self.state.rollout
        return rollout.trial if rollout and self._placed and rollout.trial.stage != "gate" else None

    @property
    def is_resting(self) -> bool:
        """The harm in a pair that is set aside is not measured, so the candidate must not run."""
        trial = self.trial
        if trial is None or trial.stage == "shadow":
            return False
        return self._evidence.sets_aside(self.now + _LEAD_SLOTS, trial)

    def stable(self, role: Role) -> Release:
        return self.state.stables[role][-1]

    def record(self, what: What, by: str, changes: Mapping[str, Any], **about: Any) -> None:
        """A command, unless it changes nothing that nodes are told."""
        counts = {"counter": self.state.counter + (what != "live")}
        counts["orders"] = self.state.orders + by.startswith("operator")
        self.registry.record(
            {**changes, **counts}, slot=max(self.now, 0), what=what, by=by, **about
        )

    def start(self, role: Role, package: bytes, settings: TrialSettings, by: str, why: str) -> None:
        if (rollout := self.state.rollout) and not rollout.by_trainer:
            version = rollout.trial.candidate.version
            raise Refused(f"version {version} is being tried; wait for its verdict, or abort it")
        if load_package(package, role, self.scenario).version == self.stable(role).version:
            raise Refused(f"version {self.stable(role).version} is the stable one already")
        if rollout:
            self.end("aborted", GROUND, "the operator's candidate goes first")
        candidate = self.registry.store(package, self.state.counter + 1)
        trial = Trial(
            role=role, candidate=candidate, stage="gate", block_slots=settings.block_slots
        )
        first: Stage = "gate" if settings.gate else "shadow"
        rollout = Rollout(trial=trial, settings=settings, by_trainer=by == TRAINER)
        self._enter(first, rollout, by, why, ())
        self.pairs = ()

    def end(self, what: What, by: str, reason: str) -> None:
        if (rollout := self.state.rollout) is None:
            raise Refused("no rollout is under way")
        role, candidate = rollout.trial.role, rollout.trial.candidate
        changes: dict[str, Any] = {"rollout": None}
        if what == "promoted":
            earlier = [one for one in self.state.stables[role] if one.version != candidate.version]
            changes |= self._with_stables(role, (*earlier, candidate)[-_KEPT_STABLES:])
        about = {"role": role, "version": candidate.version, "evidence": self.evidence(self.pairs)}
        self.record(what, by, changes, reason=reason, **about)

    def roll_back(self, role: Role, by: str, reason: str) -> None:
        """To the stable version before, or else the rule. A rollout under way ends with it."""
        *earlier, last = self.state.stables[role]
        rule = Release(version=rule_actor(None, role, self.scenario).version)
        if not earlier and last.version == rule.version:
            raise Refused(f"the {role} actor is {rule.version}, and there is nothing before it")
        if rollout := self.state.rollout:
            reason += f"; that ends the rollout of {rollout.trial.candidate.version}"
        changes = {"rollout": None} | self._with_stables(role, tuple(earlier) or (rule,))
        self.record("rolled back", by, changes, role=role, version=last.version, reason=reason)

    def heed_faults(self, report: Report) -> None:
        for version, since, reason in report.standing.faults:
            rollout, by = self.state.rollout, f"{report.node}'s watchdog"
            if rollout and rollout.trial.candidate.matches(version, since):
                self.end("rolled back", by, reason)
            for role, crew in self.crews.items():
                if self.stable(role).matches(version, since) and report.node in crew:
                    self.roll_back(role, by, reason)

    def close_slot(self, slot: int, reports: Reports) -> None:
        trial, rollout = self.trial, self.state.rollout
        blocks = trial if trial and trial.stage != "shadow" else None
        obeyed = not blocks or self._obeyed(slot, reports, blocks)
        ended = self._evidence.add(slot, reports, blocks, obeyed)
        if rollout is None:
            return
        if blocks and ended:  # kept in memory first: a failed write must not lose a bad pair
            self.pairs += (self._evidence.pair(slot, blocks, rollout.settings.burn_in_slots),)
            self.registry.keep_pairs(blocks.candidate.since, self.pairs)
            self._judge(rollout)
        elif rollout.trial.stage == "gate":
            self._pass_gate(rollout)
        elif not self._placed:
            self._enter(rollout.trial.stage, rollout, GROUND, "taken up again", self.pairs)
        elif rollout.trial.stage == "shadow" and not rollout.proved:
            self._pass_shadow(rollout, reports)

    def evidence(self, pairs: Sequence[Pair]) -> dict[str, Any]:
        if not pairs:
            return {}
        means, names = judge.mean_gaps(pairs), figure_names(self.scenario)
        return {
            "pairs": len(pairs),
            "spoilt_pairs": sum(not (pair.gaps or pair.set_aside) for pair in pairs),
            "pairs_set_aside": sum(pair.set_aside for pair in pairs),
            "harm_slots": judge.harm_slots(pairs),
            "gaps": {} if means is None else dict(zip(names, means.tolist(), strict=True)),
        }

    def verdicts(self) -> list[dict[str, Any]]:
        """Since the ground started."""
        events = self.registry.events[self._earlier_events :]
        return [event.as_json() for event in events if event.what in VERDICTS]

    def source(self, release: Release) -> bytes | str:
        return self.registry.package(release) if release.digest else release.version

    def actor(self, release: Release, role: Role) -> Actor:
        return release_actor(self.source(release), role, self.scenario)

    def _with_stables(self, role: Role, stables: tuple[Release, ...]) -> dict[str, Any]:
        live = tuple(one for one in self.state.live if one != role)
        return {"stables": self.state.stables | {role: stables}, "live": live}

    def _enter(
        self, stage: Stage, rollout: Rollout, by: str, reason: str, pairs: Sequence[Pair]
    ) -> None:
        crew = self.crews[rollout.trial.role]
        size = max(math.floor(rollout.settings.cohort_fraction * len(crew)), 1)
        changes = {
            "stage": stage,
            "cohort": tuple(sorted(self._lots.sample(crew, size))) if stage == "canary" else (),
            "from_slot": self.now + _LEAD_SLOTS,
            "seed": self._lots.getrandbits(63),
        }
        trial = rollout.trial.model_copy(update=changes)
        about = {"role": trial.role, "version": trial.candidate.version, "reason": reason}
        entered = rollout.model_copy(update={"trial": trial})
        what: What = "proved" if rollout.proved else stage
        self.record(what, by, {"rollout": entered}, evidence=self.evidence(pairs), **about)
        self._placed, self._shadow_slots, self._shadowed = True, 0, {}

    def _pass_gate(self, rollout: Rollout) -> None:
        since = rollout.trial.candidate.since
        if since not in self._objections:
            self._objections = {since: None}
            self._defer(self._gate_run(rollout))
        if objection := self._objections[since]:
            self.end("rolled back", GROUND, objection)
        elif objection is not None:
            self._enter("shadow", rollout, GROUND, "", ())

    def _gate_run(self, rollout: Rollout) -> Callable[[], None]:
        trial, objections = rollout.trial, self._objections
        stables = {role: self.stable(role) for role in self.crews}

        def run() -> None:
            from uavmec.rollout.gate import objection  # the simulator is large

            try:
                stable = Policy(**{role: self.actor(one, role) for role, one in stables.items()})
                candidate = self.actor(trial.candidate, trial.role)
                tolerance = rollout.settings.gate_tolerance
                found = objection(self.scenario, stable, trial.role, candidate, tolerance)
            except Exception as error:  # a gate that breaks must not stay open, or wait for ever
                found = f"the simulator failed: {error}"
            objections[trial.candidate.since] = found

        return run

    def _pass_shadow(self, rollout: Rollout, reports: Reports) -> None:
        """Each node must have run the candidate, and held it for `shadow_slots` since."""
        self._shadow_slots += 1
        for report in reports.values():
            if report.standing.shadowed and report.standing.counter == self.state.counter:
                self._shadowed.setdefault(report.node, self._shadow_slots)
        lacking = [one for one in self.crews[rollout.trial.role] if one not in self._shadowed]
        if not lacking:
            if self._shadow_slots >= max(self._shadowed.values()) + rollout.settings.shadow_slots:
                self._enter("canary", rollout, GROUND, "", ())
        elif self._shadow_slots > _SHADOW_PATIENCE_SLOTS:
            self.end("inconclusive", GROUND, f"it never ran on {', '.join(lacking[:10])}")

    def _judge(self, rollout: Rollout) -> None:
        settings = rollout.settings
        found = judge.verdict(self.pairs, settings, figure_names(self.scenario))
        if found and found.outcome == "promoted" and not self.promotes:
            reason = f"{found.reason}; `uavmec rollout promote` makes it stable"
            proved = rollout.model_copy(update={"proved": True})
            self._enter("shadow", proved, GROUND, reason, self.pairs)
        elif found:
            self.end(found.outcome, GROUND, found.reason)
        elif rollout.trial.stage == "canary" and judge.canary_passed(self.pairs, settings):
            self._enter("trial", rollout, GROUND, "", self.pairs)

    def _obeyed(self, slot: int, reports: Reports, trial: Trial) -> bool:
        for role, crew in self.crews.items():
            for report in (reports[node] for node in crew if node in reports):
                tried = role == trial.role and trial.obeyed(report.node, slot)
                wanted = trial.candidate if tried else self.stable(role)
                if report.decided_by not in ("", wanted.version):
                    return False
        return True
