"""However a run ends, it leaves nothing behind; and it stays on this machine."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest
from support import UAVMEC, assert_balanced, assert_same_figures, run_json

from uavmec.errors import RunError
from uavmec.ros.description import describe
from uavmec.ros.options import SwarmOptions
from uavmec.ros.supervisor import supervise


@pytest.fixture
def start():
    launchers, children = [], []

    def start(*words, running=True, **environment):
        launcher = subprocess.Popen(
            [*UAVMEC, "up", "access", "--json", *words],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | environment,
            start_new_session=True,
        )
        launchers.append(launcher)
        if running:
            assert "nodes are running" in launcher.stderr.readline()
        while len(own := psutil.Process(launcher.pid).children()) < 6:
            assert launcher.poll() is None
            time.sleep(0.02)
        children.extend(own)
        return launcher, own

    yield start
    for process in (*launchers, *filter(is_running, children)):
        process.kill()
    for launcher in launchers:
        launcher.communicate()


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def assert_all_end(children):
    deadline_s = time.monotonic() + 30
    while any(map(is_running, children)):
        assert time.monotonic() < deadline_s, [
            child.cmdline() for child in filter(is_running, children)
        ]
        time.sleep(0.05)


def test_ctrl_c_twice_ends_the_run_with_a_summary_that_balances(start):
    launcher, children = start("--speed", "max", "--slots", "1000000", "--no-dashboard")
    assert launcher.stderr.readline().startswith("slot ")
    os.killpg(launcher.pid, signal.SIGINT)
    os.killpg(launcher.pid, signal.SIGINT)
    out, errors = launcher.communicate(timeout=60)
    assert (launcher.returncode, errors) == (130, "")
    assert_balanced(json.loads(out)["ledger"])
    assert not any(map(is_running, children))


@pytest.mark.parametrize("running", [False, True])
def test_a_killed_launcher_leaves_no_process(start, running):
    launcher, children = start("--slots", "0", running=running)
    launcher.kill()
    assert_all_end(children)


def test_a_killed_node_fails_the_run(start):
    launcher, children = start("--slots", "0", "--speed", "max")
    next(child for child in children if "uav_0" in child.cmdline()).kill()
    _, errors = launcher.communicate(timeout=60)
    assert launcher.returncode == 1 and "uavs process was killed" in errors
    assert not any(map(is_running, children))


def test_stalled_nodes_count_as_silent_and_catch_up(start):
    launcher, children = start("--slots", "16", "--speed", "2")
    uavs = next(child for child in children if "uav_0" in child.cmdline())
    time.sleep(1.0)
    uavs.suspend()
    time.sleep(3.0)
    uavs.resume()
    found = json.loads(launcher.communicate(timeout=120)[0])
    assert found["late_messages"] > 0 and found["silent_nodes"] == []
    assert (found["slots"], found["ledger"]["lost_mb"]) == (16, 0)
    assert_balanced(found["ledger"])


def test_a_failed_start_leaves_no_process(write, capfd):
    arrivals = write("a.csv", "t\n0\n")
    processes = describe(SwarmOptions("access", [f"terminals.arrivals={arrivals}"]))
    arrivals.unlink()
    before = psutil.Process().children()
    with pytest.raises(RunError, match="emulator process exited with 2"):
        supervise(processes)
    assert psutil.Process().children() == before
    assert "a.csv cannot be read" in capfd.readouterr().err


def test_nodes_stay_on_loopback_and_never_load_torch(start):
    _, children = start("--slots", "0", ROS_AUTOMATIC_DISCOVERY_RANGE="SUBNET")
    for child in children:
        assert {one.laddr.ip for one in child.net_connections("inet")} == {"127.0.0.1"}
        mapped = Path(f"/proc/{child.pid}/maps").read_text()
        assert "libtorch" not in mapped and "/dev/shm/fast" not in mapped


def test_two_swarms_on_one_machine_do_not_hear_each_other(start):
    start("--slots", "0", "--speed", "2", "--seed", "9")
    found = run_json("up", "access", "--slots", 30, "--speed", "max")
    assert_same_figures(found, run_json("simulate", "access", "--slots", 30, "--episodes", 1))


def test_a_runs_own_home_goes_with_it_or_with_the_next_run_and_never_before(start, tmp_path):
    homes, state = tmp_path / "uavmec" / "swarms", {"XDG_STATE_HOME": str(tmp_path)}
    killed, _ = start("--slots", "0", running=False, **state)
    (first,) = homes.glob("[!.]*")
    ended, _ = start("--slots", "0", running=False, **state)
    assert first.exists()
    ended.terminate()
    killed.kill()
    assert (ended.wait(30), killed.wait(30), list(homes.glob("[!.]*"))) == (0, -9, [first])
    start("--slots", "0", running=False, **state)
    assert len(list(homes.glob("[!.]*"))) == 1 and not first.exists()
