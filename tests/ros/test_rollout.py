"""Rollouts over DDS, with real processes that are killed and started again."""

import json
import re
import subprocess
import time

import pytest
from rollouts import bundle, version_of
from support import ROOT, UAVMEC, run_json

from uavmec.rollout.keys import OPERATOR
from uavmec.rollout.orders import Operator
from uavmec.rollout.shelf import FolderShelf
from uavmec.rollout.signing import new_secret, sign
from uavmec.ros.description import describe, loopback_environment
from uavmec.ros.homes import find_swarm
from uavmec.ros.operator_link import ground_link
from uavmec.ros.options import SwarmOptions

SHIPPED = ROOT / "models" / "access"


def rollout(*words):
    done = subprocess.run([*UAVMEC, "rollout", *map(str, words)], capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.slow
def test_the_commands_promote_and_roll_back_in_a_swarm_that_up_started(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", "57")
    assert "no swarm is running" in rollout("status")[2]
    words = ["up", "access", "--policy=random", "--slots=0", "--speed=max", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*UAVMEC, *words], **pipes) as up:
        try:
            assert "nodes are running" in up.stderr.readline()
            code, out, stages = rollout("start", SHIPPED, "--wait")
            assert (code, "promoted (its cost is" in out) == (0, True)
            assert re.findall(r": (\w+)(?:,|$)", stages, re.M) == [
                "gate",
                "shadow",
                "canary",
                "trial",
            ]
            weak = bundle(tmp_path, "weak")
            code, out, _ = rollout("start", weak, "--set=gate=false", "--wait", "--json")
            assert (code, json.loads(out)["what"]) == (1, "rolled back")
            code, _, errors = rollout("status", "--home", tmp_path)
            assert code == 2 and "operator's key is not in" in errors
            assert f"{version_of(SHIPPED)} is stable, and live" in rollout("status")[1]
        finally:
            up.terminate()
        out, errors = up.communicate(timeout=60)
    assert json.loads(out)["policy_versions"] == {"terminal": [version_of(SHIPPED)]}
    home = errors.split("are kept in ")[1].strip()
    events = run_json("rollout", "history", "--home", home)["events"]
    assert [one["what"] for one in events if one["reason"]] == ["promoted", "rolled back"]
    again = run_json("up", "access", "--policy=random", "--slots=5", "--speed=max", "--home", home)
    assert again["policy_versions"] == {"terminal": [version_of(SHIPPED)]}


@pytest.fixture
def swarm(tmp_path, monkeypatch):
    """Starts a group of nodes by name, after killing any that runs."""
    for key, value in loopback_environment().items():
        monkeypatch.setenv(key, value)
    options = SwarmOptions("access", policy="random", slots=0, speed=8.0, home=tmp_path / "home")
    commands, running = {one.name: one.command for one in describe(options)}, {}

    def restart(name):
        if name in running:
            running[name].kill()
            running[name].wait()
        running[name] = subprocess.Popen(commands[name], stdout=subprocess.PIPE)

    for name in commands:
        restart(name)
    yield restart, running
    for process in running.values():
        process.kill()
        process.communicate()


@pytest.mark.slow
def test_a_forgery_and_two_kills_in_a_rollout_leave_all_on_one_version(tmp_path, swarm):
    import rclpy
    from uavmec_msgs import msg

    (restart, running), (home, namespace) = swarm, find_swarm(tmp_path / "home", None)
    place = "--home", home

    def status_when(condition):
        deadline_s = time.monotonic() + 200
        with ground_link(namespace, network=True) as exchange:
            operator = Operator(FolderShelf(home / OPERATOR), exchange)
            forger = rclpy.create_node("forger").create_publisher(
                msg.Frame, f"{namespace}/terminal_3/inbox", 1
            )
            forged = msg.Command(content=sign(new_secret(), "directive", b'{"counter": 999}'))
            while not condition(status := operator.ask("status")):
                assert time.monotonic() < deadline_s, status
                forger.publish(msg.Frame(commands=[forged]))
                time.sleep(0.2)
        return status

    while not (home / "ground" / "history" / "00000002.json").exists():
        assert running["ground"].poll() is None
        time.sleep(0.1)
    assert "unknown key" in status_when(lambda one: one["refusals"])["refusals"]["terminal_3"]
    run_json("rollout", "start", SHIPPED, "--set=gate=false", *place)
    before = status_when(lambda one: one["rollout"]["evidence"])
    restart("terminals")
    restart("ground")
    after = status_when(lambda one: one["counter"] > before["counter"] + 1)
    assert after["rollout"]["evidence"]["pairs"] >= before["rollout"]["evidence"]["pairs"]
    run_json("rollout", "promote", *place)
    status_when(lambda one: one["versions"]["terminal"]["live"])
    time.sleep(1.0)
    running["ground"].terminate()
    lines = running["ground"].communicate(timeout=30)[0].decode()
    assert "promoted, by operator" in lines
    kept = [json.loads(path.read_text()) for path in home.glob("nodes/*/versions.json")]
    assert [one["lineup"]["stable"]["version"] for one in kept] == [version_of(SHIPPED)] * 10


@pytest.mark.slow
def test_up_trains_by_default_and_offers_a_candidate(tmp_path):
    live = ["window_slots=300", "steps=30", "least_gain=0"]
    words = ["up", "access", "--slots=0", "--speed=max", *(f"--live={one}" for one in live)]
    words += ["--set=terminals.count=5", f"--policy={bundle(tmp_path, 'shortest-first')}"]
    with subprocess.Popen([*UAVMEC, *words], stderr=subprocess.PIPE, text=True) as up:
        try:
            line = next(line for line in up.stderr if "train" in line)
        finally:
            up.terminate()
            up.communicate(timeout=60)
    assert "gate, by the trainer (it saves" in line and up.returncode == 0
