"""The tables and CSV files that every study has."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from uavmec.study.plan import GAUGES, Effort
from uavmec.study.plots import LABELS
from uavmec.study.report import Report, Table, shown, shown_change
from uavmec.study.results import STILL_FALLING, Results

_EDGE_FIGURES = ("cost", "queue_mb", "power_w", "throughput_mb", "delay_s")
FIGURES = {
    "access": _EDGE_FIGURES,
    "swarm": _EDGE_FIGURES,
    "fleet": ("cost", "delay_s", "energy_j"),
}


def describe(effort: Effort) -> str:
    budget, seeds = effort.budget, effort.seeds
    each = f"{budget.steps:,.0f} steps" if budget.steps < math.inf else f"{budget.seconds:g} s"
    across = " once, across all points," if effort.train_once else ""
    return (
        f"With each of {len(seeds)} seeds, every learner is trained{across} for {each}, and keeps "
        f"its best policy on validation episodes. Every method is then tested on that seed's "
        f"{effort.episodes:,} further episodes. Intervals are Student's 95% over the seeds; "
        "changes and gaps are paired by seed. They are not widened for the number of comparisons."
    )


def gauges_in(results: Results, kind: str) -> list[str]:
    return [name for name in GAUGES[kind] if name in results.methods]


def ranked(results: Results, point: str) -> list[str]:
    return sorted(results.methods, key=lambda method: results.mean(method, "cost", point).mean)


def marked(results: Results, method: str, points: Sequence[str]) -> str:
    return f"{method} *" if any(results.undertrained(method, one) for one in points) else method


def undertrained_note(results: Results, points: Sequence[str]) -> str:
    if not results.undertrained_at(points):
        return ""
    return (
        f"* Undertrained: its validation cost fell by over {STILL_FALLING:.0%} into the last fifth "
        "of training, hardly fell at all, or was checked too seldom to tell."
    )


def method_tables(results: Results, kind: str, point: str = "") -> list[Table]:
    """The figures at one point, the gaps to the yardsticks, and what training took."""
    methods, gauges = ranked(results, point), gauges_in(results, kind)
    figures = [
        [
            marked(results, one, [point]),
            *(shown(results.mean(one, key, point)) for key in FIGURES[kind]),
        ]
        for one in methods
    ]
    header = ["method", *(LABELS[key] for key in FIGURES[kind])]
    tables = [
        Table("Means, ± their 95% interval", header, figures, undertrained_note(results, [point]))
    ]
    others = list(dict.fromkeys([*gauges, methods[0]]))
    gaps = [
        [
            one,
            *(
                "" if one == other else shown_change(results.ratio(one, other, "cost", point))
                for other in others
            ),
        ]
        for one in methods
    ]
    header = ["method", *(f"to {other}" for other in others)]
    tables.append(Table("Gaps in cost, paired by seed (below 0 is cheaper)", header, gaps))
    if learners := results.learners():
        header = ["method", "episodes", "updates", "seconds", "validation cost, untrained", "best"]
        rows = [[one, *_training_row(results.trials(one, point))] for one in learners]
        tables.append(Table("Training, for a seed on average", header, rows, on_terminal=False))
    return tables


def _training_row(trials: Sequence[dict[str, Any]]) -> list[str]:
    rows = []
    for trial in trials:
        record = trial["training"]
        updates = sum(count for key, count in record["statistics"].items() if "updates" in key)
        costs = record["untrained_cost"], record["cost"]
        rows.append((trial["curve"][-1]["episodes"], updates, record["seconds"], *costs))
    means = np.mean(rows, axis=0)
    return [*(f"{count:,.0f}" for count in means[:3]), *(f"{cost:.4f}" for cost in means[3:])]


def add_sheets(report: Report, results: Results, kind: str) -> None:
    """Each seed's own figures, the summary with its gaps, and the validation curves."""
    runs, summary, curves, listed = [], [], {}, []
    for point in results.points:
        for method in results.methods:
            place = {"point": point, "method": method} if point else {"method": method}
            for seed, trial in zip(results.seeds, results.trials(method, point), strict=True):
                plain = {
                    key: one
                    for key, one in trial["points"][point].items()
                    if not isinstance(one, list | dict)
                }
                runs.append(place | {"seed": seed, **plain, "folder": trial["folder"]})
                own = {"method": method, "seed": seed, "folder": trial["folder"]}
                curves[trial["folder"]] = [own | row for row in trial.get("curve", ())]
            means = {key: results.mean(method, key, point).as_json() for key in FIGURES[kind]}
            ratios = {
                one: results.ratio(method, one, "cost", point).as_json()
                for one in gauges_in(results, kind)
            }
            about = place | {
                "seeds": len(results.seeds),
                "undertrained": results.undertrained(method, point),
            }
            listed.append(about | means | {"cost_over": ratios})
            columns = means | {f"cost_over_{name}": ratio for name, ratio in ratios.items()}
            summary.append(
                about | {f"{key}_{part}": one[part] for key, one in columns.items() for part in one}
            )
    report.sheets |= {"runs": runs, "summary": summary}
    if rows := [row for curve in curves.values() for row in curve]:
        report.sheets["curves"] = rows
    report.figures["results"] = listed
