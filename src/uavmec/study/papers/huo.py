"""Figs. 3 to 8 of Huo et al.: the runs and the plots."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from uavmec.learn.job import Budget
from uavmec.scenario.loading import load_scenario
from uavmec.study.claims import add_claims
from uavmec.study.curves import window_means
from uavmec.study.papers.huo_claims import ABLATIONS, ALL, RIVALS, huo_claims
from uavmec.study.plan import Effort, Point, Trial, plan_trials, with_gauges
from uavmec.study.plots import LABELS, Sheet, zoom_past_the_start
from uavmec.study.report import Plot, Report
from uavmec.study.results import Results
from uavmec.study.statistics import estimate
from uavmec.study.tables import add_sheets, describe, method_tables

# Huo's critics take all observations and actions side by side, so every method's does.
_LEARN = ("matd3.critic=joint", "validations=40", "validation_episodes=32")
_PAPER_EPISODES = 20_000
EFFORTS = {
    "quick": Effort(range(3), Budget(steps=1_500), 64, (*_LEARN, "validations=12")),
    "default": Effort(range(5), Budget(steps=16_000), 200, _LEARN),
    "full": Effort(
        range(5),
        Budget(steps=200 * _PAPER_EPISODES),
        1_000,
        (*_LEARN, "matd3.worlds=1", "validations=200", "validation_episodes=128"),
    ),
}


def plan(effort: Effort, overrides: Sequence[str], command: str) -> list[Trial]:
    methods = with_gauges("access", [*ABLATIONS, *RIVALS])
    return plan_trials(methods, [Point("", load_scenario("access", overrides))], effort, command)


def report(found: Sequence[dict[str, Any]], effort: Effort, quick: bool) -> Report:
    results = Results(found)
    method = (
        f"{describe(effort)} Curves are of the policy without noise on the validation episodes. "
        "Reward is H63 with β at its floor for every method. The paper gives no parameter values, "
        "so this is its method on our scenario."
    )
    tables = [
        replace(table, on_terminal=index == 0)
        for index, table in enumerate(method_tables(results, "access"))
    ]
    made = Report("Huo et al., MATD3-all: Figs. 3 to 8", method, tables)
    compared = [ALL, *RIVALS]
    made.plots = [
        _losses(results),
        _figures_in_training(results),
        _rewards(results, ABLATIONS, "fig5", "Fig. 5. Reward in the ablation study."),
        _kpis(results, ABLATIONS, "fig6", "Fig. 6. The ablation study"),
        _rewards(results, compared, "fig7", "Fig. 7. Reward beside the baselines."),
        _kpis(results, compared, "fig8", "Fig. 8. The baselines"),
    ]
    add_sheets(made, results, "access")
    add_claims(
        made, huo_claims(results), results.learners() if quick else results.undertrained_at([""])
    )
    return made


def _losses(results: Results) -> Plot:
    sheet = Sheet(results.methods, 3)
    names = ("actor_loss", "critic_loss", "residual_correlation")
    for panel, name in zip(sheet.panels, names, strict=True):
        sheet.curve(panel, ALL, *results.curves(ALL, f"terminal {name}"))
        panel.set_ylabel(name.replace("_", " "))
    sheet.curve(sheet.panels[2], "matd3", *results.curves("matd3", f"terminal {names[2]}"))
    sheet.panels[1].set_ylim(bottom=0.0)
    caption = "Fig. 3. MATD3-all's losses, and the correlation of its twin critics' residuals."
    return Plot("fig3", caption, sheet.finish())


def _figures_in_training(results: Results) -> Plot:
    sheet = Sheet(results.methods, 4, columns=2, tall=2.5)
    keys = ("violations", "queue_mb", "throughput_mb", "power_w")
    for panel, key in zip(sheet.panels, keys, strict=True):
        sheet.curve(panel, ALL, *results.curves(ALL, key))
        panel.set_ylabel(LABELS[key])
    return Plot("fig4", "Fig. 4. MATD3-all's figures during training.", sheet.finish())


def _rewards(results: Results, methods: Sequence[str], name: str, caption: str) -> Plot:
    sheet = Sheet(results.methods, 1, tall=3.6)
    for method in methods:
        sheet.curve(sheet.panels[0], method, *results.curves(method, "reward"))
    zoom_past_the_start(sheet.panels[0])
    sheet.panels[0].set_ylabel(LABELS["reward"])
    return Plot(name, caption, sheet.finish())


def _kpis(results: Results, methods: Sequence[str], name: str, caption: str) -> Plot:
    sheet = Sheet(results.methods, 3, tall=3.2)
    samples = {one: results.values(one, "episode_throughputs_mb").ravel() for one in methods}
    sheet.boxes(sheet.panels[0], samples)
    sheet.panels[0].set_ylabel(LABELS["throughput_mb"])
    for panel, key in zip(sheet.panels[1:], ("queue_mb", "power_w"), strict=True):
        for place, method in enumerate(methods):
            windows = window_means(results.curves(method, key)[1]).T
            xs = [1 + window + 0.06 * (place - len(methods) // 2) for window in range(4)]
            sheet.series(panel, method, xs, [estimate(window) for window in windows])
        usual = float(np.median([results.mean(method, key).mean for method in methods]))
        low, high = panel.get_ylim()  # a learner's first quarter can be many times as high
        panel.set_ylim(max(low, 0.85 * usual), min(high, 1.6 * usual))
        panel.set(xlabel="quarter of training", ylabel=LABELS[key], xticks=range(1, 5))
    caption += ": each test episode's throughput, and the queue and the power during training."
    return Plot(name, caption, sheet.finish())
