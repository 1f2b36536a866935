"""Live training on the ground: joint transitions from telemetry, and a candidate each window.

The swarm explores only by trying those candidates, so a trial's harm budget bounds what that costs.
"""

from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future

import numpy as np

from uavmec.agents.messages import Telemetry
from uavmec.agents.run import Run
from uavmec.arrays import Floats
from uavmec.errors import RunError, UserError
from uavmec.physics import layout
from uavmec.rollout.directive import Release
from uavmec.rollout.lesson import TRAINER, Lesson, Proposal, Trainer
from uavmec.rollout.package import unpack
from uavmec.rollout.settings import LiveSettings, trial_settings
from uavmec.rollout.signing import Refused
from uavmec.rollout.stages import Stages
from uavmec.scenario import derived
from uavmec.scenario.schema import EdgeScenario
from uavmec.worlds.hindsight import Transitions

_MAX_KEPT_NUMBERS = 20_000_000
_MAX_DOUBLINGS = 6


class Coach:
    def __init__(
        self,
        run: Run,
        scenario: EdgeScenario,
        stages: Stages,
        settings: LiveSettings,
        trainer: Trainer,
        keep: Callable[[bytes], str],
    ) -> None:
        """`keep` stores a package that is not tried, and says where."""
        self._run, self._scenario, self._stages = run, scenario, stages
        self._settings, self._trainer, self._keep = settings, trainer, keep
        width = len(layout.TERMINAL_FIELDS) + len(run.roster.radios) + 4
        room = _MAX_KEPT_NUMBERS // (width * scenario.terminals.count)
        self._slots: deque[list[Floats]] = deque(
            maxlen=max(min(settings.kept_slots, room), settings.window_slots)
        )
        self._fresh_slots, self._fruitless = 0, False
        self._ended_m = {-1: derived.uav_starts_m(scenario, 0).tolist()}
        self._offered: list[str] = []  # since the last that was promoted, that one included
        self._job: tuple[Release, Future[Proposal]] | None = None
        self.notes: list[str] = []  # for the operator; whoever shows them clears them

    def close_slot(self, slot: int, reports: Mapping[str, Telemetry]) -> None:
        """Of a slot that every node reported."""
        self._record(slot, reports)
        try:
            if self._job is None:
                self._begin(slot)
            elif self._job[1].done():
                (stable, future), self._job = self._job, None
                self._offer(stable, future.result())
        except (OSError, Refused, RunError, UserError) as error:
            self._fruitless = True
            self.notes.append(f"live training failed, and will be tried again: {error}")

    def _record(self, slot: int, reports: Mapping[str, Telemetry]) -> None:
        roster, bs = self._run.roster, self._scenario.bs
        terminals = [reports[name] for name in roster.terminals]
        # A slot's gains are of where the UAVs ended the one before.
        ended_m = [reports[name].position_m for name in roster.uavs]
        uavs_m, self._ended_m = self._ended_m.get(slot - 1, ended_m), {slot: ended_m}
        widths = len(layout.TERMINAL_FIELDS), len(roster.radios), 3
        whole = all(len(one) == 3 for one in uavs_m) and all(
            (len(one.observation), len(one.gains), len(one.position_m)) == widths
            for one in terminals
        )
        if whole:
            rows = [(r.observation, r.gains, r.terms.arrived_mb, r.position_m) for r in terminals]
            columns = [*map(np.array, zip(*rows, strict=True))]
            columns.append(np.array([[*bs.position_m, bs.height_m], *uavs_m]))
            if all(np.isfinite(column).all() for column in columns):
                self._slots.append(columns)
                self._fresh_slots += 1

    def _begin(self, slot: int) -> None:
        """Each trial in a row that fails doubles the wait, since trials can do harm."""
        stages, settings = self._stages, self._settings
        stable = stages.stable("terminal")
        if self._fresh_slots < settings.window_slots or stages.state.rollout or not stable.digest:
            return
        if self._offered and self._kept(self._offered[-1]):
            del self._offered[:-1]
        failures = sum(not self._kept(one) for one in self._offered)
        windows = 2 ** min(failures + self._fruitless, _MAX_DOUBLINGS)
        if self._fresh_slots < windows * settings.window_slots:
            return
        self._fresh_slots = 0
        package = stages.registry.package(stable)
        flight = stages.source(stages.stable("uav")) if "uav" in stages.crews else ""
        transitions = Transitions(*map(np.array, zip(*self._slots, strict=True)))
        lesson = Lesson(self._scenario, package, flight, transitions, settings.steps, slot)
        self._job = stable, self._trainer(lesson)

    def _offer(self, stable: Release, proposal: Proposal) -> None:
        stages, version = self._stages, unpack(proposal.package)[0].entry.version
        found = f"it saves {proposal.gain:.1%} on slots that it was not tuned on"
        if stages.state.rollout or stages.stable("terminal") != stable:
            return
        if not proposal.gain >= self._settings.least_gain or stages.registry.rejection(version):
            self._fruitless = True
            self.notes.append(f"live training found nothing worth a trial: {found}")
        elif not self._settings.explore or self._overruled():
            self.notes.append(f"a candidate is in {self._keep(proposal.package)}: {found}")
        else:
            stages.start("terminal", proposal.package, trial_settings("terminal"), TRAINER, found)
            self._offered.append(version)
            self._fruitless = False

    def _kept(self, version: str) -> bool:
        return any(one.version == version for one in self._stages.state.stables["terminal"])

    def _overruled(self) -> bool:
        """The operator has thrown out one of its versions, and the next would be much the same."""
        own = {one.version for one in self._stages.registry.events if one.by == TRAINER}
        return any(
            one["version"] in own and one["by"].startswith("operator") and one["what"] != "promoted"
            for one in self._stages.verdicts()
        )
