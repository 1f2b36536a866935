"""A study's report: text for the terminal, and HTML, CSV, JSON and figures in its folder."""

import base64
import csv
import io
import json
import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from uavmec.files import replace
from uavmec.study.statistics import Estimate

FORMAT = 1
_OWN_FILES = re.compile(r"means|gaps|sweep|learning|fig\d+|runs|summary|curves|claims")
_WILD_PERCENT = 10_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    on_terminal: bool = True


@dataclass(frozen=True)
class Plot:
    name: str  # of its files
    caption: str
    figure: Figure


@dataclass
class Report:
    title: str
    method: str  # how the figures were obtained
    tables: list[Table] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)
    sheets: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # CSV files, by name
    figures: dict[str, Any] = field(default_factory=dict)  # what --json prints


def shown(found: Estimate) -> str:
    """As mean ± half the interval, with the digits that the mean's size calls for."""
    if math.isnan(found.mean):
        return "n/a"
    digits = min(max(3 - math.floor(math.log10(abs(found.mean) or 1.0)), 0), 4)
    half = f" ± {(found.high - found.low) / 2.0:.{digits}f}" if math.isfinite(found.low) else ""
    return f"{found.mean:.{digits}f}{half}"


def shown_change(ratio: Estimate) -> str:
    """A ratio as a change in percent, with its interval."""
    if math.isnan(ratio.mean):
        return "n/a"
    mean, low, high = (100.0 * (value - 1.0) for value in ratio)
    if high > _WILD_PERCENT:
        return f"{mean:+.0f}% ({low:+.0f} to over +{_WILD_PERCENT:,})"
    widest = max(abs(low), abs(high)) if math.isfinite(low) else abs(mean)
    digits = 0 if widest >= 100.0 else 1 if widest >= 0.5 else 2 if widest >= 0.05 else 3
    ends = f" ({low:+.{digits}f} to {high:+.{digits}f})" if math.isfinite(low) else ""
    return f"{mean:+.{digits}f}%{ends}"


def as_text(report: Report) -> str:
    from tabulate import tabulate  # the report of a run needs no extra

    parts = [report.title]
    for table in (table for table in report.tables if table.on_terminal):
        body = tabulate(table.rows, table.header, disable_numparse=True)
        parts.append("\n".join(filter(None, [table.title, body, textwrap.fill(table.note, 100)])))
    return "\n\n".join(parts)


def write_report(
    report: Report, about: dict[str, Any], out: Path, record: str = "study.json"
) -> None:
    """`about` says how to repeat the study."""
    (out / "figures").mkdir(exist_ok=True)
    # What an earlier study left here would pass for this one's.
    for path in [*out.glob("figures/*.p[dn][fg]"), *out.glob("*.csv")]:
        if _OWN_FILES.fullmatch(path.stem):
            path.unlink()
    images = {}
    for plot in report.plots:
        for suffix in ("pdf", "png"):
            content = io.BytesIO()
            plot.figure.savefig(content, format=suffix, dpi=200)
            replace(out / "figures" / f"{plot.name}.{suffix}", content.getvalue())
        images[plot.name] = base64.b64encode(content.getvalue()).decode()
    for name, rows in report.sheets.items():
        replace(out / f"{name}.csv", _csv(rows))
    whole = {"format": FORMAT, **about, **report.figures}
    replace(out / record, json.dumps(whole, indent=1).encode())
    pages = jinja2.Environment(loader=jinja2.PackageLoader("uavmec.study", ""), autoescape=True)
    page = pages.get_template("report.html").render(report=report, about=about, images=images)
    replace(out / "report.html", page.encode())


def _csv(rows: Sequence[dict[str, Any]]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows(dict(zip(row, _cells(row.values()), strict=True)) for row in rows)
    return text.getvalue().encode()


def _cells(values: Iterable[Any]) -> list[Any]:
    """A spreadsheet would run text that starts as a formula does."""
    return [
        f"'{one}" if isinstance(one, str) and one.startswith(_FORMULA_STARTS) else one
        for one in values
    ]
