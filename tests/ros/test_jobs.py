"""Jobs and faults over DDS."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from concurrent import futures

import pytest
from support import ROOT, UAVMEC, assert_balanced, assert_same_figures, run_json

from uavmec import JobClient, JobError, load_scenario
from uavmec.agents.local import LocalSwarm
from uavmec.agents.run import Run
from uavmec.jobs.outcome import MAX_BYTES, MAX_OPEN_JOBS

HANDLERS = """
import time

def reverse(payload):
    if payload == b"hang":
        time.sleep(600)
    if payload == b"raise":
        raise KeyError("not this one")
    return payload[::-1]
"""


@pytest.mark.slow
def test_the_examples_thousand_inference_jobs_outlive_a_killed_uav():
    command = [sys.executable, ROOT / "examples" / "inference_jobs.py"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr
    figures = json.loads(done.stdout)
    outcomes, places = figures["outcomes"], figures["ran_on"]
    assert sum(outcomes.values()) == 1000 and outcomes["right"] >= 990 and "wrong" not in outcomes
    assert figures["killed"]["holding"] >= 5 and "was killed by signal 9" in done.stderr
    assert places["terminal"] <= 500 and places["uav"] and places["bs"] and places["gbs"]


def test_the_client_gets_one_result_or_one_error_whatever_happens(write):
    words = ["up", "access", "--slots=0", "--speed=4", "--respawn=0.5", "--handler-timeout=2"]
    words += [f"--handler=reverse={write('h.py', HANDLERS)}:reverse", "--json"]
    words += ["--set=terminals.count=2", "--set=terminals.arrival_mb=0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*UAVMEC, *words], **pipes) as up:
        try:
            lines = ""
            while "are running" not in lines:
                assert up.poll() is None, lines
                lines += up.stderr.readline()
            pids = {name: int(pid) for name, pid in re.findall(r"(\w+) is process (\d+)", lines)}
            with JobClient(namespace=lines.split()[-1]) as client:
                try_the_limits(client)
                held = client.submit("reverse", b"hang")
                while not held.holder:
                    time.sleep(0.01)
                for name in ("terminals", "ground", "uav_0"):
                    os.kill(pids[name], signal.SIGKILL)
                assert held.exception(60).reason == "terminal_lost"
                assert client.run("reverse", b"ab", terminal="terminal_1").output == b"ba"
                left = client.submit("reverse", b"hang")
            assert left.exception(0).reason == "cancelled"
        finally:
            up.terminate()
        figures = json.loads(up.communicate(timeout=60)[0])
    assert (up.returncode, figures["silent_nodes"]) == (0, [])
    assert_balanced(figures["ledger"])


def try_the_limits(client):
    large = os.urandom(MAX_BYTES)
    faulty = {
        "handler_timeout": client.submit("reverse", b"hang"),
        "handler_failed": client.submit("reverse", b"raise"),
        "unknown_handler": client.submit("eval", b""),
        "invalid": client.submit("reverse", large + b"x"),
        "deadline": client.submit("reverse", large, deadline_s=0.5),
    }
    assert client.run("reverse", large, terminal="terminal_1").output == large[::-1]
    assert {one: job.exception(60).reason for one, job in faulty.items()} == {
        one: one for one in faulty
    }
    with pytest.raises(JobError, match="not this one"):
        faulty["handler_failed"].result()

    payloads = [b"%d" % number for number in range(2 * MAX_OPEN_JOBS)]
    hurried = [client.submit("reverse", one, wait=False) for one in payloads]
    assert {getattr(one.exception(60), "reason", None) for one in hurried} == {None, "full"}
    patient = [client.submit("reverse", one) for one in payloads]
    assert [one.result(60).output[::-1] for one in patient] == payloads
    withdrawn = client.submit("reverse", large)
    assert withdrawn.cancel() and client.run("reverse", b"").output == b""
    assert futures.wait([withdrawn], 60).done


def test_a_lossy_lock_step_run_equals_the_swarm_in_one_process():
    changes = ["channel.loss=0.2", "channel.duplication=0.1", "channel.jitter_s=0.05"]
    changes.append("outages=[{nodes: [uav_0, terminal_0], from_slot: 10, to_slot: 18}]")
    words = [f"--set={one}" for one in changes]
    found = run_json("up", *words, "--slots", 40, "--speed", "max")
    expected = LocalSwarm(Run(load_scenario("swarm", changes), 0, 40), "shipped").run_to_end()
    assert_same_figures(found, {key: expected[key] for key in ("cost", "ledger", "repeated_mb")})
    assert_balanced(found["ledger"])


def test_a_scenarios_failures_take_nodes_down_and_bring_them_back(tmp_path):
    script = "[{nodes: [uav_0, ground], from_slot: 9, to_slot: 15}, {nodes: [bs], from_slot: 20}]"
    found = run_json(
        "up",
        "access",
        f"--set=failures={script}",
        "--slots=40",
        "--speed=max",
        "--record",
        tmp_path,
    )
    assert run_json("report", tmp_path)["last_slot"] == 39
    assert found["silent_nodes"] == ["bs"] and found["ledger"]["lost_mb"] > 0
    assert_balanced(found["ledger"])
