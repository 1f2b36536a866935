"""`uavmec up`, with real nodes over DDS."""

import csv
from datetime import datetime

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from support import SHARED, assert_balanced, assert_same_figures, needs, run_json

from uavmec import load_scenario
from uavmec.scenario.placement import place

DATA = SHARED / "data"


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def seconds_of(rows, column):
    times = [datetime.fromisoformat(row[column]) for row in rows]
    return np.array([(time - times[0]).total_seconds() for time in times])


def terminal_places_m(figures):
    return np.array(
        [figures["positions_m"][f"terminal_{i}"][:2] for i in range(figures["terminals"])]
    )


@pytest.mark.parametrize(("kind", "slots"), [("access", 100), ("fleet", 30), ("swarm", 150)])
def test_lock_step_equals_the_simulator(kind, slots):
    words = kind, "--slots", slots, "--seed", 2**62 + 1
    found = run_json("up", *words, "--speed", "max", "--no-train")
    assert_same_figures(found, run_json("simulate", *words, "--episodes", 1))
    assert_balanced(found["ledger"])
    assert (found["late_messages"], found["refused_messages"], found["silent_nodes"]) == (0, 0, [])


def test_a_paced_run_keeps_its_speed_and_serves_by_deadlines():
    found = run_json("up", "--slots", 12, "--speed", 2)
    expected = run_json("simulate", "--slots", 12, "--episodes", 1)
    assert_balanced(found["ledger"])
    assert found["ledger"]["arrived_mb"] == expected["ledger"]["arrived_mb"]
    assert found["throughput_mb"] > 0.75 * expected["throughput_mb"]
    assert found["slots_per_s"] < 2.2


def test_a_speed_beyond_the_machine_still_ends_with_all_work_counted():
    found = run_json("up", "access", "--slots", 40, "--speed", 1000)
    assert found["slots"] == 40
    assert_balanced(found["ledger"])


def test_paths_with_awkward_characters_reach_the_nodes(write):
    folder = 'd é:="x" \'#$(y) {z}\\'
    write(f"{folder}/p.csv", "x,y\n10,20\n30,40\n")
    path = write(f"{folder}/s.yaml", "kind: access\n")
    positions = f"terminals.positions={path.parent}/p.csv"
    found = run_json("up", path, "--set", positions, "--slots", 2, "--speed", "max")
    assert terminal_places_m(found).tolist() == [[10, 20], [30, 40]]


@needs(DATA)
@pytest.mark.slow
def test_melbourne_positions_with_azure_arrivals():
    changes = [
        f"terminals.positions={DATA}/melbourne_users.csv",
        f"terminals.arrivals={DATA}/azure_arrivals.csv",
        "terminals.arrivals_size_column=ContextTokens",
        "terminals.arrivals_mb_per_unit=0.01",
    ]
    found = run_json("up", *(f"--set={one}" for one in changes), "--slots", 120, "--speed", "max")
    requests = rows_of(DATA / "azure_arrivals.csv")
    tokens = np.array([int(row["ContextTokens"]) for row in requests])
    expected_mb = 0.01 * tokens[seconds_of(requests, "TIMESTAMP") < 120].sum()
    assert found["ledger"]["arrived_mb"] == pytest.approx(expected_mb)
    assert_balanced(found["ledger"])

    users = rows_of(DATA / "melbourne_users.csv")
    degrees = np.array([(float(row["Longitude"]), float(row["Latitude"])) for row in users])
    metres = degrees * (88_060, 110_990)  # in a degree, at Melbourne's latitude
    metres += found["area_m"] / 2 - (metres.min(axis=0) + metres.max(axis=0)) / 2
    gaps_m = cdist(terminal_places_m(found), metres)
    assert gaps_m.min(axis=1).max() < 0.5 and len(set(gaps_m.argmin(axis=1))) == 12
    all_m = place(load_scenario("swarm", changes)).positions.points_m
    assert all_m.min() >= 0 and all_m.max() <= found["area_m"]


@needs(DATA)
@pytest.mark.slow
def test_goal_tracks():
    words = "up", f"--set=terminals.tracks={DATA}/goal_tracks", "--speed", "max", "--slots"
    first, last = run_json(*words, 1), run_json(*words, 101)
    assert_balanced(last["ledger"])
    moved_m = terminal_places_m(last) - terminal_places_m(first)
    for file, found_m in zip(sorted((DATA / "goal_tracks").glob("*.csv")), moved_m, strict=True):
        rows = rows_of(file)
        axes = np.array([(float(row["x"]), float(row["y"])) for row in rows]).T
        times_s = seconds_of(rows, "timestamp")
        assert found_m == pytest.approx([np.interp(100, times_s, axis) - axis[0] for axis in axes])
