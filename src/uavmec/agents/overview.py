"""The swarm at a glance, slot by slot, for people to watch. It does not wait for lost reports."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct, field

from uavmec.agents.clocks import clock_line
from uavmec.agents.messages import Telemetry
from uavmec.agents.run import Run
from uavmec.rollout.slot_book import SlotBook
from uavmec.scenario import derived
from uavmec.scenario.roster import BS
from uavmec.scenario.schema import AccessScenario, FleetScenario
from uavmec.worlds.figures import Terms, summarise

FORMAT = 1
_SILENT_SLOTS = 4
_EDGE_FIGURES = ("queue_mb", "power_w", "throughput_mb", "delay_s", "violations", "cost")
_FLEET_FIGURES = ("energy_j", "delay_s", "missed_deadlines", "shortened_moves", "cost")
_USUAL_FLIGHT = ("", "flying")


class Overview(Struct):
    """Its twin in uavmec_msgs explains the fields."""

    slot: int
    figures: list[float]
    east_m: list[float] = field(default_factory=list)
    north_m: list[float] = field(default_factory=list)
    up_m: list[float] = field(default_factory=list)
    queue_mb: list[float] = field(default_factory=list)
    battery_fraction: list[float] = field(default_factory=list)
    health: list[str] = field(default_factory=list)
    detail: list[str] = field(default_factory=list)
    policy_version: list[str] = field(default_factory=list)
    link_from: list[int] = field(default_factory=list)
    link_to: list[int] = field(default_factory=list)


class Lookout:
    def __init__(self, run: Run) -> None:
        scenario, roster = run.scenario, run.roster
        self._run, self._numbers = run, {name: at for at, name in enumerate(roster.workers)}
        self._figures = _FLEET_FIGURES if isinstance(scenario, FleetScenario) else _EDGE_FIGURES
        self._book = SlotBook[Telemetry](len(roster.workers), late_slots=1)
        self._last: dict[str, Telemetry] = {}
        self._delays = Counter[int]()
        self._places_m = {name: [math.nan] * 3 for name in roster.workers}
        if not isinstance(scenario, FleetScenario):
            self._places_m[BS] = [*scenario.bs.position_m, scenario.bs.height_m]
        if not isinstance(scenario, AccessScenario):
            stations_m = derived.stations_m(scenario).tolist()
            self._places_m |= dict(zip(roster.stations, stations_m, strict=True))
        self.overviews: list[Overview] = []  # whoever shows them clears them

    def about(self) -> dict[str, Any]:
        """What the overviews do not repeat."""
        run, scenario = self._run, self._run.scenario
        safety = None if isinstance(scenario, AccessScenario) else scenario.safety
        return {
            "format": FORMAT,
            "seed": run.seed,
            "slots": run.slots,
            "nodes": run.roster.workers,
            "figures": self._figures,
            "fence_m": safety.fence_m if safety else None,
            "no_fly_m": safety.no_fly_m if safety else (),
            "buildings_m": scenario.channel.buildings_m,
            "scenario": scenario.model_dump(mode="json"),
        }

    def note(self, report: Telemetry, delays: Counter[int], apart_s: Mapping[str, float]) -> None:
        """`delays` counts the run's tasks so far, by slots."""
        self._show(self._book.add(report.stamp.sender, report.stamp.slot, report), delays, apart_s)

    def finish(self, delays: Counter[int], apart_s: Mapping[str, float]) -> None:
        self._show(self._book.rest(), delays, apart_s)

    def _show(
        self,
        slots: Iterable[tuple[int, dict[str, Telemetry]]],
        delays: Counter[int],
        apart_s: Mapping[str, float],
    ) -> None:
        for slot, reports in slots:
            if reports:
                self._last |= reports
                self.overviews.append(self._overview(slot, delays - self._delays, apart_s))
                self._delays = delays.copy()

    def _overview(self, slot: int, delays: Counter[int], apart_s: Mapping[str, float]) -> Overview:
        """A node whose report is missing counts as it last was, until it is silent."""
        view, terms = Overview(slot, []), Terms()
        for name, number in self._numbers.items():
            report = self._last.get(name) or Telemetry()
            heard = name in self._last and report.stamp.slot + _SILENT_SLOTS > slot
            place_m = report.position_m if len(report.position_m) == 3 else self._places_m[name]
            for axis, metres in zip((view.east_m, view.north_m, view.up_m), place_m, strict=True):
                axis.append(metres)
            view.queue_mb.append(report.queued_mb if heard else math.nan)
            view.battery_fraction.append(report.battery_fraction)
            view.policy_version.append(report.policy_version)
            health, detail = _health(name, report, heard, apart_s)
            view.health.append(health)
            view.detail.append(detail)
            if heard:
                terms.add(report.terms)
                ends = [self._numbers[one] for one in report.sent_to if one in self._numbers]
                view.link_from += [number] * len(ends)
                view.link_to += ends
        figures = summarise(self._run.scenario, terms, 1, (0.0, 0.0), delays)
        if 2 * view.health.count("silent") > len(view.health):
            figures = {}  # what a few nodes add up to would pass for a sudden drop
        view.figures = [math.nan if figures.get(k) is None else figures[k] for k in self._figures]
        return view


def _health(
    name: str, report: Telemetry, heard: bool, apart_s: Mapping[str, float]
) -> tuple[str, str]:
    if name in apart_s:
        return "clock", clock_line(name, apart_s[name])
    if not heard:
        return "silent", f"since slot {report.stamp.slot}" if report.stamp.sender else "never heard"
    if faults := report.standing.faults:
        return "watchdog", f"it rejected {faults[-1].version}: {faults[-1].reason}"
    if report.flight not in _USUAL_FLIGHT:
        return "vehicle", report.flight
    return ("away", "for its battery") if report.away else ("ok", "")
