"""The nodes as they would be deployed: no emulator, no ground controller, no remapping."""

import os
import subprocess
import time

import pytest
from support import assert_balanced

from uavmec import load_scenario
from uavmec.agents.ground import GroundController
from uavmec.agents.run import Run
from uavmec.ros.description import host_command, loopback_environment

CHANGES = ["terminals.count=3", "uavs.count=2", "slot_s=0.7"]
SLOTS = 12


@pytest.fixture
def probe(monkeypatch):
    import rclpy

    for key, value in loopback_environment().items():
        monkeypatch.setenv(key, value)
    rclpy.init(args=["probe", "--ros-args", "--disable-external-lib-logs"])
    yield rclpy.create_node("probe", namespace=f"/wall_{os.getpid()}")
    rclpy.shutdown()


def test_nodes_serve_on_the_wall_clock_with_outside_gains_and_work(probe):
    import rclpy
    from uavmec_msgs import msg

    from uavmec.ros import codec

    run = Run(load_scenario("swarm", CHANGES), 0, 0)
    roster, reports = run.roster, []
    probe.create_subscription(
        msg.Frame, "ground/inbox", lambda one: reports.extend(codec.unpack(one)), 999
    )
    radios = [probe.create_publisher(msg.Gains, f"{name}/gains", 10) for name in roster.terminals]
    apps = [
        probe.create_publisher(msg.Arrivals, f"{name}/arrivals", 10) for name in roster.terminals
    ]
    # The epoch is long past, as for a node that is switched on in a running deployment.
    parameters = {"overrides": CHANGES, "epoch_s": time.time() - 1000}
    nodes = [
        subprocess.Popen(host_command(names, parameters, [f"__ns:={probe.get_namespace()}"]))
        for names in (roster.terminals, roster.uavs, roster.ground_servers)
    ]

    def spin_until(condition):
        deadline_s = time.monotonic() + 200
        while not condition():
            assert time.monotonic() < deadline_s and all(node.poll() is None for node in nodes)
            rclpy.spin_once(probe, timeout_sec=0.05)

    def slot():
        return min({one.stamp.sender: one.stamp.slot for one in reports}.values())

    try:
        spin_until(lambda: {one.stamp.sender for one in reports} == set(roster.workers))
        spin_until(lambda: all(one.get_subscription_count() for one in (*radios, *apps)))
        for radio, app in zip(radios, apps, strict=True):
            radio.publish(msg.Gains(gains=[1e-11, 1e-10, 1e-12], position_m=[900.0, 900.0, 0.0]))
            app.publish(msg.Arrivals(task_mb=[10.0] * 4))
        first = slot()
        spin_until(lambda: slot() >= first + SLOTS)
        assert slot() * 0.7 <= time.time() - parameters["epoch_s"]
        assert first * 0.7 >= 1000
    finally:
        for node in nodes:
            node.terminate()
        codes = [node.wait(30) for node in nodes]
    assert codes == [0, 0, 0]

    totals = {one.stamp.sender: one.totals for one in reports}
    assert totals["uav_0"].completed_mb > 10 and totals["bs"].completed_mb > 10
    ground = GroundController(run, 0)
    for report in reports:
        ground.receive(report)
    figures = ground.summary(ended=False)
    assert_balanced(figures["ledger"])
    assert (figures["ledger"]["arrived_mb"], figures["tasks_finished"]) == (120, 12)
