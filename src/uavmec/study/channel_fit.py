"""The log-distance model with log-normal shadowing, fitted to a log, and what speaks against it."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from uavmec.arrays import Floats
from uavmec.errors import UserError
from uavmec.scenario import path_loss
from uavmec.scenario.table import TIME

_LEAST_ROWS, _FEW_ROWS = 4, 30
_BANDS = 6  # of distance, in which the line is checked
_ANY_TX_DBM = 100.0  # the slope and the scatter are the same whatever was sent
_FITTED = ("gain_at_1m_db", "exponent", "shadowing_db")


def fit_channel(path: Path, tx_dbm: float | None = None) -> dict[str, Any]:
    log = path_loss.open_log(path)
    is_relative = tx_dbm is None and path_loss.lacks_power_sent(log)
    ranges_m = path_loss.distances_m(log)
    loss_db = path_loss.losses_db(log, _ANY_TX_DBM if is_relative else tx_dbm)
    if len(ranges_m) < _LEAST_ROWS or ranges_m.max() < 1.001 * ranges_m.min():
        raise UserError(f"{path} needs {_LEAST_ROWS} rows or more, at two distances or more")
    clock = log.find(TIME)
    order = np.lexsort((loss_db, ranges_m if clock is None else log.times_us(clock)[0]))
    range_db, loss_db = 10.0 * np.log10(ranges_m[order]), loss_db[order]
    exponent, at_1m_db = np.polyfit(range_db, loss_db, 1).tolist()
    residual_db = loss_db - at_1m_db - exponent * range_db
    shadowing_db = math.sqrt(residual_db @ residual_db / (len(loss_db) - 2))
    # Rows that follow each other share their shadowing, and so count as fewer.
    alike = 0.0 if clock is None else _likeness(residual_db)
    independent = len(loss_db) * (1.0 - alike) / (1.0 + alike)
    figures: dict[str, Any] = {
        "rows": len(loss_db),
        "distance_m": [ranges_m.min(), ranges_m.max()],
        "gain_at_1m_db": None if is_relative else -at_1m_db,
        "exponent": exponent,
        "exponent_95": 1.96 * shadowing_db / (range_db.std() * math.sqrt(independent)),
        "shadowing_db": shadowing_db,
        "r_squared": 1.0 - residual_db.var() / loss_db.var() if loss_db.var() else 0.0,
    }
    faults = [
        *_faults(figures, independent),
        *_misfits(range_db, loss_db, residual_db, independent),
    ]
    return figures | {"poor": bool(faults), "faults": faults}


def fit_text(fit: dict[str, Any]) -> str:
    """YAML for a scenario, with the rest as comments."""
    nearest_m, furthest_m = fit["distance_m"]
    lines = [
        f"# {fit['rows']:,} rows, from {nearest_m:,.0f} to {furthest_m:,.0f} m. The exponent is "
        f"within {fit['exponent_95']:.2f} (95%), and R² is {fit['r_squared']:.2f}.",
        *(f"# The fit is poor: {fault}." for fault in fit["faults"]),
        "channel:",
    ]
    for key in _FITTED:
        lines.append(
            f"  # {key} needs --tx-dbm" if fit[key] is None else f"  {key}: {fit[key]:.2f}"
        )
    return "\n".join(lines)


def _likeness(residual_db: Floats) -> float:
    lagged, squares = float(residual_db[1:] @ residual_db[:-1]), float(residual_db @ residual_db)
    return min(max(lagged / max(squares, 1e-9), 0.0), 0.999)


def _faults(fit: dict[str, Any], independent: float) -> Iterator[str]:
    if independent < _FEW_ROWS:
        yield f"it rests on about {independent:.0f} independent rows; measure {_FEW_ROWS} or more"
    if fit["exponent_95"] > 0.5:
        yield "the exponent is uncertain; measure over a wider range of distances"
    if fit["r_squared"] < 0.3:
        yield f"distance explains only {fit['r_squared']:.0%} of the variation"
    if not 1.0 <= fit["exponent"] <= 8.0:
        yield "the exponent is outside the 1 to 8 that a scenario takes"
    if not -200.0 <= (fit["gain_at_1m_db"] or 0.0) <= 0.0 or fit["shadowing_db"] > 30.0:
        yield "the gain at 1 m or the shadowing is not plausible; check the units"


def _misfits(
    range_db: Floats, loss_db: Floats, residual_db: Floats, independent: float
) -> Iterator[str]:
    """Each must be large enough to matter, and too large for chance."""
    if independent < _FEW_ROWS or (spread_db := residual_db.std()) < 0.5:
        return
    bands = np.array_split(residual_db[np.argsort(range_db, kind="stable")], _BANDS)
    worst_db = max(abs(band.mean()) for band in bands)
    if worst_db > max(1.5, 3.5 * spread_db / math.sqrt(independent / _BANDS)):
        yield f"one slope is off by {worst_db:.1f} dB at some distances; fit near and far apart"
    scores = residual_db / spread_db
    skew, tails = abs(np.mean(scores**3)), abs(np.mean(scores**4) - 3.0)
    chance = math.sqrt(6.0 / independent)
    if skew > max(0.6, 4.0 * chance) or tails > max(1.0, 10.0 * chance):
        yield (
            "the scatter is not log-normal, as with outliers, fast fading, or links in and out "
            "of sight; replay the log with channel.path_loss_log"
        )
    if (floor := np.sum(loss_db == loss_db.max())) > max(5, 0.05 * len(loss_db)):
        yield f"{floor:,} rows have the same highest loss, as at a receiver's floor; remove them"
