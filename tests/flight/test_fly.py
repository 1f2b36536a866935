"""`uavmec fly`, with the vehicles in their own process."""

import os
import shutil
import subprocess

import psutil
import pytest
from flights import ORIGIN
from support import UAVMEC, run_json

from uavmec.cli.main import main
from uavmec.errors import RunError
from uavmec.flight import gazebo

PX4 = os.environ.get("UAVMEC_TEST_PX4")
SITE = [f"--set={one}" for one in ORIGIN]
ONE = ["--uavs=1", "--backend=px4", "--connect=udpin:127.0.0.1:1"]


def assert_flown(found):
    assert found["passed"] and found["fence_breaches"] == 0
    assert found["min_separation_m"] >= 10.0 and 0.0 < found["tracking_error_m"] < 10.0


def test_a_kinematic_mission(tmp_path):
    assert_flown(run_json("fly", "--slots=20", "--set=uavs.height_m=15", "--out", tmp_path))
    assert sorted(one.name for one in (tmp_path / "mission").iterdir()) == [
        "tracks.png",
        *(f"uav_{uav}.tlog" for uav in range(3)),
    ]


@pytest.mark.sitl
def test_two_vehicles_fly_a_mission_and_cross_in_gazebo_in_the_wind(tmp_path):
    words = "--backend=gazebo", "--uavs=2", "--wind=5", "--set=uavs.height_m=20", "--speed=10"
    found = run_json("fly", *words, "--tests=mission,crossing", "--slots=60", "--out", tmp_path)
    assert_flown(found)
    assert found["min_separation_m"] < 60.0


@pytest.mark.sitl
@pytest.mark.parametrize("victim", ["fly", "vehicles"])
def test_a_kill_leaves_no_gazebo(victim, tmp_path):
    words = ["fly", "--backend=gazebo", "--uavs=1", f"--out={tmp_path}"]
    with subprocess.Popen([*UAVMEC, *words]) as flight:
        log = tmp_path / "mission" / "uav_0.tlog"
        while not (log.exists() and log.stat().st_size > 20_000):
            with pytest.raises(subprocess.TimeoutExpired):
                flight.wait(0.2)
        family = psutil.Process(flight.pid).children(recursive=True)
        (flight if victim == "fly" else family[0]).kill()
    _, alive = psutil.wait_procs(family, timeout=10)
    assert len(family) >= 3 and all(one.status() == psutil.STATUS_ZOMBIE for one in alive)


@pytest.mark.sitl
@pytest.mark.skipif(not PX4, reason="UAVMEC_TEST_PX4 does not name a build of PX4")
def test_two_vehicles_cross_on_px4(tmp_path):
    words = "--backend=px4", f"--px4={PX4}", "--uavs=2", "--set=uavs.height_m=20"
    assert_flown(run_json("fly", *words, "--tests=crossing", "--out", tmp_path))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["access"], "do not fly"),
        (["--tests=loop"], "there is no 'loop'"),
        (["--tests=crossing", "--uavs=1"], "it needs 2 UAVs"),
        (["fleet", "--tests=low-battery"], "needs a swarm"),
        (["--backend=px4"], "either --px4 PATH"),
        (["--backend=px4", "--px4=."], "has no PX4 simulator"),
        (["--px4=."], "go with --backend px4"),
        (["--wind=5"], "needs physics"),
        (["--wind=nan"], "not a number"),
        (["--arm"], "give --connect"),
        (["--speed=50"], "0.1 to 20"),
        (["--uavs=251"], "limit of 250"),
        (ONE, "origin.latitude_deg"),
        ([*ONE, *SITE, "--uavs=2"], "one for each"),
        ([*ONE, *SITE, "--tests=all"], "flies one test"),
    ],
)
def test_a_mistake_is_named_and_nothing_starts(words, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["fly", *words]) == 2
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_a_missing_or_broken_gazebo_is_explained(monkeypatch, tmp_path):
    monkeypatch.setenv("UAVMEC_GZ", str(tmp_path / "gone"))
    with pytest.raises(RunError, match="make sitl"):
        gazebo.find(bridged=True)
    monkeypatch.setenv("UAVMEC_GZ", shutil.which("false"))
    words = ["fly", "--backend=gazebo", f"--out={tmp_path}", "--json"]
    done = subprocess.run([*UAVMEC, *words], capture_output=True, text=True, timeout=120)
    assert done.returncode == 1 and "the vehicles failed: Gazebo" in done.stderr
