"""A node's versions: which it holds, which it obeys, and which it has rejected.

- It takes a package only if the signed directive has its digest.
- Each decision is made by one version, so versions change between slots.
- What a tripped actor gave is never used: the next in line decides the same slot.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import ClassVar

import numpy as np

from uavmec.arrays import Floats, Ints
from uavmec.errors import UserError
from uavmec.policy.actors import Actor
from uavmec.policy.baselines import rule_actor
from uavmec.policy.bundle import Role
from uavmec.rollout.directive import Lineup, Release, Trial
from uavmec.rollout.follower import Fault, Follower, Standing
from uavmec.rollout.host import Host
from uavmec.rollout.package import digest_of, load_package
from uavmec.rollout.shelf import Stored
from uavmec.rollout.signing import Refused, Signed
from uavmec.rollout.watchdog import RUNAWAY_RATIO, Tripped, Watchdog
from uavmec.scenario import derived
from uavmec.scenario.schema import AccessScenario, FleetScenario, Scenario

_PACKAGES = "packages"


class Versions(Stored):
    """A trial is left out: a node that restarts is on the stable version until it hears more."""

    FILE: ClassVar[str] = "versions.json"
    lineup: Lineup
    faults: tuple[Fault, ...] = ()


class Keeper(Follower):
    def __init__(
        self, name: str, role: Role, scenario: Scenario, first: Actor, host: Host, deadline_s: float
    ) -> None:
        """`first` is the actor that the node was started with."""
        super().__init__(host)
        self._name, self._role, self._scenario = name, role, scenario
        self._first, self._packages = Release(version=first.version), host.shelf.within(_PACKAGES)
        self._rule = self._ready_rule(None)
        self._actors = {self._rule.version: self._rule, first.version: first}
        self._kept = Versions.load(host.shelf) or Versions(lineup=Lineup(stable=self._first))
        self._loading: set[str] = set()
        self._unfit: list[tuple[Release, str]] = []  # filled off the slot
        limit_mb = math.inf
        if not isinstance(scenario, FleetScenario):
            limit_mb = RUNAWAY_RATIO * scenario.lyapunov.queue_threshold_mb
        self._watchdog = Watchdog(host.clock_s, deadline_s, limit_mb)
        self._obeyed: Release | None = None
        self._shadowed = False
        self._load_kept()
        self.version = next((one.version for one in self._line(-1)), self._rule.version)

    def take_directive(self, signed: Signed) -> bool:
        new = super().take_directive(signed)
        if new and (lineup := self.directive.lineups.get(self._role)):
            named = {(one.version, one.since) for one in self.directive.releases(self._role)}
            self._keep(lineup, tuple(one for one in self._kept.faults if one[:2] in named))
            self._watchdog.forget_queue()
            self.host.defer(self._load_kept)
            self.host.store(self._tidy)
        return new

    def take_package(self, version: str, package: bytes) -> None:
        wanted = [one for one in self._releases() if one.version == version]
        if not wanted:
            raise Refused(f"no signed command names version {version[:40]!r}")
        release = wanted[-1]
        if len(package) != release.size:
            fault = "cut off" if len(package) < release.size else "oversized"
            raise Refused(f"version {version} is {fault}: {len(package):,} of {release.size:,} B")
        if version not in self._actors and version not in self._loading:
            if digest_of(package) != release.digest:
                raise Refused(f"version {version} was altered")
            self._loading.add(version)
            self.host.defer(partial(self._install, release, package))
            self.host.store(partial(self._packages.write, release.digest, package))

    def decide(self, slot: int, fields: Floats) -> Floats | Ints:
        rows, trial = fields[np.newaxis], self._trial(slot)
        if trial and trial.stage == "shadow" and self._usable(trial.candidate):
            self._shadowed = self._attempt(trial.candidate, rows) is not None
        for release in self._line(slot):
            if (actions := self._attempt(release, rows)) is not None:
                self._obeyed, self.version = release, release.version
                break
        else:
            self._obeyed, self.version, actions = None, self._rule.version, self._rule.act(rows)
        action: Floats | Ints = actions[0]
        return action

    def watch_queue(self, slot: int, backlog_mb: float, is_neglected: Callable[[], bool]) -> None:
        """A cohort of terminals can starve the others, so their candidate is to blame for that."""
        if self._watchdog.runs_away(backlog_mb, is_neglected):
            trial = self._trial(slot)
            contested = trial and trial.stage == "canary" and self._role == "terminal"
            suspect = trial.candidate if trial and contested else self._obeyed
            actor = suspect and self._actors.get(suspect.version)
            if suspect and actor and actor.graph:
                self._reject(suspect, f"it let a queue run away to {backlog_mb:,.0f} Mb")
            self._watchdog.forget_queue()

    def standing(self) -> Standing:
        while self._unfit:
            self._reject(*self._unfit.pop())
        standing = super().standing()
        standing.held = [one.version for one in self._releases() if one.version in self._actors]
        standing.faults = list(self._kept.faults)
        standing.shadowed, self._shadowed = self._shadowed, False
        return standing

    def _releases(self) -> list[Release]:
        return self.directive.releases(self._role) or self._kept.lineup.releases()

    def _trial(self, slot: int) -> Trial | None:
        trial = self.directive.trial
        lasts = trial and trial.role == self._role and slot < self.directive.until_slot
        return trial if lasts else None

    def _line(self, slot: int) -> Iterator[Release]:
        """Whom to ask, in order. Its first actor serves only while the stable one is on its way."""
        trial, lineup = self._trial(slot), self._kept.lineup
        candidate = trial.candidate if trial and trial.obeyed(self._name, slot) else None
        first = self._first if lineup.stable.version not in self._actors else None
        line = (candidate, lineup.stable, lineup.fallback, first)
        return (one for one in line if one and self._usable(one))

    def _usable(self, release: Release) -> bool:
        return release.version in self._actors and not self._rejected(release)

    def _rejected(self, release: Release) -> bool:
        return any(release.matches(one.version, one.since) for one in self._kept.faults)

    def _attempt(self, release: Release, rows: Floats) -> Floats | Ints | None:
        if (actor := self._actors.get(release.version)) is None:
            return None
        try:
            return self._watchdog.run(actor, rows) if actor.graph else actor.act(rows)
        except Tripped as tripped:
            self._reject(release, str(tripped))
            return None

    def _reject(self, release: Release, reason: str) -> None:
        if not self._rejected(release):
            fault = Fault(release.version, release.since, reason)
            self._keep(self._kept.lineup, (*self._kept.faults, fault))

    def _keep(self, lineup: Lineup, faults: tuple[Fault, ...]) -> None:
        self._kept = Versions(lineup=lineup, faults=faults)
        self.host.store(partial(self._kept.save, self.host.shelf))

    def _install(self, release: Release, package: bytes) -> None:
        try:
            self._actors[release.version] = load_package(package, self._role, self._scenario)
        except Refused as refused:
            self._unfit.append((release, str(refused)))
        finally:
            self._loading.discard(release.version)

    def _load_kept(self) -> None:
        for release in (one for one in self._releases() if one.version not in self._actors):
            if not release.digest:
                self._actors[release.version] = self._ready_rule(release.version)
                continue
            with suppress(UserError, Refused):  # the ground sends it again
                package = self._packages.read(release.digest)
                if package and digest_of(package) == release.digest:
                    actor = load_package(package, self._role, self._scenario)
                    self._actors[release.version] = actor

    def _tidy(self) -> None:
        releases = self._releases()
        named = {one.version for one in (*releases, self._first)} | {self._rule.version}
        self._actors = {name: actor for name, actor in self._actors.items() if name in named}
        for digest in set(self._packages.names()) - {one.digest for one in releases}:
            self._packages.remove(digest)

    def _ready_rule(self, name: str | None) -> Actor:
        """A flight rule is compiled now, and not when it is needed."""
        rule, scenario = rule_actor(name, self._role, self._scenario), self._scenario
        if self._role == "uav" and not isinstance(scenario, AccessScenario):
            rule.act(np.zeros((1, len(derived.uav_fields(scenario)))))
        return rule
