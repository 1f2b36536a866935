import math

import numpy as np
import pytest

from uavmec.study.claims import change, level
from uavmec.study.curves import episodes_to_settle, window_means
from uavmec.study.report import shown, shown_change
from uavmec.study.results import Results
from uavmec.study.statistics import estimate, paired_ratio


def test_students_interval_on_a_worked_example():
    # The standard error is √(2.5 / 5), and t with 4 degrees of freedom is 2.7764.
    assert estimate([1, 2, 3, 4, 5]) == pytest.approx((3, 3 - 1.9632, 3 + 1.9632), abs=1e-4)
    assert shown(estimate([1, 2, 3, 4, 5])) == "3.000 ± 1.963"


def test_intervals_cover_the_truth_19_times_in_20():
    random = np.random.default_rng(0)
    luck = np.exp(random.normal(0, 1, (2000, 5)))
    ours = 0.9 * luck * np.exp(random.normal(0, 0.02, luck.shape))
    _, low, high = np.array([paired_ratio(*pair) for pair in zip(ours, luck, strict=True)]).T
    assert ((low < 0.9) & (high > 0.9)).mean() == pytest.approx(0.95, abs=0.015)
    assert (high - low).mean() < 0.05  # the luck that both share is not in it


def test_one_seed_or_a_missing_value_gives_no_interval():
    assert estimate([2.0]).as_json() == {"mean": 2.0, "low": None, "high": None}
    assert shown(estimate([1.0, math.nan])) == shown_change(paired_ratio([1, 0], [1, 0])) == "n/a"


@pytest.mark.parametrize(
    ("claimed", "ratios", "verdict"),
    [
        ((-10, -20), [0.84, 0.85, 0.86], "holds"),
        ((-10, -20), [0.49, 0.5, 0.51], "holds"),
        ((-10, -20), [0.94, 0.95, 0.96], "does not hold"),
        ((-10, -20), [0.87, 0.89, 0.91], "unclear"),
        (15, [1.19, 1.2, 1.21], "holds"),
        (15, [0.79, 0.8, 0.81], "does not hold"),
        ((0, -8), [0.98, 0.981, 0.982], "holds"),
        ("lower", [1.01, 1.011, 1.012], "does not hold"),
        ("lower", [1, 1, 1], "does not hold"),
        ("higher", [1.01, 1.011, 1.012], "holds"),
        ("lower", [0.5], "unclear"),
        ("lower", [0.5, 0.5, math.nan], "unclear"),
    ],
)
def test_verdicts(claimed, ratios, verdict):
    claim = change("1", "", claimed, (ratios, 1.0), ["a", "b"])
    assert claim.verdict(["c"])[0] == verdict
    assert claim.verdict(["b"]) == ("unclear", "undertrained: b")


def test_a_calibrated_level_is_never_said_to_hold():
    assert level("4", "", "", (0, 9), [5, 5.1], []).verdict([])[0] == "holds"
    assert level("4", "", "", (0, 9), [5, 5.1], [], "calibrated").verdict([])[0] == "unclear"


def test_measures_of_a_curve():
    costs = np.array([[1, 9, 3, 2.1, 2.5, 2, 2, 2, 2], [9, 8, 7, 6, 5, 4, 3, 1, 1]])
    assert episodes_to_settle(10 * np.arange(9), costs, 0.1).tolist() == [30, 70]
    assert window_means(costs)[1].tolist() == [7.5, 5.5, 3.5, 1]


@pytest.mark.parametrize(
    ("costs", "undertrained"),
    [
        ([9, 5, 3, 2, 2, 2], False),
        ([9, 5, 4, 3, 2.1, 2], True),
        ([9] * 6, True),
        ([9, 2, 2], True),
        ([2.4] + [2.3] * 5, False),
        ([2.4] * 6, True),
    ],
)
def test_a_learner_is_undertrained_until_its_cost_has_fallen_and_settled(costs, undertrained):
    curve = [{"episodes": step, "cost": cost} for step, cost in enumerate(costs)]
    results = Results(
        [
            {
                "trial": {"method": "m", "seed": 0},
                "points": {"": {}},
                "curve": curve,
                "training": {"baseline_cost": 2.4},
            }
        ]
    )
    assert results.undertrained("m") == undertrained
