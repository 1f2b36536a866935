"""The points of Gu's sweeps. The text names one value of each, and the others are ours."""

from collections.abc import Sequence
from typing import Any

from uavmec.errors import UserError
from uavmec.scenario.loading import load_scenario
from uavmec.scenario.settings import split_pair
from uavmec.study.plan import Point

CPU, BAND, COUNT, HEIGHT = "gbs.cpu_ghz", "gbs.bandwidth_mhz", "uavs.count", "uavs.height_m"
WEIGHT, RICIAN = "cost.delay_weight", "channel.rician_k_db"
SWEPT: dict[str, tuple[float, ...]] = {
    CPU: (5, 10, 15, 20, 25),
    BAND: (10, 20, 40, 60, 80),
    COUNT: (5, 10, 15, 20, 25),
    HEIGHT: (60, 80, 100, 120, 140),
}
WEIGHTS = (0.1, 0.5, 0.9)
RICIAN_K_DB = 10
_TABLE_III: dict[str, Any] = {CPU: 10, BAND: 10, COUNT: 20, HEIGHT: 100, WEIGHT: 0.5, RICIAN: None}
MFAC, MFDQN, MAAC = LEARNERS = ("mfac", "mfdqn", "maac")
METHODS = (*LEARNERS, "swa", "fupc")


def label(changes: dict[str, Any]) -> str:
    """Empty for the paper's own setting."""
    return " ".join(
        f"{key}={changes[key]}"
        for key, usual in _TABLE_III.items()
        if changes.get(key, usual) != usual
    )


def point(changes: dict[str, Any], overrides: Sequence[str]) -> Point:
    values = _TABLE_III | changes
    for pair in overrides:
        if (key := split_pair(pair, "--set")[0]) in (*_TABLE_III, "cost.energy_weight"):
            raise UserError(
                f"--set {pair}: the paper sweeps {key}; use `uavmec sweep` to choose it"
            )
    values["cost.energy_weight"] = round(1.0 - values[WEIGHT], 6)
    pairs = [f"{key}={'null' if value is None else value}" for key, value in values.items()]
    return Point(label(changes), load_scenario("fleet", [*overrides, *pairs]))


def all_changes() -> list[dict[str, Any]]:
    changes: list[dict[str, Any]] = [{}]
    for key in (CPU, BAND, COUNT):
        changes += [{key: value, WEIGHT: weight} for weight in WEIGHTS for value in SWEPT[key]]
    changes += [
        {HEIGHT: value, RICIAN: k_db} for k_db in (None, RICIAN_K_DB) for value in SWEPT[HEIGHT]
    ]
    return list({label(one): one for one in changes}.values())
