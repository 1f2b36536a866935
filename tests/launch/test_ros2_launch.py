"""`ros2 launch uavmec swarm.launch.py`, as a user types it."""

import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from flights import ORIGIN, duty_for, pseudo_terminal, serving
from support import run_json

from uavmec.flight.px4 import Mode
from uavmec.ros.description import loopback_environment

pytestmark = pytest.mark.skipif(
    not shutil.which("ros2"), reason="the ros2 command is not installed; it comes with ROS 2 Jazzy"
)
# Run by this Python, since the one in its first line does not see a virtual environment.
COMMAND = [sys.executable, shutil.which("ros2"), "launch", "uavmec", "swarm.launch.py"]
FIELD = ["uavs.positions_m=[[500, 500]]", "uavs.height_m=5", "terminals.count=1", *ORIGIN]


def launch(*arguments, file="swarm"):
    command = [*COMMAND[:-1], f"{file}.launch.py", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=400)
    return done.returncode, done.stdout + done.stderr


def test_a_run_prints_its_summary_and_succeeds():
    code, text = launch(
        "scenario:=access", "set:=terminals.count=4 uavs.count=1", "slots:=6", "speed:=2"
    )
    assert code == 0 and "6 nodes are running" in text and "ledger (Mb)" in text


@pytest.mark.parametrize("argument", ["scenario:=gone.yaml", "speed:=fast", "record:=/dev/null"])
def test_a_mistake_fails_before_anything_starts(argument):
    code, text = launch(argument)
    assert code != 0 and argument.split(":=")[0] in text and "process started" not in text


@pytest.mark.parametrize("victim", ["uavs", "launcher"])
def test_a_kill_fails_the_launch_and_leaves_no_process(victim):
    psutil = pytest.importorskip("psutil")
    with subprocess.Popen([*COMMAND, "slots:=0"], stdout=subprocess.PIPE, text=True) as launcher:
        assert any("nodes are running" in line for line in launcher.stdout)
        children = psutil.Process(launcher.pid).children()
        uavs = next(child for child in children if "uav_0" in child.cmdline())
        (uavs if victim == "uavs" else launcher).kill()
        launcher.communicate(timeout=60)
    assert launcher.returncode != 0
    _, alive = psutil.wait_procs(children, timeout=10)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)


@pytest.mark.sitl
def test_sitl_flies_in_gazebo():
    code, text = launch("set:=uavs.height_m=10", "slots:=20", "speed:=4", "wind:=5", file="sitl")
    assert code == 0 and "ledger (Mb)" in text and "released" not in text


def test_hil_flies_a_board_behind_a_pseudo_terminal():
    duty = duty_for(FIELD)
    with pseudo_terminal() as (far, url), serving(far, duty) as board:
        words = "scenario:=swarm", f"set:={shlex.join(FIELD)}", f"connect:={url}", "slots:=5"
        code, text = launch(*words, "arm:=true", file="hil")
    assert code == 0 and "uav_0 is flying" in text and board.commander.chosen == Mode.LAND


def test_a_ground_station_a_vehicle_and_a_terminal_find_each_other(tmp_path):
    run_json("rollout", "keys", "--home", tmp_path, *(f"--set={one}" for one in FIELD))
    shared = ["scenario:=swarm", f"set:={shlex.join(FIELD)}", f"home:={tmp_path}"]
    shared.append(f"epoch_s:={time.time()}")
    pipes = {"stdout": subprocess.PIPE, "text": True, "env": loopback_environment()}
    with (
        pseudo_terminal() as (far, url),
        serving(far, duty_for(FIELD)) as board,
        ExitStack() as stack,
    ):
        parts = {
            "ground": [],
            "vehicle": ["number:=0", f"connect:={url}"],
            "terminal": ["number:=0"],
        }
        for file, own in parts.items():
            command = [*COMMAND[:-1], f"{file}.launch.py", *shared, *own]
            parts[file] = stack.enter_context(subprocess.Popen(command, **pipes))
            stack.callback(parts[file].send_signal, signal.SIGINT)
        assert any("a pilot must arm it" in line for line in parts["vehicle"].stdout)
        assert any(": cost " in line for line in parts["ground"].stdout)
        parts["ground"].send_signal(signal.SIGINT)
        summary = parts["ground"].stdout.read()
        assert not board.commander.armed
    assert "uav_0 is 'waiting: a pilot" in summary and "silent at the end" not in summary


@pytest.mark.parametrize("file", ["hil", "ground", "vehicle", "terminal"])
def test_files_for_real_hardware_have_no_default_place(file):
    code, text = launch(file=file)
    assert code != 0 and "scenario" in text and "process started" not in text
