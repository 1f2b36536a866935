"""What Gu et al. claim in section IV, and how each claim is measured here."""

from typing import Any

import numpy as np

from uavmec.scenario.schema import FleetScenario
from uavmec.study.claims import Claim, change, level
from uavmec.study.curves import episodes_to_settle
from uavmec.study.papers.gu_points import (
    BAND,
    COUNT,
    CPU,
    HEIGHT,
    MAAC,
    METHODS,
    MFAC,
    MFDQN,
    RICIAN,
    RICIAN_K_DB,
    SWEPT,
    WEIGHT,
    WEIGHTS,
    label,
)
from uavmec.study.results import Results

_CONVERGED = 0.05  # of the plateau
_UNITS = {CPU: "Gcycles/s", BAND: "MHz", COUNT: "UAVs", HEIGHT: "m"}
# The paper's figure, the measure and the point; then MFAC's gains on MFDQN, MAAC, SWA and FUPC.
_GAINS = (
    ("5", "delay_s", CPU, 10, (8, 14, 15.5, 17.7)),
    ("6", "energy_j", CPU, 10, (25, 37.5, 42, 46)),
    ("7", "delay_s", BAND, 80, (10, 14, 16.7, 19.6)),
    ("8", "energy_j", BAND, 80, (9.6, 20, 22, 28)),
    ("9", "delay_s", COUNT, 15, (6, 22, 33, 36)),
    ("10", "energy_j", COUNT, 15, (10, 19.6, 22.4, 25)),
)
# What becomes of MFAC's figure from the lowest swept value to the highest.
_TRENDS = (
    ("5", "delay_s", CPU, None, "lower"),
    ("6", "energy_j", CPU, None, "higher"),
    ("7", "delay_s", BAND, None, "lower"),
    ("8", "energy_j", BAND, None, "lower"),
    ("9", "delay_s", COUNT, None, "higher"),
    ("10", "energy_j", COUNT, None, "higher"),
    ("11", "delay_s", HEIGHT, None, "higher"),
    ("11", "energy_j", HEIGHT, None, "higher"),
    ("11", "delay_s", HEIGHT, RICIAN_K_DB, "higher"),
    ("11", "energy_j", HEIGHT, RICIAN_K_DB, "higher"),
)


def gu_claims(results: Results, times: Results, scenario: FleetScenario) -> list[Claim]:
    claims = [*_of_training(results, times), *_of_sweeps(results), *_of_tracks(results, scenario)]
    return sorted(claims, key=lambda claim: int(claim.figure))


def _of_training(results: Results, times: Results) -> list[Claim]:
    fewest, most = (label({COUNT: SWEPT[COUNT][end]}) for end in (0, -1))
    claims = []
    for other, fewer, faster in ((MFDQN, -60, -10), (MAAC, -80, -70)):
        both, against = (MFAC, other), f"{MFAC} against {other}"
        episodes = [episodes_to_settle(*results.curves(one, "cost"), _CONVERGED) for one in both]
        costs = [results.values(one, "cost") for one in both]
        seconds = [times.values(one, "cpu_s", most) for one in both]
        claims += [
            change(
                "3", f"episodes to converge, {against}", fewer, (episodes[0], episodes[1]), both
            ),
            change("3", f"final cost, {against}", "lower", (costs[0], costs[1]), both),
            change(
                "4", f"training time at 25 UAVs, {against}", faster, (seconds[0], seconds[1]), ()
            ),
        ]
    growth = times.values(MFAC, "cpu_s", most) / times.values(MFAC, "cpu_s", fewest)
    subject = f"training time of {MFAC}, at 25 UAVs over that at 5"
    return [*claims, level("4", subject, "linear: 5 at most", (0.0, 5.0), growth, ())]


def _of_sweeps(results: Results) -> list[Claim]:
    def values(method: str, figure: str, changes: dict[str, Any]) -> Any:
        return results.values(method, figure, label(changes))

    claims = []
    for number, figure, key, value, gains in _GAINS:
        name, at = figure.partition("_")[0], {key: value}
        for other, gain in zip(METHODS[1:], gains, strict=True):
            subject = f"{name} at {value} {_UNITS[key]}, {MFAC} against {other}"
            pair = values(MFAC, figure, at), values(other, figure, at)
            claims.append(change(number, subject, -gain, pair, (MFAC, other)))
    for number, figure, key, k_db, trend in _TRENDS:
        low, *_, high = SWEPT[key]
        subject = f"{figure.partition('_')[0]} of {MFAC}, at {high} against {low} {_UNITS[key]}"
        pair = (
            values(MFAC, figure, {key: high, RICIAN: k_db}),
            values(MFAC, figure, {key: low, RICIAN: k_db}),
        )
        claims.append(change(number, subject + ", Rician" * bool(k_db), trend, pair, [MFAC]))
    for number, figure, trend in (("5", "delay_s", "lower"), ("6", "energy_j", "higher")):
        low, *_, high = WEIGHTS
        subject = f"{figure.partition('_')[0]} of {MFAC}, at w1 = {high} against {low}"
        pair = values(MFAC, figure, {WEIGHT: high}), values(MFAC, figure, {WEIGHT: low})
        claims.append(change(number, subject, trend, pair, [MFAC]))
    return claims


def _of_tracks(results: Results, scenario: FleetScenario) -> list[Claim]:
    tracks_m = results.values(MFAC, "tracks_m")  # by seed, slot, episode and UAV
    ranges_m = np.linalg.norm(tracks_m[..., None, :] - np.array(scenario.gbs.positions_m), axis=-1)
    nearest_m = ranges_m.min(axis=-1).mean(axis=(2, 3))
    is_nearest = ranges_m == ranges_m.min(axis=-1, keepdims=True)
    busiest = is_nearest.sum(axis=3).max(axis=-1).mean(axis=2)
    flown_m = np.linalg.norm(np.diff(tracks_m, axis=1), axis=-1).mean(axis=(2, 3))
    fifth = max(flown_m.shape[1] // 5, 1)
    late_share = 100.0 * flown_m[:, -fifth:].sum(axis=1) / np.maximum(flown_m.sum(axis=1), 1e-9)
    return [
        change(
            "12",
            "range to the nearest GBS, end against start",
            "lower",
            (nearest_m[:, -1], nearest_m[:, 0]),
            [MFAC],
        ),
        change(
            "12",
            "UAVs nearest to the busiest GBS, end against start",
            "lower",
            (busiest[:, -1], busiest[:, 0]),
            [MFAC],
        ),
        level(
            "12",
            "percent of the flight that falls in the last fifth",
            "settled: under 20",
            (-np.inf, 20.0),
            late_share,
            [MFAC],
        ),
    ]
