import json
import math

import numpy as np
import pytest

from uavmec import load_scenario
from uavmec.cli.main import main
from uavmec.rollout.directive import Release, Trial
from uavmec.rollout.evidence import Evidence, Pair, Report
from uavmec.rollout.follower import Standing
from uavmec.rollout.judge import verdict, wealth
from uavmec.rollout.settings import trial_settings
from uavmec.worlds.figures import Terms

NAMES, SETTINGS = ("cost", "queue", "power", "violations"), trial_settings("terminal")


def outcome(rows):
    pairs = []
    for row in rows:
        pairs.append(Pair(canary=False, gaps=tuple(row), excess_cost=10 * row[0], stable_cost=1))
        if found := verdict(pairs, SETTINGS, NAMES):
            return found
    raise AssertionError("no verdict")


def test_the_wealth_of_a_worked_example():
    first, second = np.tanh(np.array([0.4, 1, 2])), np.tanh(-np.array([0.4, 1, 2]) * 2)
    expected = ((1 + 0.9 * first) * (1 + 0.9 * second) * 0.1).mean()
    assert wealth(np.array([-0.05, 0.1, math.nan]), 0.0) == pytest.approx(expected)


def test_between_equals_the_bet_is_fair_whatever_the_noise_and_however_often_it_is_looked_at():
    random, won = np.random.default_rng(0), 0
    for _ in range(300):
        drifting = np.abs(np.cumsum(random.standard_t(2, 40))) * 0.02
        gaps = drifting * random.choice([-1, 1], 40)  # the lot
        won += any(wealth(gaps[:looked], 0.0) >= 10 for looked in range(1, 41))
    assert 0 < won <= 30


@pytest.mark.parametrize(
    ("means", "what", "reason"),
    [
        ([-0.06, 0, 0, 0], "promoted", "lower"),
        ([0.06, 0, 0, 0], "rolled back", "its cost"),
        ([0, 0, 0, 0], "inconclusive", "gains less"),
        ([-0.06, 0.4, 0, 0], "rolled back", "its queue"),
        ([-0.06, 0, 0.4, 0], "rolled back", "its power"),
        ([-0.06, 0, 0, 0.4], "rolled back", "its violations"),
    ],
)
def test_verdicts(means, what, reason):
    found = outcome(np.random.default_rng(1).normal(means, 0.03, (100, 4)))
    assert found.outcome == what and reason in found.reason


def test_small_gains_do_not_pay_for_rare_disasters():
    rows = np.zeros((100, 4))
    rows[:, 0] = np.where(np.arange(100) % 10 == 0, 0.6, -0.05)
    assert outcome(rows).outcome != "promoted"


def gap_of(terms_at, away_at=None):
    """Of the one pair that begins at slot 100."""
    evidence = Evidence(load_scenario("access"), 1)
    own = {"candidate": Release(version="v"), "from_slot": 100, "block_slots": 10}
    trial = Trial(role="terminal", stage="trial", **own)
    for slot in range(120):
        terms = terms_at(slot, trial.candidate_block(slot))
        report = Report("bs", slot, terms, "", slot == away_at, Standing())
        ended = evidence.add(slot, {"bs": report}, trial, True)
    assert ended
    return evidence.pair(119, trial, 3)


def test_the_luck_of_arrivals_is_taken_out():
    arrived = np.random.default_rng(0).poisson(80, 120).astype(float)

    def terms_at(slot, tried):
        return Terms(energy_j=0.1 * arrived[slot - 2] - tried, arrived_mb=arrived[slot])

    assert gap_of(terms_at).excess_cost == pytest.approx(-10 * 0.5)
    assert gap_of(terms_at, away_at=119).set_aside and gap_of(terms_at, away_at=0).set_aside


def test_work_that_is_put_off_is_not_power_saved():
    backlog_mb = [0.0]

    def terms_at(slot, tried):
        backlog_mb[0] = backlog_mb[0] + 1.0 if tried else 0.0
        done_mb = 10.0 - tried
        return Terms(backlog_mb=backlog_mb[0], energy_j=done_mb, completed_mb=done_mb)

    assert gap_of(terms_at).gaps[0] > 0


@pytest.mark.slow
def test_the_drill_reports_each_case_with_bundles_that_simulate_confirms(tmp_path, capsys):
    words = ["rollout", "drill", "--cases=worse,nan", "--runs=2", f"--out={tmp_path}", "--json"]
    assert main(words) == 0
    found = json.loads(capsys.readouterr().out)
    for one in found.values():
        assert [one[key] for key in ("runs", "promoted", "rolled_back", "bad_actions")] == [
            2,
            0,
            2,
            0,
        ]
    assert 0 < found["worse"]["median_excess_slots"] < 30 < found["worse"]["median_slots"]
    costs = []
    for name in ("stable", "candidate"):
        assert main(["simulate", "access", f"--policy={tmp_path / 'worse' / name}", "--json"]) == 0
        costs.append(json.loads(capsys.readouterr().out)["cost"])
    assert costs[1] / costs[0] == pytest.approx(1.1, abs=0.015)
