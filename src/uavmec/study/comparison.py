"""The reports of `compare` and `sweep`."""

from collections.abc import Sequence
from typing import Any

from uavmec.study.plan import Effort
from uavmec.study.plots import LABELS, Sheet, zoom_past_the_start
from uavmec.study.report import Plot, Report, Table, shown, shown_change
from uavmec.study.results import Results
from uavmec.study.tables import (
    FIGURES,
    add_sheets,
    describe,
    gauges_in,
    marked,
    method_tables,
    ranked,
    undertrained_note,
)

_OFF_THE_SCALE = 3.0  # times the best cost; such a method would flatten all the others
_LOG_AXIS_FROM = 20.0  # the largest swept value over the smallest


def comparison_report(results: Results, kind: str, name: str, effort: Effort) -> Report:
    report = Report(f"Methods on {name}", describe(effort), method_tables(results, kind))
    methods, left_out = _on_the_scale(results, ranked(results, ""))
    sheet = Sheet(results.methods, len(FIGURES[kind]), tall=0.9 + 0.24 * len(methods))
    for panel, key in zip(sheet.panels, FIGURES[kind], strict=True):
        sheet.dots(panel, {method: results.mean(method, key) for method in methods})
        panel.set_xlabel(LABELS[key])
    report.plots.append(Plot("means", f"Means on the test episodes.{left_out}", sheet.finish()))
    if gauges := gauges_in(results, kind)[:2]:
        sheet = Sheet(results.methods, len(gauges), tall=0.9 + 0.24 * len(methods))
        for panel, gauge in zip(sheet.panels, gauges, strict=True):
            sheet.dots(panel, {method: results.ratio(method, gauge) for method in methods})
            panel.axvline(1.0, color="black", linewidth=0.8)
            panel.set_xlabel(f"cost over that of {gauge}")
        report.plots.append(Plot("gaps", f"Costs, paired by seed.{left_out}", sheet.finish()))
    report.plots += _learning(results, [""])
    add_sheets(report, results, kind)
    return report


def sweep_report(
    results: Results, kind: str, name: str, effort: Effort, key: str, values: Sequence[Any]
) -> Report:
    points, gauges = results.points, gauges_in(results, kind)
    report = Report(f"Methods on {name}, over {key}", describe(effort))
    header = ["method", *(point.removeprefix(f"{key}=") for point in points)]
    for figure in FIGURES[kind]:
        rows = [
            [marked(results, one, points), *(shown(results.mean(one, figure, at)) for at in points)]
            for one in results.methods
        ]
        title = f"{LABELS[figure][0].upper()}{LABELS[figure][1:]} by {key}, ± its 95% interval"
        note = undertrained_note(results, points)
        report.tables.append(Table(title, header, rows, note, figure == "cost"))
    for gauge in gauges:
        rows = [
            [one, *(shown_change(results.ratio(one, gauge, "cost", at)) for at in points)]
            for one in results.methods
            if one != gauge
        ]
        title = f"Gap in cost to {gauge}, paired by seed (below 0 is cheaper)"
        report.tables.append(Table(title, header, rows, "", gauge == gauges[0]))
    report.plots = [
        _swept(results, kind, key, values),
        *_learning(results, points[:1] if effort.train_once else points),
    ]
    add_sheets(report, results, kind)
    return report


def _swept(results: Results, kind: str, key: str, values: Sequence[Any]) -> Plot:
    numbers = all(type(value) in (int, float) for value in values)
    pairs = list(zip(values if numbers else map(str, values), results.points, strict=True))
    xs, points = zip(*(sorted(pairs) if numbers else pairs), strict=True)
    methods, left_out = _on_the_scale(results, results.methods)
    gauges = gauges_in(results, kind)[:1]
    sheet = Sheet(results.methods, len(FIGURES[kind]) + len(gauges), 2 if kind == "fleet" else 3)
    for method in methods:
        lines = {
            LABELS[one]: [results.mean(method, one, at) for at in points] for one in FIGURES[kind]
        }
        for gauge in gauges:
            lines[f"cost over that of {gauge}"] = [
                results.ratio(method, gauge, "cost", at) for at in points
            ]
        for panel, (label, found) in zip(sheet.panels, lines.items(), strict=True):
            sheet.series(panel, method, xs, found)
            panel.set(xlabel=key, ylabel=label)
    if numbers and xs[0] > 0 and xs[-1] >= _LOG_AXIS_FROM * xs[0]:
        for panel in sheet.panels:
            panel.set_xscale("log")
            panel.set_xticks(xs, [f"{x:g}" for x in xs])
            panel.minorticks_off()
    return Plot("sweep", f"Means on the test episodes.{left_out}", sheet.finish())


def _learning(results: Results, points: Sequence[str]) -> list[Plot]:
    if not results.learners():
        return []
    sheet = Sheet(results.methods, len(points), tall=3.6)
    for panel, point in zip(sheet.panels, points, strict=True):
        for method in results.learners():
            sheet.curve(panel, method, *results.curves(method, "cost", point))
        zoom_past_the_start(panel)
        panel.set(ylabel="validation cost", title=point if points[1:] else "")
    return [Plot("learning", "The validation cost during training.", sheet.finish())]


def _on_the_scale(results: Results, methods: Sequence[str]) -> tuple[list[str], str]:
    costs = {one: [results.mean(one, "cost", at).mean for at in results.points] for one in methods}
    limits = [_OFF_THE_SCALE * min(column) for column in zip(*costs.values(), strict=True)]
    off = [one for one in methods if all(map(float.__gt__, costs[one], limits))]
    note = f" Off the scale, and in the tables only: {', '.join(off)}." if off else ""
    return [one for one in methods if one not in off], note
