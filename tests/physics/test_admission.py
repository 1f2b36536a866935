import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uavmec import load_scenario
from uavmec.physics import draws, queues
from uavmec.physics.admission import BID, grant_at_bs, make_room, top_k
from uavmec.physics.terminal import follow_grants
from uavmec.scenario import derived

ACCESS = derived.access(load_scenario("access"))


def bids_of(scores):
    bids = np.zeros(len(scores), BID)
    bids["score"], bids["gain"], bids["backlog_mb"] = scores, 1e-10, 10.0
    return bids


@given(st.lists(st.tuples(st.floats(width=16), st.booleans()), max_size=12), st.integers(0, 5))
def test_top_k_takes_the_best_of_those_heard(rows, count):
    scores, heard = np.array([row[0] for row in rows]), np.array([row[1] for row in rows], bool)
    chosen = top_k(bids_of(scores), heard, np.empty(count, int), 1, draws.UAV_TIE, 0)
    ranks = np.where(np.isnan(scores), -math.inf, scores)
    assert heard[chosen].all() and len(set(chosen)) == len(chosen)
    assert ranks[chosen].tolist() == sorted(ranks[heard], reverse=True)[:count]


def test_ties_favour_no_terminal():
    bids, heard = bids_of([1.0] * 5), np.ones(5, bool)
    lists = (top_k(bids, heard, np.empty(2, int), 7, draws.BS_TIE, slot) for slot in range(5000))
    wins = Counter(i for best in lists for i in best)
    assert [wins[i] / 5000 for i in range(5)] == pytest.approx([0.4] * 5, abs=0.025)


@pytest.mark.parametrize(
    ("dual", "admitted", "doubled"), [(False, [1, 2], [0]), (True, [0, 1], [])]
)
def test_the_bs_counts_and_repairs_double_admissions(dual, admitted, doubled):
    at_uav = np.array([True, False, False, True])
    access, bids = ACCESS._replace(dual_link=dual), bids_of([0.9, 0.8, 0.7, 0.1])
    known, violations = (bids, np.ones(4, bool), at_uav, np.zeros(4)), np.zeros(4)
    found = grant_at_bs(access, *known, 1, 0, make_room(4), violations)
    assert (found[0].tolist(), np.flatnonzero(violations).tolist()) == (admitted, doubled)


def test_a_terminal_alone_and_on_two_links():
    grants = np.array([[1.0, 6.0, 0.2, 0.5], [3.0, 4.0, 0.1, 0.5]])
    alone_mb = math.sqrt((10 + 1.2) / (3 * 120 * 0.01))
    assert follow_grants(ACCESS, 10.0, 0.0, (False, False), grants) == pytest.approx(
        (alone_mb, 0, 0, 0.01 * alone_mb**3)
    )
    both = follow_grants(ACCESS, 10.0, 0.0, (True, True), grants)
    assert both == pytest.approx((2.0, 3.0, 2.0, 0.15 + 0.08))


def test_queue_arithmetic_on_worked_examples():
    assert queues.virtual_backlog_mb(ACCESS, 1.0, 25.0) == pytest.approx(1.5)
    assert queues.virtual_backlog_mb(ACCESS, 1.0, 5.0) == 0
    assert queues.pro_rata_mb(np.array([30.0, 90.0]), 60.0).tolist() == [15, 45]
    history_mb = np.array([5.0, 4.0, 3.0, 0.0])  # the arrivals of slots 0, 1 and 2
    assert queues.oldest_wait_slots(8.0, history_mb, 3) == 3
    assert queues.overdue_mb(ACCESS._replace(deadline_slots=3), 8.0, history_mb, 3) == 1
