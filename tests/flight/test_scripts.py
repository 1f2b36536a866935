"""The flight tests, on stand-ins that are wired in memory."""

import numpy as np
import pytest
from flights import fly
from pymavlink import mavutil

from uavmec.agents import pilot
from uavmec.flight import client
from uavmec.study.flights.scripts import SCRIPTS

LOW = ["uavs.height_m=50", "uavs.swap_s=5", "episode_slots=60"]


def failed(flight):
    return [check for check, held in flight["checks"].items() if not held]


@pytest.mark.parametrize("name", SCRIPTS)
def test_each_passes(name, tmp_path):
    flight = fly(name, tmp_path, changes=LOW)
    assert flight["passed"] and not failed(flight), flight
    assert (tmp_path / "tracks.png").stat().st_size > 10_000
    log = mavutil.mavlink_connection(str(tmp_path / "uav_2.tlog"))
    assert log.recv_match(type="GLOBAL_POSITION_INT").get_srcSystem() == 3


def test_twelve_fleet_uavs_cross(tmp_path):
    flight = fly("crossing", tmp_path, "fleet", ["uavs.count=12", "uavs.height_m=10"])
    assert flight["passed"] and len(flight["vehicles"]) == 12, flight


@pytest.mark.parametrize(
    ("name", "check"),
    [("crossing", "the separation was kept"), ("no-fly", "no fence was breached")],
)
def test_without_the_safety_layer_they_fail(name, check, tmp_path, monkeypatch):
    def as_wished(airspace, intents, episode, slot):
        turns = np.c_[np.cos(intents["heading_rad"]), np.sin(intents["heading_rad"])]
        return intents["distance_m"][:, None] * turns, np.zeros(len(intents))

    monkeypatch.setattr(pilot, "resolve_moves", as_wished)
    monkeypatch.setattr(client, "keeps_clear", lambda *_: True)
    flight = fly(name, tmp_path, changes=["uavs.height_m=10"])
    assert check in failed(flight) and not flight["passed"]
