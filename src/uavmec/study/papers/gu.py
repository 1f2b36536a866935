"""Figs. 3 to 12 of Gu et al.: the runs and the plots."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.patches import Circle

from uavmec.learn.algorithms import GU_SIZES
from uavmec.learn.job import Budget
from uavmec.scenario import derived
from uavmec.scenario.schema import FleetScenario
from uavmec.study.claims import add_claims
from uavmec.study.papers import gu_points
from uavmec.study.papers.gu_claims import gu_claims
from uavmec.study.papers.gu_points import (
    BAND,
    COUNT,
    CPU,
    HEIGHT,
    LEARNERS,
    METHODS,
    MFAC,
    RICIAN,
    RICIAN_K_DB,
    SWEPT,
    WEIGHT,
    WEIGHTS,
    label,
)
from uavmec.study.plan import Effort, Trial, plan_trials, with_gauges
from uavmec.study.plots import LABELS, Sheet, zoom_past_the_start
from uavmec.study.report import Plot, Report
from uavmec.study.results import Results
from uavmec.study.tables import add_sheets, describe, method_tables

_LEARN = ("validations=40", "validation_episodes=96")
_PAPER_SIZES = tuple(f"mfac.{key}={json.dumps(value)}" for key, value in GU_SIZES.items())
_PAPER_EPISODES = 1_000
EFFORTS = {
    "quick": Effort(range(3), Budget(steps=1_500), 4, (*_LEARN, "validations=8"), train_once=True),
    "default": Effort(range(5), Budget(steps=12_000), 48, _LEARN, train_once=True),
    "full": Effort(
        range(5), Budget(steps=50 * _PAPER_EPISODES), 200, ("validations=100", *_PAPER_SIZES)
    ),
}
_TIMED_SHARE = 0.01  # of the budget
_BATCH_PER_UAV = 16
_AXES = {CPU: "GBS's computing, Gcycles/s", BAND: "GBS's bandwidth, MHz", COUNT: "UAVs"}


def plan(effort: Effort, overrides: Sequence[str], command: str) -> list[Trial]:
    points = [gu_points.point(changes, overrides) for changes in gu_points.all_changes()]
    trials = plan_trials(with_gauges("fleet", METHODS), points, effort, command)
    # In the paper each UAV draws a batch of its own, so here the batch grows with the fleet.
    timed = [
        replace(
            gu_points.point({COUNT: count}, overrides),
            learn=(f"mfac.batch={_BATCH_PER_UAV * count}",),
        )
        for count in SWEPT[COUNT]
    ]
    brief = replace(
        effort,
        budget=Budget(steps=max(int(_TIMED_SHARE * effort.budget.steps), 25)),
        train_once=False,
    )
    return trials + [
        replace(one, task="time") for one in plan_trials(LEARNERS, timed, brief, command)
    ]


def report(found: Sequence[dict[str, Any]], effort: Effort, quick: bool) -> Report:
    results, times = (
        Results(one for one in found if one["trial"]["task"] == task) for task in ("test", "time")
    )
    scenario = FleetScenario.model_validate(results.trials(MFAC)[0]["trial"]["points"][""])
    method = describe(effort) + (
        " A learner that is trained across the points is told which one it is at."
        * effort.train_once
    )
    method += " The tables are for the paper's own setting, and claims for w1 = 0.5."
    tables = [
        replace(table, on_terminal=index == 0)
        for index, table in enumerate(method_tables(results, "fleet"))
    ]
    made = Report("Gu et al., MFAC: Figs. 3 to 12", method, tables)
    made.plots = [_convergence(results), _training_time(results, times)]
    for number, key in ((5, CPU), (7, BAND), (9, COUNT)):
        made.plots += [
            _swept(results, number, key, "delay_s"),
            _swept(results, number + 1, key, "energy_j"),
        ]
    made.plots += [_heights(results), _tracks(results, scenario)]
    add_sheets(made, results, "fleet")
    undertrained = results.learners() if quick else results.undertrained_at(results.points)
    add_claims(made, gu_claims(results, times, scenario), undertrained)
    return made


def _convergence(results: Results) -> Plot:
    sheet = Sheet(results.methods, 1, tall=3.6)
    for method in LEARNERS:
        episodes, costs = results.curves(method, "cost")
        sheet.curve(sheet.panels[0], method, episodes, -costs)
    zoom_past_the_start(sheet.panels[0])
    sheet.panels[0].set_ylabel("reward a task")
    return Plot("fig3", "Fig. 3. Convergence, on the validation episodes.", sheet.finish())


def _training_time(results: Results, times: Results) -> Plot:
    sheet, counts = Sheet(results.methods, 1, tall=3.4), SWEPT[COUNT]
    for method in LEARNERS:
        found = [times.mean(method, "cpu_s", label({COUNT: count})) for count in counts]
        sheet.series(sheet.panels[0], method, counts, found)
    sheet.panels[0].set(xlabel="UAVs", ylabel="training time, CPU s", xticks=counts, ylim=(0, None))
    steps = times.trials(MFAC)[0]["trial"]["training"]["budget"]["steps"]
    caption = (
        f"Fig. 4. The time for {steps:,} steps, with a batch of {_BATCH_PER_UAV} for each UAV."
    )
    return Plot("fig4", caption, sheet.finish())


def _swept(results: Results, number: int, key: str, figure: str) -> Plot:
    sheet = Sheet(results.methods, len(WEIGHTS))
    for panel, weight in zip(sheet.panels, WEIGHTS, strict=True):
        points = [label({key: value, WEIGHT: weight}) for value in SWEPT[key]]
        for method in (*METHODS, "dp-plan"):
            sheet.series(
                panel, method, SWEPT[key], [results.mean(method, figure, at) for at in points]
            )
        title = f"w1 = {weight}, w2 = {1.0 - weight:.1f}"
        panel.set(xlabel=_AXES[key], ylabel=LABELS[figure], title=title, xticks=SWEPT[key])
    caption = f"Fig. {number}. A task's {figure.partition('_')[0]} over {key}."
    return Plot(f"fig{number}", caption, sheet.finish())


def _heights(results: Results) -> Plot:
    sheet = Sheet(results.methods, 4, columns=2, tall=2.6)
    cases = [(figure, k_db) for figure in ("delay_s", "energy_j") for k_db in (None, RICIAN_K_DB)]
    for panel, (figure, k_db) in zip(sheet.panels, cases, strict=True):
        points = [label({HEIGHT: value, RICIAN: k_db}) for value in SWEPT[HEIGHT]]
        for method in (*METHODS, "dp-plan"):
            sheet.series(
                panel, method, SWEPT[HEIGHT], [results.mean(method, figure, at) for at in points]
            )
        title = f"Rician, K = {k_db} dB" if k_db else "line of sight"
        panel.set(xlabel="altitude, m", ylabel=LABELS[figure], title=title, xticks=SWEPT[HEIGHT])
    caption = "Fig. 11. Delay and energy over the altitude. By G3 a GBS's reach grows with it."
    return Plot("fig11", caption, sheet.finish())


def _tracks(results: Results, scenario: FleetScenario) -> Plot:
    sheet, reach_m = Sheet(results.methods, 3, tall=3.3), derived.backhaul(scenario).gbs_reach_m
    for panel, method in zip(sheet.panels, (MFAC, "dp-plan", "swa"), strict=True):
        east_m, north_m = np.moveaxis(results.values(method, "tracks_m")[0, :, 0], -1, 0)
        for place_m in scenario.gbs.positions_m:
            panel.add_patch(Circle(place_m, reach_m, color="grey", alpha=0.2, linewidth=0))
            panel.plot(*place_m, "k^")
        panel.plot(east_m, north_m, color=sheet.colour(method), linewidth=1.0)
        panel.plot(
            east_m[0],
            north_m[0],
            "o",
            color=sheet.colour(method),
            markerfacecolor="white",
            markersize=4,
        )
        panel.plot(east_m[-1], north_m[-1], "o", color=sheet.colour(method), markersize=4)
        side_m = (0.0, scenario.area_m)
        panel.set(
            xlabel="east, m", ylabel="north, m", title=method, xlim=side_m, ylim=side_m, aspect=1
        )
    caption = (
        "Fig. 12. The first test episode, from open dots to full ones. Discs are the GBSs' reach."
    )
    return Plot("fig12", caption, sheet.finish())
