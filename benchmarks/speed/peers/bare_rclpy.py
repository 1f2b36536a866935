"""Nodes that only pass messages: one float each, with the swarm's executor, QoS and DDS profile.

The plan on stdin has the nodes of each process, and a slot's rounds. In a round the hub writes to
some topics that need no answer and to some that do, and waits for those answers.
"""

import itertools
import json
import subprocess
import sys
import time

import rclpy
from rclpy.experimental import EventsExecutor
from rclpy.task import Future
from std_msgs.msg import Float64

_DEPTH, _SECONDS, _WARM_UP_SLOTS = 1000, 5.0, 20


def host(names):
    for name in names:
        node = new_node(name)
        air = node.create_publisher(Float64, "air", _DEPTH)
        node.create_subscription(Float64, f"{name}/told", lambda message: None, _DEPTH)
        node.create_subscription(Float64, f"{name}/asked", air.publish, _DEPTH)
    while True:
        executor.spin_until_future_complete(over, timeout_sec=0.1)


class Hub:
    def __init__(self, names, rounds):
        self.node, self.rounds = new_node("hub"), itertools.cycle(enumerate(rounds))
        self.out = {
            (name, use): self.node.create_publisher(Float64, f"{name}/{use}", _DEPTH)
            for name in names
            for use in ("told", "asked")
        }
        self.air = self.node.create_subscription(Float64, "air", self.on_answer, 20 * _DEPTH)
        self.awaited, self.starts_s = 0, []
        while self.air.get_publisher_count() < len(names) or not all(
            one.get_subscription_count() for one in self.out.values()
        ):
            time.sleep(0.1)
        time.sleep(1.0)  # for the other ends to match too

    def on_answer(self, message):
        self.awaited -= 1
        self.go_on()

    def go_on(self):
        while not self.awaited and not over.done():
            index, one = next(self.rounds)
            if index == 0:
                self.starts_s.append(time.perf_counter())
                if (timed_s := self.starts_s[_WARM_UP_SLOTS:]) and (
                    spent_s := timed_s[-1] - timed_s[0]
                ) > _SECONDS:
                    over.set_result((len(timed_s) - 1) / spent_s)
            self.awaited = len(one["asked"])
            for use in ("told", "asked"):
                for name in one[use]:
                    self.out[name, use].publish(Float64(data=1.0))


def new_node(name):
    node = rclpy.create_node(name, namespace="bare", enable_rosout=False)
    executor.add_node(node)
    return node


rclpy.init()
executor, over = EventsExecutor(), Future()
if len(sys.argv) > 1:
    host(sys.argv[1:])
plan = json.load(sys.stdin)
hosts = [subprocess.Popen([sys.executable, __file__, *names]) for names in plan["processes"]]
try:
    Hub([name for names in plan["processes"] for name in names], plan["rounds"]).go_on()
    executor.spin_until_future_complete(over, timeout_sec=60.0)
    print(json.dumps({"per_s": over.result()}))
finally:
    for one in hosts:
        one.kill()
        one.wait()
