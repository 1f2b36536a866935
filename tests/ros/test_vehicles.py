"""UAV nodes with vehicles, over DDS."""

import subprocess
import time

import numpy as np
import pytest
from flights import ORIGIN, duty_for, pseudo_terminal, serving
from support import UAVMEC, run_json

from uavmec import load_scenario
from uavmec.agents.pacing import VehicleTime
from uavmec.flight.airfield import FlightOptions
from uavmec.flight.autopilot import State
from uavmec.flight.link import Link
from uavmec.flight.ports import open_port
from uavmec.flight.px4 import Mode
from uavmec.ros.description import describe, loopback_environment
from uavmec.ros.options import SwarmOptions
from uavmec.study.flights.tracks import read_track

SMALL = ["uavs.positions_m=[[500, 500]]", "uavs.height_m=10", "terminals.count=3", *ORIGIN]


def test_a_board_on_a_serial_port_flies_sets_the_pace_and_lands_at_the_end(tmp_path):
    """The run is told 10, and the board's clock runs at 5."""
    duty = duty_for(SMALL, speed=5.0)
    with pseudo_terminal() as (far, url), serving(far, duty) as board:
        words = "--backend=px4", f"--connect={url}", "--arm", f"--flight-logs={tmp_path}"
        found = run_json(
            "up", *(f"--set={one}" for one in SMALL), *words, "--slots=20", "--speed=10"
        )
        assert board.commander.chosen == Mode.LAND or not board.commander.armed
    assert found["vehicles"] == {"uav_0": "flying"} and found["slots_per_s"] < 5.5
    track = read_track(next(tmp_path.glob("*uav_0.tlog")), load_scenario("swarm", SMALL))
    assert np.linalg.norm(track.positions_m - found["positions_m"]["uav_0"], axis=1).min() < 0.01
    assert np.hypot(*np.subtract(found["positions_m"]["uav_0"][:2], 500)) > 50.0


@pytest.mark.slow
def test_the_vehicle_of_a_killed_node_lands_by_its_failsafe():
    processes = describe(SwarmOptions(overrides=SMALL, slots=0, speed=5.0))
    url = next(one for one in processes[3].command if "connect." in one).split('"')[1]
    options = {"env": loopback_environment(), "stderr": subprocess.PIPE, "text": True}
    children = {one.name: subprocess.Popen(one.command, **options) for one in processes}
    link = Link(open_port(url), duty_for(SMALL, speed=5.0), None)
    try:
        assert "nodes are running" in children["ground"].stderr.readline()
        children["uavs"].kill()
        link.muted = True
        time.sleep(1.5)
        link.muted = False
        link.start()
        readings, deadline_s = link.client.readings, time.monotonic() + 60.0
        while not (readings.on_ground and not readings.armed):
            assert time.monotonic() < deadline_s
            time.sleep(0.1)
        assert link.sighting().state == State.RELEASED
        assert "slot" in children["ground"].stderr.readline()
    finally:
        link.close()
        for child in children.values():
            child.terminate()
            child.communicate(timeout=30)


def test_vehicles_that_are_not_ours_get_no_arming_exploration_or_promotion():
    flight = FlightOptions("px4", connect=("udpin:127.0.0.1:1",))
    processes = describe(SwarmOptions(overrides=SMALL, flight=flight))
    assert "vehicles" not in [one.name for one in processes]
    assert {'arming:="pilot"', 'live:=["explore=false", "promote=false"]'} < {*processes[0].command}


@pytest.mark.parametrize("words", [["access"], ["--speed=max"]])
def test_a_back_end_is_refused_where_nothing_flies(words):
    done = subprocess.run(
        [*UAVMEC, "up", "--backend=gazebo", *words], capture_output=True, text=True
    )
    assert done.returncode == 2 and "there are no vehicles" in done.stderr


def test_time_follows_the_slowest_vehicle_that_is_heard():
    clocks = VehicleTime()
    assert clocks.due(0.0) is None
    for uav, own_tick, wall_s in (
        ("a", 100, 0.0),
        ("b", 900, 0.0),
        ("a", 105, 1.0),
        ("b", 903, 0.5),
    ):
        clocks.note(uav, own_tick, 0, wall_s)
    assert (clocks.due(1.0), clocks.due(2.8), clocks.due(3.1)) == (3, 5, None)
    clocks.note("a", 2, 7, 1.1)  # it has rebooted
    assert clocks.due(2.8) == 7
