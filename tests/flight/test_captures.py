"""The stand-in is sent what real PX4 was sent, and must answer as it did."""

import itertools

import numpy as np
import pytest
from flights import Pipe
from support import SHARED, needs

from uavmec.flight.bodies import PointMass
from uavmec.flight.codec import make_codec
from uavmec.flight.frames import Frame
from uavmec.flight.readings import Readings
from uavmec.flight.stand_in import Settings, StandIn
from uavmec.study.flights.tracks import read_tlog

CAPTURES = SHARED / "px4"
pytestmark = needs(CAPTURES)
NAMES = [
    "arm_refused_before_ekf",
    "arm_with_NAV_DLL_ACT_2",
    "normal_offboard",
    "offboard_no_stream",
    "rtl_and_land",
    "setpoint_stream_lost",
    "two_vehicles_sys1",
    "two_vehicles_sys2",
]
LANDING_S = 12.0  # by which a landing may end sooner or later; other changes are within 3.5 s
FLIGHT_COMMANDS = (20, 21, 176, 400)


def on_its_clock(name):
    """The capture, with PX4's time for the wall's."""
    timed = list(read_tlog(CAPTURES / f"{name}.tlog"))
    known = [(t, one.time_boot_ms / 1e3) for t, one in timed if one.get_type() == "ATTITUDE"]
    known = known or [(t, m.time_boot_ms / 1e3) for t, m in timed if "LOCAL_POS" in m.get_type()]
    lead_s = np.median([own_s - wall_s for wall_s, own_s in known])
    return [(wall_s + lead_s, message) for wall_s, message in timed]


def replayed(capture, settings):
    system = next(one.get_srcSystem() for _, one in capture if one.get_srcComponent() == 1)
    out, parser, answers = Pipe(), make_codec(None, 0, 0), []
    stand_in = StandIn(system, Frame(), PointMass(np.zeros(3)), out, settings)
    end = capture[-1][0] + LANDING_S, capture[-1][1]
    for time_s, message in [*capture, end]:
        while stand_in.commander.now_s < time_s:
            stand_in.step(0.05)
            answers += [
                (stand_in.commander.now_s, m) for m in parser.parse_buffer(out.read()) or ()
            ]
        if message.get_srcComponent() != 1:
            stand_in.receive(message.get_msgbuf())
    return answers


def of_kind(timed, kind):
    return [(t, one) for t, one in timed if one.get_type() == kind and one.get_srcComponent() == 1]


def results(timed):
    acks = (one for _, one in of_kind(timed, "COMMAND_ACK"))
    return sorted((one.command, one.result) for one in acks if one.command in FLIGHT_COMMANDS)


def states(timed):
    """Each change of mode, arming or failsafe, with its time."""
    beats = of_kind(timed, "HEARTBEAT")
    rows = [
        (t, (one.custom_mode, one.base_mode >= 128, one.system_status == 5)) for t, one in beats
    ]
    return [next(group) for _, group in itertools.groupby(rows, key=lambda row: row[1])]


@pytest.mark.parametrize("name", NAMES)
def test_it_accepts_refuses_and_fails_as_px4_did(name):
    capture = on_its_clock(name)
    answers = replayed(capture, Settings(needs_station="DLL" in name))
    assert results(answers) == results(capture) != []
    expected = states(capture)
    found = states(answers)[: len(expected)]
    assert [state for _, state in found] == [state for _, state in expected]
    for (found_s, _), (expected_s, (_, armed, _)) in zip(found, expected, strict=True):
        assert found_s == pytest.approx(expected_s, abs=3.5 if armed else LANDING_S)


def test_it_flies_a_step_to_where_px4_did():
    def at_30_s(timed):
        last = [one for t, one in of_kind(timed, "LOCAL_POSITION_NED") if t < 30.0][-1]
        return [last.x, last.y, last.z]

    capture = on_its_clock("normal_offboard")
    assert at_30_s(replayed(capture, Settings())) == pytest.approx(at_30_s(capture), abs=1.0)


def test_two_px4s_with_the_same_local_setpoint_are_100_m_apart_in_the_shared_frame():
    places_m = []
    for name in NAMES[-2:]:
        readings = Readings(Frame())
        for _, message in itertools.takewhile(lambda row: row[0] < 30.0, on_its_clock(name)):
            readings.take(message)
        places_m.append(readings.position_m)
    assert np.array(places_m) == pytest.approx(np.array([[0, 20, 10], [0, 120, 10]]), abs=1.0)
