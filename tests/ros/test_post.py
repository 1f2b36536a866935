"""The post between the emulator and the processes, which gives way to the topics for a tool."""

import json
from collections import Counter

import msgspec
import pytest
from support import assert_same_figures, run_json
from swarms import running, wait_until

from uavmec.ros.description import dds_settings

WORDS = "swarm", "--slots=1500", "--seed=3"
RUBBISH = [
    b"",
    b"\xc1 no MessagePack",
    msgspec.msgpack.encode([[["Nothing", "uav_0", ["uav_1"], 1]], ["nobody"]]),
    msgspec.msgpack.encode([[["Bid", "terminal_0", ["uav_0"], [1]], ["Ready", "bs", [], "x"]]]),
]


@pytest.mark.slow
def test_tools_that_come_and_go_see_the_topics_and_change_no_result():
    import rclpy
    from uavmec_msgs import msg

    topics = {"air": msg.Frame, "uav_0/inbox": msg.Frame, "ground/inbox": msg.Frame}
    topics |= {"terminal_1/gains": msg.Gains, "terminal_2/arrivals": msg.Arrivals}
    posts = {"post": msg.Post, "terminal_0/post": msg.Post}
    with running("up", *WORDS, "--speed=max", "--no-train", "--json") as swarm:
        with dds_settings(network=False):
            rclpy.init(args=["--ros-args", "--disable-external-lib-logs"])
            node = rclpy.create_node("tool", namespace=swarm.namespace, enable_rosout=False)
        try:
            strangers = [node.create_publisher(msg.Post, topic, 10) for topic in posts]
            for listened in (topics, posts):
                heard = Counter()
                readers = [
                    node.create_subscription(kind, one, lambda _, t=one, h=heard: h.update([t]), 10)
                    for one, kind in listened.items()
                ]
                wait_until(
                    lambda h=heard, wanted=listened: all(h[topic] >= 3 for topic in wanted),
                    rest=lambda: rclpy.spin_once(node, timeout_sec=0.05),
                    seconds=30,
                )
                for reader in readers:
                    node.destroy_subscription(reader)
            for stranger in strangers:
                wait_until(stranger.get_subscription_count, seconds=5)
                for content in RUBBISH:
                    stranger.publish(msg.Post(content=content))
            found = json.loads(swarm.process.stdout.read())
        finally:
            rclpy.shutdown()
    assert_same_figures(found, run_json("simulate", *WORDS, "--episodes=1"))
    assert (found["late_messages"], found["refused_messages"], found["silent_nodes"]) == (0, 0, [])


def test_a_swarm_of_more_nodes_than_have_services_equals_the_simulator():
    words = "access", "--slots=20", "--set=terminals.count=60", "--set=uavs.count=4"
    found = run_json("up", *words, "--speed=max", "--no-train")
    assert_same_figures(found, run_json("simulate", *words, "--episodes=1"))
