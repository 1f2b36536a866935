"""What all of a swarm's nodes share: the run, their outboxes and the time."""

import math
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from rclpy.task import Future
from rclpy.time import Time
from uavmec_msgs import msg

from uavmec.agents.agent import Agent
from uavmec.agents.clocks import clock_line
from uavmec.agents.messages import Message
from uavmec.agents.run import Run
from uavmec.agents.schedule import PHASES, start_s, tick_at
from uavmec.errors import UserError
from uavmec.resources import user_path
from uavmec.rollout.host import Host
from uavmec.rollout.keys import Keys, own_shelf
from uavmec.rollout.shelf import FolderShelf
from uavmec.ros import codec
from uavmec.ros.plain_node import QOS, PlainNode, tell
from uavmec.ros.post_office import PostOffice
from uavmec.scenario.loading import load_scenario

_POLLS_PER_PHASE = 5
_offices: dict[tuple[Future, str], PostOffice] = {}  # by process and air
_background = ThreadPoolExecutor(1)


class SwarmNode(PlainNode):
    is_configured = is_active = True  # unless it has a lifecycle

    def __init__(self, name: str, over: Future) -> None:
        super().__init__(name, over)
        self.run = _shared_run(
            self.setting("scenario", "swarm", "a built-in name or a YAML file"),
            tuple(filter(None, self.setting("overrides", [""], "KEY=VALUE changes to it"))),
            self.setting("seed", 0, "keys every random draw"),
            self.setting("slots", 0, "how many slots to run, or 0 for no end"),
        )
        self.epoch_s = self.setting("epoch_s", 0.0, "the ROS time at which slot 0 begins")
        self.lock_step = self.setting("lock_step", False, "phases end at barriers, not deadlines")
        self.speed = self.setting("speed", 1.0, "simulated seconds per second")
        if not 0.0 < self.speed < math.inf:
            raise UserError("the parameter speed must be above 0")
        if self.lock_step:
            _stop_preempting()
        self.is_emulated = False  # until its outboxes show otherwise
        self._office: PostOffice | None = None
        self._clocks_told, self._forged_told = set[str](), 0

    def make_host(self, name: str) -> Host | None:
        """None without a home."""
        home = self.setting("home", "", "the folder with this node's keys and policy versions")
        if not home:
            return None
        shelf = own_shelf(FolderShelf(user_path(home)), name)
        if shelf.read(Keys.FILE) is None:
            raise UserError(f"{shelf} has no keys; make them with `uavmec rollout keys`")
        return Host(shelf, _defer, time.thread_time)

    def open_links(self, name: str, inbox_qos: Any) -> None:
        """Remapping sends all outboxes to the air, and then one publisher serves them."""
        peers = self.run.roster.peers(name)
        topics = {peer: self.resolve_topic_name(f"{peer}/inbox") for peer in peers}
        publishers = {one: self.create_publisher(msg.Frame, one, QOS) for one in {*topics.values()}}
        self.outboxes = {peer: publishers[topic] for peer, topic in topics.items()}
        self.create_subscription(
            msg.Frame, "~/inbox", lambda frame: self.hear(codec.unpack(frame)), inbox_qos
        )
        self.is_emulated = (air := self.resolve_topic_name("air")) in publishers
        if publishers.keys() == {air}:
            if (self.over, air) not in _offices:
                _offices[self.over, air] = PostOffice(self, publishers[air])
            self._office = _offices[self.over, air]
            self._office.serve(name, self.hear)

    def hear(self, incoming: list[Message]) -> None:
        """What came for it at one time."""

    def send(self, outgoing: Iterable[Message]) -> None:
        if self._office and self._office.is_open:
            self._office.send(outgoing)
            return
        frames: dict[Any, list[Message]] = defaultdict(list)
        for message in outgoing:
            sender, address, *_ = message.stamp
            names = self.run.roster.recipients(sender, address) or (address,)
            for publisher in {self.outboxes[name] for name in names if name in self.outboxes}:
                frames[publisher].append(message)
        for publisher, contents in frames.items():
            publisher.publish(codec.pack(contents))

    def follow_clock(self) -> None:
        """Call `on_tick` as the ROS clock moves on."""
        slot_s = self.run.scenario.slot_s

        def poll() -> None:
            self.on_tick(tick_at(self._since_epoch_s(), slot_s))

        self.create_timer(slot_s / PHASES / _POLLS_PER_PHASE, poll)

    def time_of(self, tick: int) -> Any:
        return Time(
            nanoseconds=round((self.epoch_s + start_s(tick, self.run.scenario.slot_s)) * 1e9)
        )

    def own_tick(self) -> float | None:
        """None where all nodes share the emulator's time."""
        return (
            None if self.is_emulated else self._since_epoch_s() / self.run.scenario.slot_s * PHASES
        )

    def tell_trouble(self, agent: Agent) -> None:
        if (forged := agent.counts.unauthentic_messages) > 10 * self._forged_told:
            self._forged_told = forged
            tell(f"{agent.name}: {forged:,} messages failed authentication; check the keys")
        if not ((apart_s := agent.clocks.apart_s) or self._clocks_told):
            return
        for peer in sorted(apart_s.keys() ^ self._clocks_told):
            news = (
                clock_line(peer, apart_s[peer]) if peer in apart_s else f"{peer} is on time again"
            )
            tell(f"{agent.name}: {news}")
        self._clocks_told = set(apart_s)

    def _since_epoch_s(self) -> float:
        return float(self.get_clock().now().nanoseconds / 1e9 - self.epoch_s)

    def on_tick(self, tick: int) -> None:
        """The tick is negative before the epoch, and may be the same as last time."""


@cache
def _stop_preempting() -> None:
    """Or each message would hand its sender's core to its reader, with the next ones unsent."""
    for thread in Path("/proc/self/task").glob("*"):
        with suppress(OSError):
            os.sched_setscheduler(int(thread.name), os.SCHED_BATCH, os.sched_param(0))


def _defer(work: Callable[[], None]) -> None:
    # The executor logs what its callback raises, and would hide what the work does.
    _background.submit(work).add_done_callback(lambda done: done.result())


@cache
def _shared_run(scenario: str, overrides: tuple[str, ...], seed: int, slots: int) -> Run:
    return Run(load_scenario(scenario, overrides), seed, slots)
