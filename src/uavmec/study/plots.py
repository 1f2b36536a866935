"""The kinds of panel that reports draw. Each shows means over seeds with their 95% intervals."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from uavmec.arrays import Floats
from uavmec.study.statistics import Estimate, estimate

LABELS = {
    "cost": "cost",
    "reward": "reward a slot",
    "queue_mb": "queue, Mb",
    "power_w": "power, W",
    "throughput_mb": "throughput, Mb a slot",
    "violations": "violations a slot",
    "delay_s": "delay, s",
    "energy_j": "energy, J",
}
# Okabe and Ito's colours and a few more. Markers and dashes tell them apart in grey print too.
_COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#332288", "#882255", "#999933", "#000000", "#777777"),
)
_MARKERS = "osD^vP*X<>hp"
_DASHES = ("-", "--", "-.", ":")
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.alpha": 0.3,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse the default Type 3
    "text.parse_math": False,  # a $ in a method's name is a $
}


@contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE):
        yield


class Sheet:
    """A figure of panels with one legend. A method looks the same in every sheet of a report."""

    def __init__(
        self, methods: Sequence[str], panels: int, columns: int = 3, tall: float = 3.0
    ) -> None:
        self._columns = columns = min(columns, panels)
        rows = math.ceil(panels / columns)
        size = max(3.5 * columns, 6.0), tall * rows + 0.4
        self.figure = Figure(size, layout="constrained")
        self.panels: list[Axes] = [
            self.figure.add_subplot(rows, columns, 1 + i) for i in range(panels)
        ]
        self._places = {method: place for place, method in enumerate(methods)}
        self._handles: dict[str, Any] = {}

    def colour(self, method: str) -> str:
        return _COLOURS[self._places[method] % len(_COLOURS)]

    def curve(self, panel: Axes, method: str, episodes: Floats, by_seed: Floats) -> None:
        mean, low, high = np.array([estimate(column) for column in by_seed.T]).T
        dashes = _DASHES[self._places[method] % len(_DASHES)]
        (self._handles[method],) = panel.plot(episodes, mean, dashes, color=self.colour(method))
        panel.fill_between(episodes, low, high, color=self.colour(method), alpha=0.15, linewidth=0)
        panel.set_xlabel("training episodes")

    def series(
        self, panel: Axes, method: str, xs: Sequence[Any], found: Sequence[Estimate]
    ) -> None:
        mean, low, high = np.array(found).T
        place = self._places[method]
        self._handles[method] = panel.errorbar(
            xs,
            mean,
            np.nan_to_num([mean - low, high - mean]),
            color=self.colour(method),
            marker=_MARKERS[place % len(_MARKERS)],
            linestyle=_DASHES[place % len(_DASHES)],
            markersize=4,
            linewidth=1.2,
            elinewidth=0.7,
            capsize=2,
        )

    def dots(self, panel: Axes, found: Mapping[str, Estimate]) -> None:
        for row, (method, (mean, low, high)) in enumerate(found.items()):
            error = np.nan_to_num([[mean - low], [high - mean]])
            panel.errorbar(mean, row, xerr=error, fmt="o", color=self.colour(method), capsize=3)
        panel.set_yticks(range(len(found)), [short(method) for method in found])
        panel.tick_params(labelleft=self.panels.index(panel) % self._columns == 0)
        panel.set_ylim(len(found) - 0.5, -0.5)

    def boxes(self, panel: Axes, samples: Mapping[str, Floats]) -> None:
        drawn = panel.boxplot(
            list(samples.values()),
            patch_artist=True,
            medianprops={"color": "black"},
            flierprops={"markersize": 2},
        )
        for box, method in zip(drawn["boxes"], samples, strict=True):
            box.set(facecolor=self.colour(method), alpha=0.6)
        panel.set_xticks(range(1, len(samples) + 1), list(samples), rotation=30, ha="right")

    def finish(self) -> Figure:
        if self._handles:
            names = [short(method) for method in self._handles]
            columns = int(self.figure.get_figwidth() / (0.7 + 0.07 * max(map(len, names))))
            handles = list(self._handles.values())
            self.figure.legend(handles, names, loc="outside lower center", ncols=max(columns, 1))
        return self.figure


def short(name: str) -> str:
    return name if len(name) <= 32 else f"…{name[-31:]}"


def zoom_past_the_start(panel: Axes) -> None:
    """An untrained policy is so far off that the rest of its curve would look flat."""
    curves = [np.asarray(line.get_ydata(), np.float64) for line in panel.get_lines()]
    later = np.concatenate(
        [curve[math.ceil(len(curve) / 8) :] for curve in curves] or [np.zeros(0)]
    )
    if np.isfinite(later).any() and (span := np.nanmax(later) - np.nanmin(later)) > 0.0:
        low, high = panel.get_ylim()
        panel.set_ylim(
            max(low, np.nanmin(later) - 0.3 * span), min(high, np.nanmax(later) + 0.3 * span)
        )
