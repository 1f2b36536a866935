"""How the emulator reaches the nodes: by each process's post, or on a node's own topics."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from uavmec_msgs import msg

from uavmec.agents.emulator import ChannelEmulator
from uavmec.agents.messages import READINGS, Barrier, Message
from uavmec.ros import codec, letters
from uavmec.ros.letters import Letter
from uavmec.ros.plain_node import QOS, PlainNode


class Courier:
    """A node's topics are used while a tool listens to one, and until its process's post is up."""

    def __init__(self, node: PlainNode, agent: ChannelEmulator) -> None:
        self._node, self._agent = node, agent
        self.topics: dict[str, dict[Any, Any]] = {  # publishers, by node and kind of message
            name: {None: node.create_publisher(msg.Frame, f"{name}/inbox", QOS)}
            for name in agent.run.roster.kinds
        }
        for name, kind in agent.readings():
            topic = f"{name}/{kind.__name__.lower()}"
            self.topics[name][kind] = node.create_publisher(getattr(msg, kind.__name__), topic, QOS)
        self._posts: dict[tuple[str, ...], Any] = {}  # publishers, by the nodes of a process
        self._post_for: dict[str, Any] = {}
        self._readings_sent = Counter[str]()
        self.mail: dict[str, list[Letter]] = defaultdict(list)

    def know_process(self, nodes: Sequence[str]) -> None:
        if (names := tuple(nodes)) not in self._posts and self.topics.keys() >= {*names}:
            self._posts[names] = self._node.create_publisher(msg.Post, f"{names[0]}/post", QOS)

    def look(self) -> None:
        self._post_for = {
            name: post
            for names, post in self._posts.items()
            if post.get_subscription_count()
            for name in names
            if all(one.get_subscription_count() <= 1 for one in self.topics[name].values())
        }

    def add(self, message: Message) -> None:
        """One of the emulator's own."""
        self.mail[message.stamp.recipient].append(letters.letter_of(message))

    def deliver(self, nodes: Iterable[str], barrier_tick: int | None = None) -> None:
        sacks: dict[Any, dict[int, Letter]] = defaultdict(dict)
        barriers: dict[int, Letter] = {}  # by the readings that they tell of
        for node in nodes:
            mail, post = self.mail.pop(node, []), self._post_for.get(node)
            if post is None:
                self._publish(node, mail, barrier_tick)
                continue
            if barrier_tick is not None:
                if (readings := self._readings_sent[node]) not in barriers:
                    barrier = self._agent.to("", Barrier(barrier_tick, readings))
                    barriers[readings] = letters.letter_of(barrier)
                mail.append(barriers[readings])
            sack = sacks[post]
            for letter in mail:  # one for several nodes is sent and opened once
                if (copy := sack.get(id(letter.body))) is None:
                    sack[id(letter.body)] = Letter(letter.kind, letter.sender, [node], letter.body)
                else:
                    copy.to.append(node)
        for post, sack in sacks.items():
            if sack:
                post.publish(letters.post_of(letters.Sack([*sack.values()])))

    def _publish(self, node: str, mail: list[Letter], barrier_tick: int | None) -> None:
        topics, aired = self.topics[node], []
        for letter in mail:
            with suppress(*letters.UNREADABLE):
                if isinstance(message := letter.opened(), READINGS):
                    topics[type(message)].publish(codec.encode(message))
                    self._readings_sent[node] += 1
                else:
                    aired.append(message)
        if barrier_tick is not None:
            aired.append(self._agent.to(node, Barrier(barrier_tick, self._readings_sent[node])))
        if aired:
            topics[None].publish(codec.pack(aired))
