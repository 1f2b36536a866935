"""What Huo et al. claim in sections 5.3 to 5.5, and how each claim is measured here.

Rewards are negative, so a reward that is x% higher is a shortfall (minus the reward) x% smaller.
"""

import math
from collections.abc import Callable

import numpy as np

from uavmec.arrays import Floats
from uavmec.study.claims import Claim, change, level
from uavmec.study.curves import (
    episodes_to_reach,
    episodes_to_settle,
    last_part,
    plateau,
    window_means,
)
from uavmec.study.results import Results

ALL, PLAIN, ALN, RO, BETA = ABLATIONS = (
    "matd3-all",
    "matd3",
    "matd3-aln",
    "matd3-ro",
    "matd3-beta",
)
MADDPG, TD3, DSAC = RIVALS = ("maddpg", "td3", "dsac")
_CALIBRATED = "our scenario was calibrated to it"

# The paper's figure, the measure, the method, the method that it is set against, and the claim.
_CHANGES: tuple[tuple[str, str, str, str, float | tuple[float, float] | str], ...] = (
    ("3", "the twins' residual correlation", ALL, PLAIN, "lower"),
    ("5", "episodes to 90% of the plateau", ALN, PLAIN, (-30, -50)),
    ("5", "late deviation of reward", ALN, PLAIN, (-20, -35)),
    ("5", "episodes to few violations", BETA, PLAIN, (-20, -40)),
    ("5", "steady variance of reward", BETA, PLAIN, (-15, -25)),
    ("5", "late swing of reward", RO, PLAIN, (-20, -30)),
    ("5", "steady shortfall of reward", RO, PLAIN, (-2, -5)),
    ("5", "episodes to 95% of the plateau", ALL, PLAIN, -40),
    ("5", "steady shortfall of reward", ALL, PLAIN, (-5, -10)),
    ("5", "steady variance of reward", ALL, PLAIN, (-30, -50)),
    ("5", "late swing of reward", ALL, PLAIN, (-25, -40)),
    ("6", "throughput's interquartile range", ALL, PLAIN, (-25, -45)),
    ("6", "throughput's whiskers", ALL, PLAIN, (-30, -50)),
    ("6", "throughput's interquartile range", ALN, ALL, (15, 35)),
    ("6", "throughput's interquartile range", RO, ALL, (10, 25)),
    ("6", "queue over training", ALN, PLAIN, (-12, -30)),
    ("6", "queue over training", ALL, PLAIN, (0, -8)),
    ("6", "queue over training", BETA, PLAIN, (-5, -12)),
    ("6", "power over training", ALN, PLAIN, (8, 22)),
    ("6", "power over training", RO, PLAIN, (-10, -20)),
    ("6", "power over training", ALL, PLAIN, (-12, -18)),
    ("6", "power over training", BETA, PLAIN, (-3, -10)),
    ("7", "episodes to 90% of the plateau", ALL, MADDPG, "lower"),
    ("7", "steady shortfall of reward", ALL, MADDPG, (-10, -20)),
    ("7", "steady shortfall of reward", ALL, TD3, (-15, -30)),
    ("7", "steady shortfall of reward", ALL, DSAC, (-25, -40)),
    ("7", "steady shortfall of reward", MADDPG, TD3, "lower"),
    ("7", "steady shortfall of reward", DSAC, TD3, "higher"),
    ("7", "steady variance of reward", ALL, MADDPG, (-40, -60)),
    ("7", "steady variance of reward", ALL, TD3, (-30, -50)),
    ("8", "median throughput", DSAC, ALL, "higher"),
    ("8", "median throughput", ALL, TD3, (0, 8)),
    ("8", "throughput's interquartile range", ALL, TD3, (-20, -40)),
    ("8", "queue over training", DSAC, ALL, "lower"),
    ("8", "queue over training", MADDPG, ALL, "lower"),
    ("8", "deviation of the queue between quarters", ALL, TD3, (-25, -35)),
    ("8", "power over training", ALL, DSAC, (-10, -20)),
    ("8", "power over training", ALL, MADDPG, (-15, -25)),
)


def huo_claims(results: Results) -> list[Claim]:
    measures = _measures(results)
    changes = [
        change(
            figure,
            f"{name}, {one} against {other}",
            claimed,
            (measures[name](one), measures[name](other)),
            (one, other),
        )
        for figure, name, one, other, claimed in _CHANGES
    ]
    return sorted([*_of_matd3_all(results, measures), *changes], key=lambda claim: claim.figure)


def _measures(results: Results) -> dict[str, Callable[[str], Floats]]:
    """Each gives a method's value by seed. Late is the last half, and steady the last quarter."""

    def curve(method: str, key: str) -> Floats:
        return results.curves(method, key)[1]

    def settling(within: float) -> Callable[[str], Floats]:
        def measure(method: str) -> Floats:
            episodes, rewards = results.curves(method, "reward")
            return episodes_to_settle(episodes, -rewards, within)

        return measure

    def to_few_violations(method: str) -> Floats:
        few = 1.1 * plateau(curve(PLAIN, "violations"))
        return episodes_to_reach(*results.curves(method, "violations"), few)

    def throughputs(method: str, *percents: float) -> Floats:
        return np.percentile(results.values(method, "episode_throughputs_mb"), percents, axis=1)

    def whiskers(method: str) -> Floats:
        samples, (low, high) = (
            results.values(method, "episode_throughputs_mb"),
            throughputs(method, 25, 75),
        )
        inside = np.abs(samples.T - (low + high) / 2.0) <= 2.0 * (high - low)
        return np.array([np.ptp(one[kept]) for one, kept in zip(samples, inside.T, strict=True)])

    return {
        "the twins' residual correlation": lambda one: plateau(
            curve(one, "terminal residual_correlation")
        ),
        "episodes to 90% of the plateau": settling(0.1),
        "episodes to 95% of the plateau": settling(0.05),
        "episodes to few violations": to_few_violations,
        "late deviation of reward": lambda one: last_part(curve(one, "reward"), 2).std(axis=1),
        "late swing of reward": lambda one: np.ptp(last_part(curve(one, "reward"), 2), axis=1),
        "steady variance of reward": lambda one: last_part(curve(one, "reward")).var(axis=1),
        "steady shortfall of reward": lambda one: (
            -np.median(last_part(curve(one, "reward")), axis=1)
        ),
        "median throughput": lambda one: throughputs(one, 50)[0],
        "throughput's interquartile range": lambda one: np.ptp(throughputs(one, 25, 75), axis=0),
        "throughput's whiskers": whiskers,
        "queue over training": lambda one: window_means(curve(one, "queue_mb")).mean(axis=1),
        "power over training": lambda one: window_means(curve(one, "power_w")).mean(axis=1),
        "deviation of the queue between quarters": lambda one: window_means(
            curve(one, "queue_mb")
        ).std(axis=1),
    }


def _of_matd3_all(results: Results, measures: dict[str, Callable[[str], Floats]]) -> list[Claim]:
    actor, critic, violations = (
        results.curves(ALL, key)[1]
        for key in ("terminal actor_loss", "terminal critic_loss", "violations")
    )
    early = violations[:, : max(violations.shape[1] // 10, 2)]
    peaks = last_part(violations).max(axis=1), early.max(axis=1)
    fall, no_zero = (
        plateau(actor) - actor[:, 0],
        "its zero is arbitrary, so a percentage says nothing",
    )
    levels = (
        ("throughput_mb", "throughput, Mb a slot", "86.5 to 88", (86.5, 88.0)),
        ("queue_mb", "queue, Mb", "19.8 to 20.2", (19.8, 20.2)),
        ("power_w", "power, W", "1.9 to 2.0", (1.9, 2.0)),
    )
    episodes = measures["episodes to 90% of the plateau"](ALL)
    return [
        level(
            "3",
            f"change in the actor's loss, {ALL}",
            "-65%",
            (-math.inf, 0.0),
            fall,
            [ALL],
            no_zero,
        ),
        change(
            "3",
            f"the critics' loss, {ALL}, end against its peak",
            -95,
            (plateau(critic), critic.max(axis=1)),
            [ALL],
        ),
        change("4", f"peak of violations, {ALL}, steady against early", -60, peaks, [ALL]),
        *(
            level(
                "4",
                f"steady {name}, {ALL}",
                text,
                accepted,
                plateau(results.curves(ALL, key)[1]),
                [ALL],
                _CALIBRATED,
            )
            for key, name, text, accepted in levels
        ),
        level(
            "7",
            f"episodes to 90% of the plateau, {ALL}",
            "2,000 to 3,000",
            (0.0, 3000.0),
            episodes,
            [ALL],
            "the paper gives no episode length",
        ),
    ]
