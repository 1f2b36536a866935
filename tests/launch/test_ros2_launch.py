"""`ros2 launch uavmec swarm.launch.py`, as a user types it."""

import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(
    not shutil.which("ros2"), reason="the ros2 command is not installed; it comes with ROS 2 Jazzy"
)
# Run by this Python, since the one in its first line does not see a virtual environment.
COMMAND = [sys.executable, shutil.which("ros2"), "launch", "uavmec", "swarm.launch.py"]


def launch(*arguments):
    done = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, timeout=400)
    return done.returncode, done.stdout + done.stderr


def test_a_run_prints_its_summary_and_succeeds():
    code, text = launch(
        "scenario:=access", "set:=terminals.count=4 uavs.count=1", "slots:=6", "speed:=2"
    )
    assert code == 0 and "6 nodes are running" in text and "ledger (Mb)" in text


@pytest.mark.parametrize("argument", ["scenario:=gone.yaml", "speed:=fast", "record:=gone"])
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
