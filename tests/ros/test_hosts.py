"""docs/deployment.md, step by step: three hosts on the wall clock, with no emulator."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import hosts
import pytest
from support import assert_balanced, run_json

SITE = "kind: swarm\nslot_s: 0.7\nterminals: {count: 5}\nuavs: {count: 2}\n"
TERMINALS = ["terminal_0", "terminal_1", "terminal_2"]
STATIONS = ["bs", "cloud", "gbs_0", "gbs_1", "gbs_2"]
APP = [sys.executable, Path(__file__).with_name("field_app.py")]
PARTITION_S = float(os.environ.get("UAVMEC_PARTITION_S", "7"))


@pytest.fixture
def network():
    if not hosts.can_be_made():
        pytest.skip("network namespaces cannot be made here, or iproute2 is missing")
    network = hosts.Hosts("ground", "vehicles", "terminals")
    yield network
    network.close()


@pytest.mark.slow
def test_three_hosts_serve_jobs_through_a_partition(network, write, tmp_path):
    site, epoch_s = write("site.yaml", SITE), float(round(time.time()) - 1000)
    for home in ("keys", "other-keys"):
        run_json("rollout", "keys", site, "--home", tmp_path / home)

    def start(host, nodes, clock_s=0.0, keys="keys"):
        """A later epoch is the same to a node as a clock that is behind."""
        home = tmp_path / nodes[0]
        for node in nodes:
            part = node if node == "ground" else f"nodes/{node}"
            shutil.copytree(tmp_path / keys / part, home / part)
        values = {"scenario": site, "home": home, "epoch_s": epoch_s - clock_s, "json": "true"}
        values["handlers"] = '["digest=uavmec.study.faults:digest"]'
        words = [word for name, value in values.items() for word in ("-p", f"{name}:={value}")]
        command = [sys.executable, "-m", "uavmec.ros.host", *nodes, "--ros-args", *words]
        with (tmp_path / f"{nodes[0]}.log").open("w") as log:
            command += ["-r", "__ns:=/uavmec", "--disable-external-lib-logs"]
            return network.start(host, command, stdout=subprocess.PIPE, stderr=log)

    ground = start("ground", ["ground", *STATIONS])
    start("vehicles", ["uav_0", "uav_1"], clock_s=0.02)
    start("terminals", TERMINALS, clock_s=-0.02)
    start("terminals", ["terminal_3"], clock_s=5.0)
    start("terminals", ["terminal_4"], keys="other-keys")
    network.start("vehicles", [*APP, "uav_0", "uav_1"])
    app, outcomes = network.start("terminals", [*APP, *TERMINALS], stdout=subprocess.PIPE), []

    def follow(until):
        deadline_s = time.monotonic() + 120
        while not until():
            assert time.monotonic() < deadline_s and all(
                one.poll() is None for one in network.started
            )
            outcomes.append(json.loads(app.stdout.readline()))

    def places(since_s=0.0):
        return [one.get("ran_on", "").split("_")[0] for one in outcomes if one["at_s"] > since_s]

    def logged(node):
        return (tmp_path / f"{node}.log").read_text()

    follow(lambda: places().count("uav") >= 10 and "clock of terminal_3" in logged("ground"))
    network.cut_off("vehicles")
    cut_s = time.time()
    follow(lambda: time.time() > cut_s + PARTITION_S)
    assert set(places(cut_s + 1.0)) <= {"terminal", "bs"} and places(cut_s + 1.0).count("bs") >= 10
    network.connect("vehicles")
    healed_s = time.time()
    follow(lambda: places(healed_s + 4.0).count("uav") >= 10)
    ground.terminate()
    figures = json.loads(ground.communicate(timeout=60)[0])

    assert all(one.get("right") for one in outcomes), outcomes
    assert_balanced(figures["ledger"])
    assert figures["ledger"]["lost_mb"] == 0 and figures["slots"] < 300
    assert figures["silent_nodes"] == ["terminal_3", "terminal_4"]
    assert figures["clocks_apart_s"] == {"terminal_3": pytest.approx(5.0, abs=0.1)}
    assert "the clock of bs is 5." in logged("terminal_3")
    assert "failed authentication" in logged("terminal_4") and not logged("terminal_0")
    assert figures["unauthentic_messages"] == figures["refused_messages"] > 20
