"""The report of one recorded run."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Polygon

from uavmec.study.board import Board, rollout_events, view_of
from uavmec.study.plots import LABELS, Sheet, house_style
from uavmec.study.report import Plot, Report, Table
from uavmec.study.summary import figure_rows

RUN_FILE = "run.json"
_LABELS = LABELS | {"missed_deadlines": "missed deadlines", "shortened_moves": "shortened moves"}
_MARKERS = {"terminal": ".", "uav": "^"}


def run_report(board: Board) -> Report:
    about, summary, moments = board.about, board.summary, board.moments
    first, last, names = moments[0].slot, moments[-1].slot, about["figures"]
    method = f"Slots {first:,} to {last:,} of one run, with seed {about['seed']}."
    if not summary.get("final"):
        method += " The recording was cut short, so any summary is from a little before its end."
    report = Report(f"{about['scenario']['kind']}, policy {about['policy']}", method)
    if summary:
        ledger = [[key[:-3], f"{mb:,.1f}", "Mb"] for key, mb in summary["ledger"].items()]
        rows = [*figure_rows(summary), *ledger]
        report.tables.append(Table("The run", ["figure", "value", "unit"], rows))
    keys = "slot", "role", "version", "what", "by", "reason"
    events = [
        ["" if one[key] is None else str(one[key]) for key in keys] for one in rollout_events(board)
    ]
    report.tables += [Table("Versions", keys, events), _nodes(board)]
    with house_style():
        report.plots += [_series(board), _map(board)]
    report.sheets["slots"] = [
        {"slot": one.slot}
        | {k: v for k, v in zip(names, one.figures, strict=True) if not math.isnan(v)}
        for one in moments
    ]
    report.sheets["versions"] = [dict(zip(keys, row, strict=True)) for row in events]
    report.figures = {"summary": summary, "first_slot": first, "last_slot": last}
    return report


def _nodes(board: Board) -> Table:
    silent = np.mean([np.equal(view_of(one)["health"], "silent") for one in board.moments], axis=0)
    view = view_of(board.moments[-1])
    columns = board.about["nodes"], view["health"], view["detail"], view["policy_version"]
    rows = [[*row, f"{part:.0%}"] for *row, part in zip(*columns, silent, strict=True)]
    header = ["node", "health", "", "policy version", "silent for"]
    return Table("Nodes at the end", header, rows, on_terminal=False)


def _series(board: Board) -> Plot:
    names, slots = board.about["figures"], [one.slot for one in board.moments]
    sheet, columns = (
        Sheet([], len(names), tall=2.2),
        np.array([one.figures for one in board.moments]).T,
    )
    changes = [one for one in rollout_events(board) if one["what"] in ("promoted", "rolled back")]
    for panel, name, column in zip(sheet.panels, names, columns, strict=True):
        panel.plot(slots, column, linewidth=0.8, color="#0072B2")
        panel.set(xlabel="slot", title=_LABELS[name])
        for event in (one for one in changes if slots[0] <= one["slot"] <= slots[-1]):
            panel.axvline(event["slot"], color="#D55E00", linestyle=":")
    return Plot(
        "slots", "Each slot's figures. Dotted lines are promotions and rollbacks", sheet.finish()
    )


def _map(board: Board) -> Plot:
    sheet, view = Sheet([], 1, tall=5.0), view_of(board.moments[-1])
    (panel,) = sheet.panels
    _draw_site(panel, board.about)
    for track_m in np.array([one.uavs_m for one in board.moments]).transpose(1, 2, 0):
        panel.plot(*track_m, linewidth=1.0, color="#E69F00")
    places = zip(board.about["nodes"], view["east_m"], view["north_m"], strict=True)
    for name, east_m, north_m in places:
        kind = name.partition("_")[0]
        colour = {"terminal": "#0072B2", "uav": "#E69F00"}.get(kind, "#009E73")
        panel.plot(east_m, north_m, _MARKERS.get(kind, "s"), color=colour)
        if kind != "terminal":
            panel.annotate(name, (east_m, north_m), (4, 4), textcoords="offset points", fontsize=7)
    square_m = np.array([-0.05, 1.05]) * board.about["scenario"]["area_m"]
    panel.set(xlabel="east, m", ylabel="north, m", aspect="equal", xlim=square_m, ylim=square_m)
    return Plot("map", "The UAVs' tracks, and where all were at the end", sheet.finish())


def _draw_site(panel: Axes, about: dict[str, Any]) -> None:
    side_m = about["scenario"]["area_m"]
    fence_m = about["fence_m"] or [(0, 0), (side_m, 0), (side_m, side_m), (0, side_m)]
    panel.add_patch(Polygon(fence_m, fill=False, edgecolor="grey"))
    for outline_m in about["no_fly_m"]:
        panel.add_patch(Polygon(outline_m, color="#D55E00", alpha=0.2))
