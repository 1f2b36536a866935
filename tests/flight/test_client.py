import math

import numpy as np
import pytest
import shapely
from flights import Bench, duty_for
from hypothesis import given
from hypothesis import strategies as st

from uavmec.flight.autopilot import State
from uavmec.flight.codec import make_codec
from uavmec.flight.course import Course
from uavmec.flight.frames import Frame
from uavmec.flight.link import Link
from uavmec.flight.px4 import Mode
from uavmec.flight.stand_in import Settings

ZONE = [[600, 300], [640, 300], [640, 700], [600, 700]]


def flying(changes=(), **more):
    bench = Bench(duty_for(changes), **more)
    bench.run(60, State.FLYING)
    return bench


def sent_by_client(bench, seconds):
    kinds, parser = set(), make_codec(None, 0, 0)
    bench.up.keep = lambda content: not kinds.add(parser.parse_buffer(content)[0].get_type())
    bench.run(seconds)
    return kinds


@given(st.floats(-80, 80), st.floats(-180, 180), st.floats(0, 200_000), st.floats(0, 200_000))
def test_a_place_survives_the_way_through_degrees(latitude, longitude, east_m, north_m):
    frame, place_m = Frame(latitude, longitude, 300.0), np.array([east_m, north_m, 80.0])
    close_m = 0.01 + 1e-5 * math.hypot(east_m, north_m)
    assert frame.place_m(*frame.geodetic(place_m)) == pytest.approx(place_m, abs=close_m)


@given(st.integers(0, 2**32))
def test_a_course_keeps_its_limits_and_ends_at_its_goal(seed):
    random, course = np.random.default_rng(seed), Course(np.zeros(3), 10.0, 4.0)
    for _ in range(4):
        offset_m = random.choice([-1, 1], 3) * [40.0, *random.uniform(0, 90, 1), 0.0]
        course.add(course.goal_m + offset_m, 0.0, random.uniform(0, 6))
    times_s = np.linspace(0.0, course.end_s + 4.0, 300)
    places_m, velocities, accelerations = np.swapaxes([course.at(t) for t in times_s], 0, 1)
    assert np.linalg.norm(velocities, axis=1).max() <= 10.0 + 1e-9
    assert np.linalg.norm(accelerations, axis=1).max() <= 5.0 + 1e-9
    assert np.gradient(places_m, times_s, axis=0) == pytest.approx(velocities, abs=0.5)
    assert places_m[-1] == pytest.approx(course.goal_m)


@pytest.mark.parametrize("loss", [0.0, 0.25])
def test_it_takes_off_moves_and_lands_although_messages_are_lost(loss):
    bench = Bench(duty_for())
    bench.lose(loss, 1)
    bench.run(90, State.FLYING)
    assert bench.body.position_m == pytest.approx([500, 500, 50], abs=1.0)
    bench.link.move(np.array([530.0, 460.0]), 5.0)
    bench.link.land()
    bench.run(90, State.LANDED)
    assert bench.body.position_m == pytest.approx([530, 460, 0], abs=1.0)


def test_without_the_option_it_never_arms_and_takes_over_only_from_a_pilot():
    bench = Bench(duty_for(arming="pilot"))
    bench.run(20)
    assert (bench.commander.armed, bench.commander.mode) == (False, Mode.HOLD)
    assert "a pilot must" in bench.link.client.why
    bench.commander.choose(Mode.TAKEOFF)
    bench.commander.arm(True)
    bench.run(10)
    assert (bench.link.client.state, bench.commander.mode) == (State.WAITING, Mode.HOLD)
    bench.commander.choose(Mode.OFFBOARD)
    bench.run(40, State.FLYING)


def test_an_offboard_mode_left_from_the_last_flight_is_no_handover():
    bench = Bench(duty_for(arming="pilot"))
    bench.commander.choose(Mode.OFFBOARD)
    bench.run(6)
    bench.commander.arm(True)
    assert not bench.commander.armed and "still in offboard" in bench.link.client.why


def test_a_link_that_comes_back_does_not_take_the_vehicle_from_its_failsafe():
    bench = Bench(duty_for(arming="once"))
    bench.run(60, State.FLYING)
    bench.lose(1.0, 0)
    bench.run(1.6)
    bench.lose(0.0, 0)
    bench.down.keep = lambda content: content[7] != 0  # no heartbeat
    bench.run(3)
    assert bench.link.client.state == State.RELEASED and bench.commander.in_failsafe


@pytest.mark.parametrize(
    ("resumes", "down_s", "state"),
    [(True, 3, State.FLYING), (True, 90, State.FLYING), (False, 3, State.RELEASED)],
)
def test_a_restarted_node_flies_a_simulated_vehicle_again_if_told_to(resumes, down_s, state):
    bench = Bench(duty := duty_for()._replace(resumes=resumes))
    bench.run(60, State.FLYING)
    bench.link.move(np.array([550.0, 500.0]), 6.0)
    bench.run(8)
    bench.lose(1.0, 0)
    bench.run(down_s)
    bench.lose(0.0, 0)
    bench.link, heights_m = Link(bench.up, duty, None), []
    while bench.link.client.state != state:
        assert bench.wall_s < 400, bench.link.sighting().doing
        bench.step()
        heights_m.append(bench.body.position_m[2])
    assert state == State.RELEASED or (min(heights_m) < 0.1 and heights_m[-1] > 45)


def test_a_vehicle_that_is_not_ours_is_armed_once_and_not_taken_from_the_air():
    bench = Bench(duty_for(arming="once"))
    bench.run(60, State.FLYING)
    bench.link.land()
    bench.run(90, State.LANDED)
    bench.link.take_off()
    assert sent_by_client(bench, 20) == {"HEARTBEAT"} and not bench.commander.armed
    bench = Bench(duty_for(arming="once"), [500, 500, 20])
    bench.run(20)
    assert bench.commander.mode == Mode.HOLD


@pytest.mark.parametrize(
    ("at_m", "settings", "why"),
    [
        ([560, 500, 0], None, "60 m from its home"),
        ([500, 500, 0], Settings(needs_station=True), "NAV_DLL_ACT"),
        ([500, 500, 0], Settings(drain_s=1e-9, least_battery_fraction=0.0), None),
    ],
)
def test_it_says_why_it_does_not_fly(at_m, settings, why):
    bench = Bench(duty_for(), at_m, settings)
    bench.run(15)
    assert (why or "battery") in bench.link.client.why and bench.body.position_m[2] < 5.0


@pytest.mark.parametrize("mode", [Mode.POSITION, Mode.HOLD, Mode.RETURN, Mode.LAND])
def test_what_a_pilot_takes_is_not_taken_back(mode):
    bench = flying()
    bench.commander.choose(mode)
    bench.run(1.2, State.RELEASED)
    bench.link.move(np.array([520.0, 500.0]), 4.0)
    bench.link.land(at_once=True)
    assert sent_by_client(bench, 15) == {"HEARTBEAT"} and bench.commander.mode == mode


def test_a_stream_that_stalled_does_not_resume_even_before_the_heartbeat_tells():
    bench = flying()
    bench.down.keep = lambda content: content[7] != 0  # no heartbeat
    for _ in range(20):
        bench.stand_in.receive(bench.up.read())
        bench.stand_in.step(0.1)
    bench.wall_s += 2.0
    bench.run(3)
    assert bench.link.client.state == State.RELEASED and bench.commander.in_failsafe


def test_it_refuses_a_move_through_a_zone_or_to_nowhere():
    bench = flying([f"safety.no_fly_m=[{ZONE}]"])
    for goal_m in ([700.0, 500.0], [595.0, 500.0], [math.nan, 0.0], [-50.0, 500.0]):
        bench.link.move(np.array(goal_m), 4.0)
    bench.run(8)
    assert bench.body.position_m == pytest.approx([500, 500, 50], abs=1.0)


@pytest.mark.parametrize("stale", ["moves", "position"])
def test_when_something_goes_stale_it_holds_and_then_returns_round_the_zones(stale):
    bench, path_m = flying([f"safety.no_fly_m=[{ZONE}]"]), []
    for goal_m in ([580.0, 280.0], [680.0, 280.0], [680.0, 400.0]):
        bench.link.move(np.array(goal_m), 60.0 * (goal_m[1] == 400.0))
    while not bench.link.client._course.has_ended(bench.link.client.now_s):
        bench.link.move(np.array([680.0, 400.0]), 0.0)
        bench.step()
    if stale == "position":
        bench.down.keep = lambda content: content[7] != 33
        bench.link.move(np.array([680.0, 400.0]), 1000.0)
    bench.run(9)
    assert bench.link.client.state == State.FLYING
    assert (bench.link.sighting().error_m == math.inf) == (stale == "position")
    assert bench.body.position_m == pytest.approx([680, 400, 50], abs=1.0)
    while bench.link.client.state != State.LANDED and bench.wall_s < 400:
        bench.step()
        path_m.append(bench.body.position_m.copy())
    assert stale in bench.link.client.why
    assert path_m[-1] == pytest.approx([500, 500, 0], abs=1.5)
    assert shapely.LineString(path_m).distance(shapely.Polygon(ZONE)) > 5.0
    assert [one[2] for one in path_m if 530 < one[0] < 660] == pytest.approx(
        [35.0] * sum(530 < one[0] < 660 for one in path_m), abs=1.0
    )


def test_other_systems_and_noise_on_the_link_are_ignored():
    bench = flying()
    other = make_codec(bench.down, 9, 1)
    for _ in range(20):
        other.heartbeat_send(2, 12, 0, Mode.LAND, 5)
        other.global_position_int_send(1, 0, 0, 0, 0, 0, 0, 0, 0)
        bench.down.write(bytes(range(200)))
        bench.run(0.2)
    seen = bench.link.sighting()
    assert seen.state == State.FLYING and seen.error_m < 1.0


def test_a_slowed_vehicle_is_not_taken_for_a_stale_one():
    bench = Bench(duty_for(["uavs.height_m=5"], speed=0.05))
    for _ in range(200):
        bench.step()
        for _ in range(19):
            bench.wall_s += 0.1
            bench.link.pump(b"", bench.wall_s)
    assert bench.link.sighting().state == State.FLYING and bench.link.sighting().error_m < 1.0
